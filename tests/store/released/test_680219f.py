"""All that commit 680219f stored opens whole. `record.py` shows how the store was made."""

import hashlib
import json
import sqlite3
import time
from contextlib import AsyncExitStack, closing
from pathlib import Path

import pytest

from tests.support.lsp_client import connect
from tests.support.made_up_secrets import github_token
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, plan, read, until, write
from zengine_lsp.decisions.trace import read_decisions


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def stored(project, environment):
    """Lays the store out, and returns each chat as 680219f showed it."""
    top = project.parent
    environment.update(ZENGINE_CONFIG_DIR=str(top / "config"), ZENGINE_DATA_DIR=str(top / "data"))
    # The digests are spelled out as 680219f made them, and owe nothing to today's code.
    version = digest("third, by hand\n")[:40]
    values = {
        "@TOP@": str(top),
        "@TOP_HEX@": bytes(top).hex(),
        "@SECRET@": github_token(),
        "@CONFLICT@": digest(f"{project}/notes.txt file:644:{version}:0")[:16],
        "@ROOT24@": digest(str(project))[:24],
        "@ROOT12@": digest(str(project))[:12],
    }
    text = Path(__file__).with_name("680219f.json").read_text()
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    for name, lines in json.loads(text).items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))
        path.chmod(0o644)
    [dump] = top.glob("data/checkpoints/*/copies.sql")
    with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as database, database:
        database.executescript(dump.read_text())
        # Copies that have gone unused for weeks are removed.
        database.execute("UPDATE uses SET time = ?", (time.time(),))
    dump.unlink()
    return json.loads((top / "snapshots.json").read_text())


@pytest.fixture
async def reopen(stored, project, environment):
    async with AsyncExitStack() as stack:

        async def open_stored(name, *script):
            model = stack.enter_context(ScriptedModel(script))
            stack.callback(lambda: model.rejections and pytest.fail(str(model.rejections)))
            variables = environment | model.environment("openai_chat")
            editor = await stack.enter_async_context(connect([project], variables))
            chat = await editor.open_chat(chatId=stored[name]["chatId"])
            chat.model, chat.editor = model, editor
            return chat

        yield open_stored


def restricted_to(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: restricted_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(restricted_to, old, new))
    return new


def card_of(chat, kind):
    return next(card["id"] for card in chat.snapshot["cards"] if card["kind"] == kind)


def last_sent(chat):
    return chat.model.requests[-1].raw.decode()


async def test_every_chat_is_listed_and_shows_what_it_showed(reopen, stored, project):
    editor = (await reopen("work")).editor
    listed = (await editor.request("zengine/chat/list", {}))["chats"]
    assert {each["chatId"]: each["title"] for each in listed} == {
        each["chatId"]: each["status"]["title"] for each in stored.values()
    }
    for then in stored.values():
        now = (await editor.open_chat(chatId=then["chatId"])).snapshot
        for part in ("items", "cards", "steps", "todos", "queue"):
            assert restricted_to(then[part], now[part]) == then[part]
        assert now["status"]["mode"] == then["status"]["mode"]
    for trace in project.parent.glob("data/chats/*/*/decisions.jsonl"):
        assert len(read_decisions(trace)) == len(trace.read_text().splitlines()) > 0


async def test_a_chat_goes_on_with_its_history_grants_rules_hook_and_withheld_secret(reopen):
    granted = [bash("git init -q one"), bash("python -m base64 notes.txt")]
    looks = [read("app.conf"), read("private/key")]
    chat = await reopen("work", reply(plan("Bash"), *granted, *looks), say("Done."), say("Yes."))
    await chat.run("Run both commands again")
    assert sorted(chat.calls) == [*[("Bash", "ok")] * 2, ("Read", "denied"), ("Read", "ok")]
    assert [each for each in chat.of("cardOpened") if each["card"]["waiting"]] == []
    sent = last_sent(chat)
    for kept in ("cart.py:2-3", "data:image/png;base64,", "The fee is 5 now.", "Mind the tip"):
        assert kept in sent
    assert sent.count("The project hook ran.") == 4
    everything = chat.model.requests + chat.model.side_requests
    assert not any(github_token().encode() in each.raw for each in everything)


async def test_editing_the_first_message_rewinds_its_edit_and_keeps_its_attachment(reopen, project):
    chat = await reopen("work", say("It is 2."), say("Noted."))
    first = chat.snapshot["items"][0]
    await chat.send("card/resolve", cardId=first["id"], action="editMessage", text="What fee?")
    await chat.finished()
    assert "FEE = 2" in (project / "cart.py").read_text()
    sent = chat.model.requests[0].raw.decode()
    assert '<attached path=\\"cart.py:2-3\\">\\n2\\tFEE = 2\\n3\\tTAX = 3' in sent
    assert "The fee is 5 now." not in sent


async def test_continue_keeps_the_veto_and_the_old_turn_can_be_rewound(reopen, project):
    chat = await reopen("veto", reply(write("vetoed.txt")), say("Left it."), say("Left it."))
    await chat.send("card/resolve", cardId=card_of(chat, "continue"), action="continue")
    await chat.finished()
    assert chat.calls == [("Write", "denied")]
    assert not (project / "vetoed.txt").exists()
    await chat.send("chat/rewind", turnId=chat.snapshot["items"][0]["turnId"], scope="code")
    assert not (project / "kept.txt").exists()


async def test_an_open_offer_to_remember_a_rule_can_be_taken(reopen, project):
    chat = await reopen("veto")
    await chat.send("card/resolve", cardId=card_of(chat, "suggestion"), action="saveRule")
    await until((project / "AGENTS.md").exists)
    assert "Write kept.txt and vetoed.txt" in (project / "AGENTS.md").read_text()


async def test_an_open_conflict_can_be_restored_and_that_undone(reopen, project):
    chat = await reopen("conflict", say("Yes."))
    await chat.send("card/resolve", cardId=card_of(chat, "rewindConflict"), action="restore")
    assert (project / "notes.txt").read_text() == "first\n"
    await chat.send("card/resolve", cardId=chat.snapshot["items"][-1]["id"], action="undoRewind")
    assert (project / "notes.txt").read_text() == "third, by hand\n"
    assert (await chat.run("Is it back?"))["outcome"] == "completed"
