"""The user's own questions about calls and messages."""

import json

import pytest

from tests.support.checking import trust_project, work
from tests.support.in_process import open_window, write_user_settings
from tests.support.model_server import ScriptedModel, call, reply, say
from tests.support.watching import bash, incidents, plan, write

MET = 'Rule "prod": Does it touch production? The answer seems to be "yes".'
PERMISSIONS = 'permissions = {allow = ["Bash(touch:*)"], deny = ["Bash(rm:*)"]}\n'
TOUCH = bash("touch made")
QUESTION = call(
    "AskUserQuestion",
    questions=[{"question": "Go on?", "options": [{"label": "Yes"}, {"label": "No"}]}],
)


def rule(action, event="PreToolUse", name="prod", **more):
    fields = {"name": name, "event": event, "question": "Does it touch production?", **more}
    rows = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
    return f'[[decisions.rules]]\n{rows}action = "{action}"\n'


ASK_FIRST = rule("ask", "UserPromptSubmit")


@pytest.fixture
def ruled(decide):
    async def start_chat(rules, *script, state="on", answer="yes", mode="acceptEdits", **more):
        return await decide(
            *script,
            features={"custom_rules": state},
            answers={"*": answer},
            settings=PERMISSIONS + rules,
            mode=mode,
            fallback=say("Done."),
            **more,
        )

    return start_chat


async def test_ask_puts_a_card_before_a_matching_call(ruled, project):
    chat = await ruled(rule("ask", matcher="Bash"), work(write("a.txt"), TOUCH))
    await chat.submit("Get the release ready")
    card = await chat.answer("deny")
    await chat.finished()
    assert (card["text"], chat.calls) == (MET, [("Write", "ok"), ("Bash", "denied")])
    assert chat.decisions.asked == [
        ("rule:prod", {"input": "touch made", "tool": "Bash", "request": "Get the release ready"})
    ]


@pytest.mark.parametrize(("action", "mode"), [("notice", "acceptEdits"), ("ask", "bypass")])
@pytest.mark.parametrize("event", ["PreToolUse", "UserPromptSubmit"])
async def test_a_notice_and_an_ask_in_bypass_only_tell_the_user(ruled, action, mode, event):
    chat = await ruled(rule(action, event), work(TOUCH), mode=mode)
    await chat.run("Go")
    assert (chat.notices, chat.calls) == (MET, [("Bash", "ok")])
    assert MET not in chat.model.requests[-1].text


@pytest.mark.parametrize(("event", "request_number"), [("PreToolUse", 1), ("UserPromptSubmit", 0)])
async def test_remind_tells_only_the_agent(ruled, event, request_number):
    chat = await ruled(rule("remind", event), work(TOUCH))
    await chat.run("Go")
    assert MET in chat.model.requests[request_number].last
    assert (chat.notices, chat.of("cardOpened")) == ("", [])


async def test_a_reminder_reaches_the_subagent_that_made_the_call(ruled):
    launch = reply(plan("Agent general"), call("Agent", prompt="make it"))
    chat = await ruled(rule("remind", matcher="Bash"), launch, reply(TOUCH), say("Made."))
    await chat.run("Go")
    assert [MET in each.text for each in chat.model.requests] == [False, False, True, False]


@pytest.mark.parametrize(("answer", "acts"), [("live", True), ("local", False), ("unsure", False)])
async def test_only_a_confident_answer_that_is_listed_acts(ruled, answer, acts):
    rules = rule("notice", options=["local", "staging", "live"], when=["staging", "live"])
    chat = await ruled(rules, work(TOUCH), answer=answer)
    await chat.run("Go")
    assert chat.notices == (MET.replace('"yes"', '"live"') if acts else "")


