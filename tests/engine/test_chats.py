"""Chats: several at once, titled, listed, reopened, forked and deleted."""

import os

import pytest

from tests.support.in_process import open_window
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, edit, incidents, plan, reached, read, until, write
from zengine_lsp.protocol.base import UserError


async def reopen(chat):
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    again._taken = {"turnFinished": len(again.of("turnFinished"))}
    return again


async def test_one_chat_runs_while_another_waits(start):
    hold = Hold()
    slow = await start(say("Slow", hold=hold), say("Quick."))
    await slow.submit("First")
    await reached(hold.reached)
    quick = await slow.window.open()
    assert (await quick.run("Second"))["outcome"] == "completed"
    assert "First" not in slow.model.requests[1].text
    hold.release()
    assert (await slow.finished())["outcome"] == "completed"


async def test_a_reopened_chat_is_as_it_was_and_goes_on(start, project):
    todos = [{"content": "Tidy up", "status": "pending"}]
    chat = await start(
        reply(plan("Read"), read("a.txt"), call("TodoWrite", todos=todos), reasoning="Hm."),
        say("It says alpha\u2028here."),
        reply(plan("Edit"), edit("a.txt", "alpha", "beta")),
        say("Changed."),
        files={"a.txt": "alpha\n"},
        provider="anthropic",
    )
    await chat.run("Look")
    before = chat.snapshot()
    again = await reopen(chat)
    after = again.snapshot()
    for part in ("items", "steps", "todos"):
        assert after[part] == before[part] != []
    assert after["status"]["mode"] == "bypass"
    await again.run("Change it")
    assert (project / "a.txt").read_text() == "beta\n"


async def test_chats_are_titled_listed_searched_renamed_and_deleted(start):
    first = await start(say("Walruses swim."), say("Ok."))
    engine = first.window.engine
    await first.run("Tell me about the sea\nand more")
    second, unused = await first.window.open(), await first.window.open()
    await second.run("Other")
    await second.send("chat/rename", title="Renamed")
    titles = {each.chat_id: each.title for each in await engine.summaries()}
    assert titles == {second.id: "Renamed", first.id: "Tell me about the sea"}
    assert [each.chat_id for each in await engine.summaries("WALRUS sea")] == [first.id]

    await engine.delete(first.id)
    await engine.close(unused.id)
    assert [each.chat_id for each in await engine.summaries()] == [second.id]
    for chat_id in (first.id, unused.id, "../escape"):
        with pytest.raises(UserError, match="no chat"):
            await engine.open(chat_id)


async def test_a_fast_model_writes_the_title_with_no_tools(start):
    chat = await start(say("Ok."), settings='model.fast = "small"')
    await chat.run("A long first message")
    await until(lambda: chat.snapshot()["status"]["title"] != "A long first message")
    assert [request.body["model"] for request in chat.model.side_requests] == ["small"]


async def test_a_torn_last_record_loses_only_itself(start):
    chat = await start(say("One."), say("Two."))
    await chat.run("First")
    journal = chat.context.folder.journal
    await chat.window.engine.close(chat.id)
    journal.write_bytes(journal.read_bytes() + b'{"type":"said","cont')
    await (await reopen(chat)).run("Second")
    items = (await reopen(chat)).snapshot()["items"]
    assert [item["text"] for item in items if item["kind"] in ("user", "assistant", "notice")] == [
        "First",
        "One.",
        "1 damaged record could not be read. The rest is whole.",
        "Second",
        "Two.",
    ]


async def test_a_chat_opens_and_goes_on_wherever_its_journal_ends(start, project):
    chat = await start(
        reply(plan("Read", "Edit"), read("a.txt"), edit("a.txt", "alpha", "beta"), text="Look."),
        say("Done."),
        files={"a.txt": "alpha\n"},
        provider="anthropic",
        fallback=say("Still here."),
    )
    await chat.run("Go")
    journal = chat.context.folder.journal
    lines = journal.read_bytes().splitlines(keepends=True)
    for count in range(2, len(lines)):
        await chat.window.engine.close(chat.id)
        journal.write_bytes(b"".join(lines[:count]))
        again = await reopen(chat)
        snapshot = again.snapshot()
        assert snapshot["status"]["phase"] == "idle"
        assert "running" not in [
            each.get("status") for each in snapshot["items"] + snapshot["steps"]
        ]
        assert (await again.run("Hello"))["outcome"] == "completed"


