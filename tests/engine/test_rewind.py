"""Rewinding files and conversations, and undoing that."""

import os

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, plan, read, until
from zengine_lsp.protocol.base import UserError

LINES = "".join(f"line {number}\n" for number in range(1, 11))


def running(command, **more):
    return reply(plan("Bash"), bash(command, **more)), say("Ran it.")


def editing(old, new, path="a.txt"):
    return reply(plan("Read", "Edit"), read(path), edit(path, old, new)), say(f"Wrote {new}.")


async def turn(chat, text="Change it"):
    finished = await chat.run(text)
    assert {status for _, status in chat.calls} <= {"ok"}
    return finished["turnId"]


def names(project):
    return sorted(path.relative_to(project).as_posix() for path in project.rglob("*"))


def open_card(chat):
    [card] = chat.snapshot()["cards"]
    return card


async def choose(chat, action):
    await chat.send("card/resolve", cardId=open_card(chat)["id"], action=action)


def drawn(chat):
    """The ids of the items that a client has after following the events."""
    items = {}
    for event in chat.events:
        if "item" in event:
            items[event["item"]["id"]] = None
        elif event["type"] == "itemRemoved":
            items.pop(event["itemId"], None)
    return list(items)


def messages(chat):
    return [item["text"] for item in chat.snapshot()["items"] if item["kind"] == "user"]


async def reopened(chat):
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    again.model = chat.model
    return again


async def test_a_rewind_takes_back_what_a_command_did_and_undo_brings_it_back(start, project):
    command = "rm gone; mkdir -p new/deep; echo x > new/deep/f; chmod +x a.txt; ln -s a.txt link"
    chat = await start(*running(command), say("Ok."), files={"a.txt": LINES, "gone": b"\0\xff"})
    mode = (project / "a.txt").stat().st_mode
    first = await turn(chat)
    after = names(project)

    await chat.send("chat/rewind", turnId=first, scope="code")
    assert names(project) == ["a.txt", "gone"]
    assert (project / "gone").read_bytes() == b"\0\xff"
    assert (project / "a.txt").stat().st_mode == mode
    await chat.run("And now?")
    assert "took back your changes" in chat.model.requests[-1].last
    assert "Ran it." in chat.model.requests[-1].text

    chat = await reopened(chat)
    await chat.submit("/rewind undo")
    assert names(project) == after
    assert os.access(project / "a.txt", os.X_OK)
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert names(project) == ["a.txt", "gone"]


async def test_the_users_changes_are_spared_and_merged(start, project):
    script = [*editing("line 2\n", "two\n"), *running("sed -i s/line.9/nine/ a.txt")]
    chat = await start(*script, files={"a.txt": LINES, "b.txt": "b\n"})
    path = project / "a.txt"
    first = await turn(chat)
    path.write_text(path.read_text().replace("line 5", "mine"))
    (project / "b.txt").write_text("mine\n")
    await turn(chat)
    (project / "c.txt").write_text("mine\n")

    await chat.send("chat/rewind", turnId=first, scope="both")
    assert path.read_text() == LINES.replace("line 5", "mine")
    assert names(project) == ["a.txt", "b.txt", "c.txt"]
    assert (project / "b.txt").read_text() == "mine\n"
    assert chat.snapshot()["cards"] == []


async def test_a_clash_is_asked_about_file_by_file_and_can_be_undone(start, project):
    chat = await start(*running("echo agent | tee a b c"), files={"a": "old\n", "b": "old\n"})
    first = await turn(chat)
    for name in "abc":
        (project / name).write_text("mine\n")
    await chat.send("chat/rewind", turnId=first, scope="both")
    assert {(project / name).read_text() for name in "abc"} == {"mine\n"}
    assert "-mine\n+old" in open_card(chat)["preview"]["text"]

    await choose(chat, "keep")
    chat = await reopened(chat)
    assert open_card(chat)["title"] == "b was changed again"
    await choose(chat, "restoreAll")
    assert [(project / name).read_text() for name in names(project)] == ["mine\n", "old\n"]

    await chat.submit("/rewind undo")
    assert [(project / name).read_text() for name in "abc"] == ["mine\n"] * 3


async def test_a_file_that_changes_while_its_card_is_open_is_asked_about_again(start, project):
    chat = await start(*running("echo agent > a"), files={"a": "old\n"})
    first = await turn(chat)
    (project / "a").write_text("mine\n")
    await chat.send("chat/rewind", turnId=first, scope="code")
    (project / "a").write_text("newer\n")
    await choose(chat, "restore")
    assert (project / "a").read_text() == "newer\n"
    assert "-newer" in open_card(chat)["preview"]["text"]


async def test_a_rewind_of_the_chat_leaves_the_files_and_survives_reopening(start, project):
    script = [say("One."), *editing("line 2\n", "two\n"), say("Three.")]
    chat = await start(*script, files={"a.txt": LINES})
    first = await turn(chat, "First question")
    second = await turn(chat, "Change the second")
    await chat.send("chat/setMode", mode="acceptEdits")

    await chat.send("chat/rewind", turnId=second, scope="chat")
    assert drawn(chat) == [item["id"] for item in chat.snapshot()["items"]]
    assert "two" in (project / "a.txt").read_text()
    chat = await reopened(chat)
    assert messages(chat) == ["First question"]
    assert chat.snapshot()["status"]["mode"] == "acceptEdits"
    await chat.submit("Third question")
    await until(lambda: len(chat.of("turnFinished")) == 3)
    sent = chat.model.requests[-1].text
    assert "One." in sent
    assert "Change the second" not in sent
    assert "Their changes remain in a.txt" in sent

    await chat.send("chat/rewind", turnId=first, scope="code")
    assert (project / "a.txt").read_text() == LINES


