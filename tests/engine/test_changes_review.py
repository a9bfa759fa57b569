"""The review of changes: keeping, reverting and commenting."""

import pytest

from tests.engine.test_rewind import LINES, editing, names, reopened, running, turn
from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, plan, reached
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.review import DecideReview, ReviewComment, SendComments

TWO_HUNKS = "sed -e s/line.2/two/ -e s/line.9/nine/ a.txt > b; mv b a.txt"


async def review(chat, turn_id=None):
    return await chat.face.review(turn_id)


async def decide(chat, action, *targets, turn_id=None):
    ids = tuple(target.id for target in targets)
    decision = DecideReview(chat_id=chat.id, turn_id=turn_id, action=action, ids=ids)
    return await chat.face.decide(decision)


async def test_it_shows_the_agents_changes_of_a_turn_or_the_chat_and_not_the_users(start, project):
    script = [*editing("line 2\n", "two\n"), *running("rm gone; printf '\\0' > bin; chmod +x x")]
    chat = await start(*script, files={"a.txt": LINES, "gone": "g\n", "x": "x\n"})
    (project / "x").chmod(0o644)
    first = await turn(chat)
    await turn(chat)
    path = project / "a.txt"
    path.write_text("mine\n" + path.read_text())

    [file] = (await review(chat, first)).files
    assert file.before == "mine\n" + LINES
    assert [hunk.diff for hunk in file.hunks] == ["@@ -3,1 +3,1 @@\n-line 2\n+two\n"]
    whole = await review(chat)
    assert whole.summary == "4 files, +1 -2"
    assert [(each.path, each.status, each.note) for each in whole.files[1:]] == [
        ("bin", "added", "Binary file"),
        ("gone", "deleted", None),
        ("x", "modified", "Mode 644 to 755"),
    ]


async def test_a_hunk_is_reverted_alone_the_model_is_told_and_it_can_be_undone(start, project):
    chat = await start(*running(TWO_HUNKS), say("Ok."), files={"a.txt": LINES})
    first = await turn(chat)
    two, nine = (await review(chat)).files[0].hunks
    left = await decide(chat, "revert", two)
    assert (project / "a.txt").read_text() == LINES.replace("line 9", "nine")
    assert [hunk.id for hunk in left.files[0].hunks] == [nine.id]
    assert len((await review(chat, first)).files[0].hunks) == 1
    await chat.run("Next")
    assert "reverted some or all of your changes" in chat.model.requests[-1].last

    await chat.submit("/rewind undo")
    assert [hunk.id for hunk in (await review(chat)).files[0].hunks] == [two.id, nine.id]
    await decide(chat, "revert", nine)
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert (project / "a.txt").read_text() == LINES


async def test_what_was_kept_survives_reopening_and_reverting_everything(start, project):
    command = f"{TWO_HUNKS}; mkdir -p new/deep; touch new/deep/f"
    chat = await start(*running(command), files={"a.txt": LINES})
    await turn(chat)
    await decide(chat, "keep", (await review(chat)).files[0].hunks[0])
    chat = await reopened(chat)
    left = await decide(chat, "revert", await review(chat))
    assert (project / "a.txt").read_text() == LINES.replace("line 2", "two")
    assert names(project) == ["a.txt"]
    assert [file.kept for file in left.files] == [True]
    assert (await decide(chat, "revert", left.files[0])).files == ()


async def test_a_stale_id_changes_nothing(start, project):
    chat = await start(*running(TWO_HUNKS), files={"a.txt": LINES})
    await turn(chat)
    hunks = (await review(chat)).files[0].hunks
    path = project / "a.txt"
    path.write_text(mine := path.read_text().replace("nine", "mine"))
    with pytest.raises(UserError, match="changed since"):
        await decide(chat, "revert", *hunks)
    assert path.read_text() == mine
    assert "Changed again" in (await review(chat)).files[0].note


async def test_reverting_an_earlier_turn_keeps_the_later_one(start, project):
    script = [*editing("line 2\n", "two\n"), *editing("line 9", "nine")]
    chat = await start(*script, files={"a.txt": LINES})
    first, second = await turn(chat), await turn(chat)
    await decide(chat, "revert", await review(chat, first), turn_id=first)
    assert (project / "a.txt").read_text() == LINES.replace("line 9", "nine")
    summaries = [(await review(chat, each)).summary for each in (first, second, None)]
    assert summaries == ["No changes", "1 file, +1 -1", "1 file, +1 -1"]


async def test_a_revert_during_a_turn_reaches_the_model_with_its_next_request(start, project):
    hold = Hold()
    script = [reply(plan("Bash"), bash("touch a")), reply(bash("touch b"), hold=hold), say("Ok.")]
    chat = await start(*script)
    await chat.submit("Change it")
    await reached(hold.reached)
    await decide(chat, "revert", await review(chat))
    hold.release()
    await chat.finished()
    assert names(project) == ["b"]
    assert "does not want them back, in a." in chat.model.requests[-1].last


async def test_comments_reach_the_model_with_their_lines(start, project):
    chat = await start(*running(TWO_HUNKS), say("Ok."), files={"a.txt": LINES})
    await turn(chat)
    uri = (project / "a.txt").as_uri()

    async def send(*comments, text=None):
        sent = SendComments(chat_id=chat.id, comments=comments, text=text)
        await chat.face.send_comments(sent)

    with pytest.raises(UserError, match="no comment"):
        await send(ReviewComment(uri=uri, line=1, text=" "))
    with pytest.raises(UserError, match="from 1"):
        await send(ReviewComment(uri=uri, line=0, text="Why?"))
    await send(
        ReviewComment(uri=uri, line=2, end_line=3, text="Use digits."),
        ReviewComment(uri=uri, side="before", line=9, text="Keep this."),
        text="/close, but no",
    )
    await chat.finished()
    assert chat.model.requests[-1].last.endswith(
        "/close, but no\n\na.txt, lines 2-3:\n> two\n> line 3\n\nUse digits.\n\n"
        "a.txt as it was before, line 9:\n> line 9\n\nKeep this."
    )


async def test_without_an_editor_the_changes_are_printed(start):
    chat = await start(*running(TWO_HUNKS), say("Ok."), files={"a.txt": LINES})
    await turn(chat)
    await chat.run("Thanks")
    await chat.submit("/changes last")
    assert "no changes to review" in chat.notices
    await chat.submit("/changes")
    assert "```diff\n@@ -2,1 +2,1 @@\n-line 2\n+two\n" in chat.snapshot()["items"][-1]["text"]
