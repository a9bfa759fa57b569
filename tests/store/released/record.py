"""Made `680219f.json`, by running commit 680219f against the scripted model.

It is here to show how that came about. Never make it again with a later commit.

Run it with the Python of an environment that has that commit installed with `pip install -e`.
"""

import asyncio
import base64
import json
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from tests.support.environment import ZENGINE, clean_environment
from tests.support.lsp_client import connect
from tests.support.made_up_secrets import github_token
from tests.support.model_server import Hold, ScriptedModel, reply, say
from tests.support.watching import bash, edit, lay_out, plan, reached, read, until, write

HERE = Path(__file__).parent
PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360f8cff01f00050001ff89993d1d0000000049454e44ae426082"
)
FILES = {
    "cart.py": "RATE = 1\nFEE = 2\nTAX = 3\nTIP = 4\n",
    "app.conf": f"debug = no\ndeploy = {github_token()}\n",
    "notes.txt": "first\n",
    ".z-engine/settings.toml": (
        '[[hooks.UserPromptSubmit]]\ncommand = "echo The project hook ran."\n'
    ),
}
SETTINGS = (
    "decisions.timeout_ms = 60000\n"
    'experimental.plan_suggest = "shadow"\n'
    'experimental.secret_screen = "on"\n'
    'permissions.deny = ["Read(private/**)"]\n'
)


async def work(editor, root, hold):
    chat = await editor.open_chat("acceptEdits")
    lines = {"type": "file", "uri": (root / "cart.py").as_uri(), "startLine": 2, "endLine": 3}
    await chat.submit("Edit cart.py to raise the fee, and run the commands", attachments=[lines])
    for label in ("Always in this chat", "Always in this project"):
        card = await chat.card()
        [action] = [each["id"] for each in card["actions"] if each["label"] == label]
        await chat.send("card/resolve", cardId=card["id"], action=action)
    await chat.finished()
    image = {"type": "image", "mediaType": "image/png", "data": base64.b64encode(PIXEL).decode()}
    await chat.submit("Look at this picture and at the settings", attachments=[image])
    await chat.answer("deny")
    await chat.finished()
    await chat.submit("Think it over")
    await reached(hold.reached)
    await chat.submit("Mind the tip as well")
    await chat.send("chat/cancel")
    await chat.finished()
    return chat


async def veto(editor, settings):
    settings.write_text(f"{SETTINGS}agents.max_turns = 1\n")
    chat = await editor.open_chat("default")
    await chat.submit("Write kept.txt and vetoed.txt")
    await chat.card()
    await chat.send("plan/pause")
    document = await chat.paused()
    kept = [line for line in document.read_text().splitlines(True) if "vetoed.txt" not in line]
    document.write_text("".join(kept))
    await chat.send("chat/setMode", mode="acceptEdits")
    await chat.send("plan/resume")
    await chat.finished()
    settings.write_text(SETTINGS)
    return chat


async def conflict(editor, root):
    chat = await editor.open_chat("acceptEdits")
    await chat.run("Edit notes.txt")
    (root / "notes.txt").write_text("third, by hand\n")
    await chat.send("chat/rewind", turnId=chat.of("turnStarted")[0]["turnId"], scope="code")
    await until(lambda: chat.of("cardOpened"))
    return chat


async def record(top):
    root, hold = top / "project", Hold()
    lay_out(root, FILES)
    lay_out(top, {"config/settings.toml": SETTINGS})
    script = [
        reply(
            plan("Edit cart.py", "Bash"),
            read("cart.py"),
            edit("cart.py", "FEE = 2", "FEE = 5"),
            bash("git init -q one"),
            bash("python -m base64 notes.txt"),
        ),
        say("The fee is 5 now."),
        reply(read("app.conf")),
        say("Debugging is off."),
        say("Thinking", hold=hold),
        reply(plan("Write kept.txt", "Write vetoed.txt"), write("kept.txt")),
        reply(plan("Edit notes.txt"), read("notes.txt"), edit("notes.txt", "first", "second")),
        say("Edited."),
    ]
    with ScriptedModel(script) as model:
        environment = clean_environment(top) | model.environment("openai_chat")
        del environment["ZENGINE_DECISIONS"]
        subprocess.run([*ZENGINE, "trust"], cwd=root, env=environment, check=True)
        async with connect([root], environment) as editor:
            chats = {
                "work": await work(editor, root, hold),
                "veto": await veto(editor, top / "config" / "settings.toml"),
                "conflict": await conflict(editor, root),
            }
            shown = {name: await editor.open_chat(chatId=chat.id) for name, chat in chats.items()}
        hold.release()
    snapshots = {name: {"chatId": chat.id, **chat.snapshot} for name, chat in shown.items()}
    (top / "snapshots.json").write_text(json.dumps(snapshots, indent=1) + "\n")


def export(top):
    """As text, with a placeholder for the top folder, for each digest of a path, and the secret."""
    [database] = top.glob("data/checkpoints/*/copies.sqlite")
    dump = "\n".join(sqlite3.connect(database).iterdump()) + "\n"
    database.with_suffix(".sql").write_text(dump)
    [chats] = top.glob("data/chats/*")
    [card] = json.loads((top / "snapshots.json").read_text())["conflict"]["cards"]
    placeholders = {
        str(top): "@TOP@",
        bytes(top).hex().upper(): "@TOP_HEX@",
        github_token(): "@SECRET@",
        card["id"].rpartition("-")[2]: "@CONFLICT@",
        database.parent.name[:24]: "@ROOT24@",
        chats.name[-12:]: "@ROOT12@",
    }

    def neutral(text):
        for value, placeholder in placeholders.items():
            text = text.replace(value, placeholder)
        return text

    skipped = ("copies.sqlite*", "*.lock", "lock")
    shutil.rmtree(top / "project" / "one")
    shutil.rmtree(top / "data" / "index", ignore_errors=True)
    paths = [each for each in sorted(top.rglob("*")) if each.is_file()]
    files = {
        neutral(str(path.relative_to(top))): neutral(path.read_text()).splitlines()
        for path in paths
        if not any(map(path.match, skipped)) and ".cache" not in path.parts
    }
    (HERE / "680219f.json").write_text(json.dumps(files, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(record(Path(folder).resolve()))
        export(Path(folder).resolve())
