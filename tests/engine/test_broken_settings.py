"""No turn starts on settings that may have lost a guard, and no message is lost to them."""

import pytest

from tests.support.in_process import write_user_settings
from tests.support.model_server import Hold, http_error, reply, say
from tests.support.watching import bash, plan, reached, until
from zengine_lsp.protocol.base import UserError

BROKEN = "[context]\nrepo_map_chars = 6,000\n"


async def test_nothing_is_sent_until_the_file_is_corrected(start):
    chat = await start(say("Ok."), settings=BROKEN)
    with pytest.raises(UserError, match=r"settings.toml:2: .*Write a plain number"):
        await chat.submit("Hello")
    with pytest.raises(UserError, match="correct these settings"):
        await chat.context.connect()
    assert chat.model.requests == []
    write_user_settings("")
    assert (await chat.run("Hello"))["outcome"] == "completed"


async def test_a_queued_message_waits_for_the_correction(start):
    hold = Hold()
    chat = await start(say("Working", hold=hold), say("Ok."))
    await chat.submit("Go")
    await reached(hold.reached)
    write_user_settings(BROKEN)
    await chat.send("chat/interrupt", text="Use the other file")
    await chat.finished()
    await until(lambda: "settings.toml:2" in chat.notices)
    assert [each["text"] for each in chat.snapshot()["queue"]] == ["Use the other file"]
    assert len(chat.of("turnStarted")) == 1
    write_user_settings("")
    await chat.run("Now go on")
    assert "Use the other file" in chat.model.requests[-1].last


async def test_continue_waits_for_the_correction(start):
    chat = await start(http_error(401), say("Ok."))
    await chat.run("Go")
    (card,) = chat.snapshot()["cards"]
    write_user_settings(BROKEN)
    with pytest.raises(UserError, match="correct these settings"):
        await chat.send("card/resolve", cardId=card["id"], action="continue")
    write_user_settings("")
    await chat.send("card/resolve", cardId=card["id"], action="continue")
    assert (await chat.finished())["outcome"] == "completed"


async def test_claude_code_can_turn_bypass_mode_off(start, project):
    files = {".claude/settings.json": '{"permissions":{"disableBypassPermissionsMode":"disable"}}'}
    chat = await start(
        reply(plan("Bash"), bash("touch made")),
        say("Ok."),
        files=files,
        mode=None,
        settings='permissions.mode = "bypass"',
        attended=False,
    )
    with pytest.raises(UserError, match="Bypass mode is turned off"):
        await chat.send("chat/setMode", mode="bypass")
    await chat.run("Go")
    assert not (project / "made").exists()