@pytest.mark.parametrize("event", ["PreToolUse", "UserPromptSubmit"])
async def test_a_rule_of_ask_asks_when_no_answer_is_confident(ruled, project, event):
    chat = await ruled(rule("ask", event), work(TOUCH), answer="unsure")
    await chat.submit("Go")
    card = await chat.answer("deny")
    await chat.finished()
    assert "No confident answer" in card["text"]
    assert not (project / "made").exists()


async def test_a_rule_allows_nothing(ruled):
    chat = await ruled(rule("ask"), work(bash("rm a"), bash("make")), answer="no", attended=False)
    await chat.run("Go")
    assert chat.calls == [("Bash", "denied")] * 2


@pytest.mark.parametrize(("answer", "cards"), [("yes", 2), ("no", 0)])
async def test_ask_on_a_message_gets_questions_past_all_three_rules(ruled, answer, cards):
    """It searched nothing first, no later step could use the answer, and it asks twice."""
    script = [reply(plan("AskUserQuestion"), QUESTION), reply(QUESTION)]
    chat = await ruled(ASK_FIRST, *script, answer=answer)
    await chat.submit("Search my notes for the deploy steps")
    for _ in range(cards):
        assert (await chat.answer("answer", text="Yes"))["kind"] == "question"
    await chat.finished()
    assert chat.calls == [("AskUserQuestion", "ok" if cards else "error")] * 2
    assert ("ask them with AskUserQuestion" in chat.model.requests[0].last) == bool(cards)


async def test_once_the_user_has_answered_changes_run(ruled):
    chat = await ruled(ASK_FIRST, reply(plan("AskUserQuestion", "Bash"), QUESTION), reply(TOUCH))
    await chat.submit("Deploy")
    await chat.answer("answer", text="Yes")
    await chat.finished()
    assert chat.calls == [("AskUserQuestion", "ok"), ("Bash", "ok")]


async def test_an_agent_that_does_not_ask_meets_one_card_at_its_first_change(ruled):
    chat = await ruled(ASK_FIRST, work(bash("ls"), TOUCH, write("a.txt")))
    await chat.submit("Deploy")
    card = await chat.answer("allow")
    await chat.finished()
    assert (card["text"], card["preview"]["text"]) == (MET, "touch made")
    assert [status for _, status in chat.calls] == ["ok"] * 3


@pytest.mark.parametrize("is_trusted", [True, False])
async def test_a_projects_rules_add_up_once_it_is_trusted(ruled, project, is_trusted):
    (project / ".z-engine").mkdir()
    (project / ".z-engine/settings.toml").write_text(rule("notice", name="ours"))
    if is_trusted:
        trust_project(project)
    chat = await ruled(rule("notice"), work(TOUCH))
    await chat.run("Go")
    assert (MET in chat.notices, 'Rule "ours"' in chat.notices) == (True, is_trusted)


async def test_a_written_rule_is_on_by_default_and_the_chat_model_answers_it(project):
    def answer(request):
        if "Does it touch production?" in request.text and not request.tool_names:
            return say('{"answer": "yes", "confidence": 0.95}')
        return say("Done.")

    write_user_settings(f"decisions.llm_timeout_ms = 30000\n{rule('notice', 'UserPromptSubmit')}")
    with ScriptedModel(fallback=answer, script_side_requests=True) as model:
        async with open_window(project, model.environment()) as window:
            chat = await window.open()
            await chat.run("Deploy")
    assert MET in chat.notices


@pytest.mark.parametrize(("state", "advice"), [("shadow", 1), ("off", 0)])
async def test_shadow_only_traces_and_off_asks_nothing(ruled, state, advice):
    chat = await ruled(rule("ask") + rule("remind", "UserPromptSubmit"), work(TOUCH), state=state)
    assert incidents(await chat.run("Go")) == ""
    assert (chat.calls, chat.notices) == ([("Bash", "ok")], "")
    assert MET not in chat.model.requests[-1].text
    traced = [each.advice for each in await chat.traced()]
    assert traced == ['remind for the rule "prod"', 'ask for the rule "prod"'] * advice