async def test_undo_brings_back_the_conversation_in_its_order(start, project):
    chat = await start(say("One."), *running("touch new"), say("Three."))
    await turn(chat, "First")
    await turn(chat, "Second")
    before = drawn(chat)
    await chat.submit("/rewind both")
    assert (messages(chat), names(project)) == (["First"], [])

    notice = chat.snapshot()["items"][-1]
    await chat.send("card/resolve", cardId=notice["id"], action="undoRewind")
    assert drawn(chat)[:-1] == before
    assert names(project) == ["new"]
    await turn(chat, "Third")
    assert "Ran it." in chat.model.requests[-1].text
    with pytest.raises(UserError, match="no rewind to undo"):
        await chat.submit("/rewind undo")


async def test_a_rewind_goes_back_past_a_summary(start):
    chat = await start(say("One."), say("Two."), say("A summary."), say("Three."))
    await turn(chat, "First")
    second = await turn(chat, "Second")
    await chat.submit("/compact")
    await chat.send("chat/rewind", turnId=second, scope="chat")
    await turn(chat, "Third")
    assert "One." in chat.model.requests[-1].text
    assert "A summary." not in chat.model.requests[-1].text


async def test_an_edited_message_runs_on_the_files_as_they_were(start, project):
    script = [*editing("line 2\n", "two\n"), *editing("line 2\n", "deux\n")]
    chat = await start(*script, files={"a.txt": LINES})
    await turn(chat, "Change it to English")
    message = chat.of("turnStarted")[0]["item"]
    with pytest.raises(UserError, match="empty"):
        await chat.send("card/resolve", cardId=message["id"], action="editMessage")
    assert "two" in (project / "a.txt").read_text()

    await chat.send("card/resolve", cardId=message["id"], action="editMessage", text="Change: fr")
    await chat.finished()
    assert (project / "a.txt").read_text() == LINES.replace("line 2\n", "deux\n")
    assert "English" not in chat.model.requests[-1].text
    with pytest.raises(UserError, match="Turns have run since"):
        await chat.submit("/rewind undo")

    await chat.submit("/rewind both")
    cut = next(item for item in chat.snapshot()["items"] if "English" in item["text"])
    await chat.send("card/resolve", cardId=cut["id"], action="undoRewind")
    assert messages(chat) == ["Change it to English"]
    assert "two" in (project / "a.txt").read_text()


async def test_a_fork_ends_before_a_turn_and_leaves_the_files_and_the_chat(start, project):
    chat = await start(say("One."), *running("touch new"))
    first = await turn(chat, "First")
    second = await turn(chat, "Second")
    engine = chat.window.engine
    copy = chat.window.watch(await engine.fork(chat.id, second))
    assert (messages(copy), messages(chat)) == (["First"], ["First", "Second"])
    assert copy.snapshot()["items"][-1]["text"] == "Forked from First"
    assert names(project) == ["new"]
    with pytest.raises(UserError, match="no turn"):
        await engine.fork(chat.id, "turn-0")
    assert len(await engine.summaries()) == 2
    assert messages(chat.window.watch(await engine.fork(chat.id, first))) == []


async def test_the_command_asks_which_turn_and_offers_files_only_if_they_changed(start, project):
    chat = await start(*running("touch new"), say("Two."))
    first = await turn(chat, "First")
    await turn(chat, "Second")
    await chat.submit("/rewind 1")
    assert [action["id"] for action in open_card(chat)["actions"]] == ["chat", "dismiss"]
    await chat.submit("/rewind")
    await choose(chat, first)
    assert open_card(chat)["text"] == "Files to restore: new."
    await choose(chat, "both")
    assert (messages(chat), names(project)) == ([], [])


@pytest.mark.parametrize(
    ("argument", "error"),
    [
        ("0", "has 1 turn"),
        ("2 code", "cannot go back 2"),
        ("all", "/rewind 2 code"),
        ("²", "takes"),
    ],
)
async def test_a_bad_argument_is_refused_with_the_fix(start, argument, error):
    chat = await start(say("One."))
    await turn(chat)
    with pytest.raises(UserError, match=error):
        await chat.submit(f"/rewind {argument}")


async def test_a_running_turn_is_not_rewound_and_a_cancelled_command_is(start, project):
    chat = await start(reply(plan("Bash"), bash("echo half > new; sleep 600")))
    await chat.submit("Go")
    turn_id = (await chat.next("turnStarted"))["turnId"]
    await until((project / "new").exists)
    with pytest.raises(UserError, match="Stop the turn"):
        await chat.send("chat/rewind", turnId=turn_id, scope="both")
    await chat.send("chat/cancel")
    assert [file["path"] for file in (await chat.finished())["item"]["files"]] == ["new"]
    await chat.send("chat/rewind", turnId=turn_id, scope="code")
    assert names(project) == []


async def test_an_edited_message_may_be_a_command(start):
    chat = await start(say("One."), say("Nothing found."))
    await chat.send("chat/editMessage", turnId=await turn(chat), text="/review")
    await chat.finished()
    assert "code review" in chat.model.requests[-1].last


async def test_an_edited_message_keeps_the_lines_that_were_attached(start, project):
    chat = await start(say("One."), say("Two."), files={"a.py": "first\nsecond\nthird\n"})
    lines = {"type": "file", "uri": (project / "a.py").as_uri(), "startLine": 2, "endLine": 3}
    await chat.run("Explain", attachments=[lines])
    message = chat.of("turnStarted")[0]["item"]
    await chat.send("card/resolve", cardId=message["id"], action="editMessage", text="Shorten")
    await chat.finished()
    assert chat.of("turnStarted")[1]["item"]["attachments"] == ["a.py:2-3"]
    assert "2\tsecond" in chat.model.requests[1].text
