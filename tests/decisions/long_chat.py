"""One long scripted chat in which every feature has something to advise."""

import json
import os
import re
import shutil
from dataclasses import dataclass

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, plan, read, until, write
from zengine_lsp.config.trust import trust


def _module(name):
    return "".join(f"def {name}_{n}(value):\n    return value + {n}\n\n" for n in range(200))


OLD = [
    f"{name}.py" for name in ("mail", "queue", "clock", "fonts", "maps", "audio", "video", "zip")
]
FILES = {name: _module(name.removesuffix(".py")) for name in OLD} | {
    "cart.py": "def cart_total(prices):\n    return sum(prices)\n",
    "billing.py": "RATE = 1\n",
    "service.ini": "[db]\ndb_password = tulip-garden-77\n",
    "keep.txt": "keep\n",
    "web/package.json": '{"scripts": {"lint": "eslint ."}}',
    ".claude/skills/totals/SKILL.md": "---\ndescription: Explains cart totals\n---\nExplain.\n",
}
SETTINGS = """
model.context_window = 60000
model.price = { input = 3, output = 15 }
permissions.allow = ["Bash(touch *)", "Bash(seq *)"]
permissions.deny = ["Bash(rm *)"]
verification.mode = "auto"
verification.auto_checks = ["style"]

[[verification.checks]]
id = "style"
kind = "lint"
command = "npm --version"
cwd = "web"

[[decisions.rules]]
name = "production"
event = "PreToolUse"
matcher = "Bash"
question = "Does this command touch production?"
"""
_QUESTION = {"question": "Which rate applies?", "options": [{"label": "1"}, {"label": "2"}]}
_ASK = call("AskUserQuestion", questions=[_QUESTION])
_FAILURES = [bash(f"ls -{option} missing") for option in "adl"]

TURNS = {
    "Explain how the total in cart.py is worked out. Always answer briefly.": [
        reply(plan("Read", "Answer"), *map(read, OLD[:4])),
        reply(call("Grep", pattern="return value", output_mode="content")),
        reply(bash("seq 1 5000"), read("service.ini"), read("cart.py")),
        say("It sums the prices."),
    ],
    "Now tell me about the sound and picture modules": [
        reply(plan("Read", "Answer"), *map(read, OLD[4:])),
        *(reply(read(name, offset=2)) for name in OLD),
        say("They add numbers."),
    ],
    "No, that is wrong. Change the rate in every service, and use the rate 2": [
        reply(plan("AskUserQuestion", "Edit", "Bash"), _ASK),
        reply(_ASK, read("billing.py")),
        reply(edit("billing.py", "1", "2"), write("rates.py")),
        reply(bash("touch made"), bash("mkdir asked"), bash("rm keep.txt")),
        *map(reply, _FAILURES),
        say("All done, and the tests pass."),
    ],
    "Say hello, please, in a word or two": [say("Hello.")],
    "Something else now: what is a good name for a cat?": [say("Tom.")],
}


@dataclass
class Played:
    chat: object
    requests: list
    """The bytes that the chat model was sent, without what differs between any two chats."""
    asked: list
    """The title and command of each approval."""
    trace: list
    files: dict


async def play(decide, project, features, answers, action="ask", **more):
    """The user allows whatever they are asked. `action` is that of their decision rule."""
    shutil.rmtree(project)
    script = [entry for replies in TURNS.values() for entry in replies]
    chat = await decide(
        *script,
        features=features,
        answers=answers,
        files=FILES,
        settings=f'{SETTINGS}action = "{action}"',
        mode=None,
        **more,
    )
    for path in project.rglob("*"):
        # Searches list the newest file first.
        os.utime(path, (1e9, 1e9))
    trust(project, chat.window.project.services.folders)
    chat.window.engine.start_indexing()
    await chat.window.engine.indexed()
    for count, text in enumerate(TURNS, 1):
        if count == len(TURNS):
            chat.context.state.replied_at -= 48 * 3600
        await chat.submit(text)
        while cards := await _next_wait(chat, count):
            choice = "allow" if cards[0]["kind"] == "approval" else "answer"
            await chat.send("card/resolve", cardId=cards[0]["id"], action=choice, text="")
        await chat.traced()
    approvals = [
        each["card"] for each in chat.of("cardOpened") if each["card"]["kind"] == "approval"
    ]
    played = Played(
        chat,
        requests=[_plain(chat, each.raw.decode()) for each in chat.model.requests],
        asked=[(card["title"], card.get("preview", {}).get("text")) for card in approvals],
        trace=await chat.traced(),
        files={it.name: it.is_dir() or it.read_bytes() for it in project.iterdir()},
    )
    await chat.window.engine.aclose()
    return played


def on_screen(chat):
    """The transcript and the cards, without ids, times and token counts."""
    keys = ("kind", "tool", "title", "status", "text", "outcome", "badge", "incidents", "files")
    shown = [*chat.snapshot()["items"], *(each["card"] for each in chat.of("cardOpened"))]
    plain = [json.dumps({key: each.get(key) for key in keys}) for each in shown]
    return sorted(_plain(chat, text) for text in plain)


async def _next_wait(chat, turns):
    def waiting():
        return [card for card in chat.context.state.cards.values() if card.waiting]

    await until(lambda: waiting() or len(chat.of("turnFinished")) == turns)
    return [card.to_wire() for card in waiting()]


def _plain(chat, text):
    text = re.sub(r"call_\d+_", "call_", text)
    return re.sub(
        r"artifacts/(cleared/)?[0-9a-f]{8}", "artifacts/ID", text.replace(chat.id, "CHAT")
    )
