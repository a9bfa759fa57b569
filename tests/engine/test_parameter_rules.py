"""Rules that name a parameter of a call, as in `Bash(run_in_background:true)`."""

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, plan


@pytest.mark.parametrize(
    ("rule", "denied", "allowed"),
    [
        ("Bash(run_in_background:true)", bash("ls", run_in_background=True), bash("ls")),
        ("Bash(timeout: 600000)", bash("ls", timeout=600000), bash("ls", timeout=5000)),
        ("Bash(timeout:*)", bash("timeout 5 ls"), bash("ls", timeout=5000)),
        ("Grep(pattern:*secret*)", call("Grep", pattern="Secrets"), call("Grep", pattern="a")),
    ],
)
async def test_only_a_call_with_that_value_is_denied(start, rule, denied, allowed):
    script = reply(plan("Bash", "Grep"), allowed), reply(denied)
    chat = await start(*script, fallback=say("Ok."), settings=f'permissions.deny = ["{rule}"]')
    await chat.run("Go")
    assert [status for _, status in chat.calls] == ["ok", "denied"]


async def test_an_allow_rule_does_not_match_by_parameter(start, project):
    chat = await start(
        reply(plan("Bash"), bash("touch made", run_in_background=True)),
        fallback=say("Ok."),
        settings='permissions.allow = ["Bash(run_in_background:true)"]',
        mode="default",
        attended=False,
    )
    await chat.run("Go")
    assert chat.calls == [("Bash", "denied")]