async def test_a_second_window_may_read_or_fork_a_live_chat(start, project):
    chat = await start(say("One."), say("In the fork."), say("In the first."))
    await chat.run("From A")
    async with open_window(project, chat.model.environment("openai_chat")) as window:
        second = await window.open(chat.id)
        assert second.snapshot()["status"]["readOnly"]
        assert "in use in another window" in second.notices
        assert "One." in str(second.snapshot()["items"])
        with pytest.raises(UserError, match="in use"):
            await second.submit("From B")
        with pytest.raises(UserError, match="in use"):
            await window.engine.delete(chat.id)

        fork = window.watch(await window.engine.fork(chat.id))
        await fork.run("From B")
        await chat.run("Again from A")
        assert ["From A" in each.text for each in chat.model.requests] == [True] * 3
        assert "From B" not in chat.model.requests[2].text

        await chat.window.engine.close(chat.id)
        assert not (await window.open(chat.id)).snapshot()["status"]["readOnly"]


async def test_a_full_disk_ends_the_turn_and_loses_nothing_once_there_is_room(start):
    chat = await start(say("Saved."))
    descriptor = chat.context.recorder.journal._descriptor
    real, full = os.dup(descriptor), os.open("/dev/full", os.O_WRONLY)
    os.dup2(full, descriptor)
    finished = await chat.run("Keep this")
    assert finished["outcome"] == "failed"
    assert "No space left" in incidents(finished)

    os.dup2(real, descriptor)
    os.close(real)
    os.close(full)
    await chat.answer("continue")
    await chat.finished()
    items = str((await reopen(chat)).snapshot()["items"])
    assert "Keep this" in items
    assert "Saved." in items


async def test_a_chat_from_a_newer_format_is_refused_and_left_alone(start):
    chat = await start(say("One."))
    await chat.run("First")
    journal = chat.context.folder.journal
    await chat.window.engine.close(chat.id)
    newer = journal.read_bytes().replace(b'"format":1', b'"format":2')
    journal.write_bytes(newer)
    with pytest.raises(UserError, match="Upgrade Z Engine"):
        await chat.window.open(chat.id)
    assert journal.read_bytes() == newer


async def test_slash_commands_need_no_model_and_a_typo_gets_close_matches(start):
    chat = await start(say("It is a path."))
    await chat.submit("/pln")
    await chat.submit("/mode AcceptEdits")
    assert "Did you mean /plan?" in chat.notices
    assert chat.snapshot()["status"]["mode"] == "acceptEdits"
    with pytest.raises(UserError, match="It takes: default, acceptEdits"):
        await chat.submit("/mode loud")
    with pytest.raises(UserError, match="empty"):
        await chat.submit("  ")
    assert chat.model.requests == []
    assert (await chat.run("/usr/bin/env is missing"))["outcome"] == "completed"


async def test_a_chat_whose_file_was_deleted_says_that_it_is_not_saved(start):
    chat = await start()
    chat.context.folder.remove()
    assert "was deleted" in incidents(await chat.run("Hello"))


async def test_a_search_finds_words_with_quotes_and_backslashes(start):
    chat = await start(say('It is in src\\cart.py, under "total".'))
    await chat.run("Where?")
    found = await chat.window.engine.summaries('src\\cart.py "total"')
    assert [each.chat_id for each in found] == [chat.id]


async def test_a_turn_that_was_cut_short_at_a_question_has_changed_nothing(start):
    question = {"question": "Which?", "options": [{"label": "One"}, {"label": "Two"}]}
    chat = await start(
        reply(plan("AskUserQuestion"), call("AskUserQuestion", questions=[question]))
    )
    await chat.submit("Ask me which")
    await chat.card()
    fork = chat.window.watch(await chat.window.engine.fork(chat.id))
    assert (await fork.finished())["badge"] == "notApplicable"


async def test_a_fault_in_background_work_ends_no_chat(start, caplog):
    async def broken():
        raise KeyError("unforeseen")

    chat = await start(say("Still here."))
    chat.context.background.start(broken)
    assert (await chat.run("Hello"))["outcome"] == "completed"
    assert "unforeseen" in caplog.text


async def test_a_queued_message_keeps_its_attachments_over_a_reopening(start, project):
    hold = Hold()
    chat = await start(say("One", hold=hold), say("Two"), files={"image": "quince\n"})
    await chat.submit("Go")
    await reached(hold.reached)
    await chat.submit(
        "And this", attachments=[{"type": "file", "uri": (project / "image").as_uri()}]
    )
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    await again.submit("Now")
    await until(lambda: len(chat.model.requests) == 2)
    assert "quince" in chat.model.requests[1].last


async def test_commands_follow_a_new_first_folder_and_the_chat_stays_listed(start, project):
    other = project.parent / "other"
    other.mkdir()
    calls = [reply(plan("Write", "Bash"), write("a"), bash("touch b")), say("Ok.")]
    chat = await start(*calls)
    chat.window.engine.set_roots([other])
    await chat.run("Go")
    assert sorted(path.name for path in other.iterdir()) == ["a", "b"]
    assert [each.chat_id for each in await chat.window.engine.summaries()] == [chat.id]
