"""Likely credentials wait for the user's word before any request carries them."""

import json
import shutil
from itertools import pairwise

import pytest

from tests.support.checking import work
from tests.support.in_process import open_window, write_user_settings
from tests.support.made_up_secrets import github_token, keys, noise, private_key
from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, plan, read, until, write
from zengine_lsp.context.request import side_request

TOKEN, OTHER = github_token(), github_token(1)
HIDDEN = "[secret withheld by the user: GitHub token]"
CHOSEN = "-".join(["Otter", "Bridge", "44"])
DOUBTFUL = reply(read("app.py"))
FILES = {"app.conf": f"debug = no\ndeploy = {TOKEN}\n", "bare.txt": f"x{TOKEN}x\n"}
LOOK = reply(read("app.conf"))


@pytest.fixture
def screened(decide):
    async def start_chat(*script, state="on", files=FILES, mode="acceptEdits", **more):
        features = {"secret_screen": state, **more.pop("features", {})}
        return await decide(*script, features=features, files=files, mode=mode, **more)

    return start_chat


def everything_sent(chat):
    return "\n".join(each.raw.decode() for each in chat.model.requests + chat.model.side_requests)


async def denying(chat, text="Look at the settings"):
    await chat.submit(text)
    card = await chat.answer("deny")
    await chat.finished()
    return card


async def test_the_card_lists_kind_tool_and_length_and_has_no_always(screened):
    kinds = keys()
    files = {"app.conf": "\n".join(value for _, value in kinds)}
    chat = await screened(LOOK, say("Seen."), files=files)
    card = await denying(chat)
    assert card["title"] == "Send 10 possible secrets from Read output to the model?"
    assert set(card["text"].splitlines()) == {
        f"{kind} in Read output, {len(value)} characters" for kind, value in kinds
    }
    assert (card["kind"], [each["id"] for each in card["actions"]]) == (
        "approval",
        ["allow", "deny"],
    )
    journal = chat.context.folder.journal.read_text().splitlines()
    ledger = [line for line in journal if json.loads(line)["type"] == "screened"]
    kept = f"{ledger} {await chat.traced()} {everything_sent(chat)}"
    assert ledger and not [value for _, value in kinds if value in kept]
    assert [each.click for each in await chat.traced() if each.click] == ["deny"]


@pytest.mark.parametrize("provider", ["openai_chat", "anthropic", "openai_responses", "ollama"])
async def test_a_denied_value_is_replaced_from_then_on_and_requests_only_grow(screened, provider):
    again = reply(read("bare.txt"), reasoning="Hm.")
    chat = await screened(LOOK, again, say("Seen."), say("Yes."), provider=provider)
    await denying(chat)
    await chat.run("Sure?")
    assert len(chat.of("cardOpened")) == 1
    assert TOKEN not in everything_sent(chat)
    assert f"x{HIDDEN}x" in chat.model.requests[-1].text
    turns = [each.history.turns for each in chat.model.requests]
    assert all(later[: len(one)] == one for one, later in pairwise(turns))


async def test_an_allowed_value_is_sent_and_not_asked_about_again(screened):
    chat = await screened(LOOK, reply(bash("cat app.conf")), say("Seen."))
    await chat.submit("Look at the settings")
    await chat.answer("allow")
    await chat.finished()
    assert len(chat.of("cardOpened")) == 1
    assert TOKEN in chat.model.requests[-1].last


async def test_bypass_withholds_with_one_warning(screened):
    chat = await screened(LOOK, reply(bash("cat app.conf")), say("Seen."), mode="bypass")
    await chat.run("Look at the settings")
    assert chat.notices.count("withheld 1 possible secret from") == 1
    assert (chat.of("cardOpened"), TOKEN in everything_sent(chat)) == ([], False)


async def test_with_nobody_there_it_is_withheld_and_the_turn_goes_on(screened):
    chat = await screened(LOOK, say("Seen."), attended=False)
    assert (await chat.run("Look at the settings"))["outcome"] == "completed"
    assert "withheld 1 possible secret from Read output" in chat.notices
    assert HIDDEN in chat.model.requests[-1].last


async def test_stopping_the_turn_withholds(screened):
    chat = await screened(LOOK, say("Seen."))
    await chat.submit("Look at the settings")
    await chat.card()
    await chat.send("chat/cancel")
    await chat.finished()
    await chat.run("Go on")
    assert HIDDEN in chat.model.requests[-1].text
    assert TOKEN not in everything_sent(chat)


async def test_a_crash_at_the_card_withholds_after_reopening_with_the_feature_off(
    screened, project
):
    chat = await screened(LOOK, reply(read("bare.txt")), say("Seen."))
    await chat.submit("Look at the settings")
    await chat.card()
    folder = chat.context.folder.path
    left_by_a_crash = shutil.copytree(folder, folder.with_name(f"{folder.name}0"))
    write_user_settings('experimental.secret_screen = "off"\n')
    async with open_window(project, chat.model.environment()) as window:
        reopened = await window.open(left_by_a_crash.name)
        assert (await reopened.finished())["outcome"] != "completed"
        await reopened.run("Go on")
    assert chat.model.requests[-1].text.count(HIDDEN) == 2
    assert TOKEN not in everything_sent(chat)


async def test_a_rewind_and_a_fork_keep_it_withheld_even_where_no_pattern_sees_it(screened):
    bare = [reply(read("bare.txt")), say("Seen.")]
    chat = await screened(LOOK, say("Seen."), *bare, *bare)
    await denying(chat)
    await chat.send("chat/rewind", turnId=chat.of("turnStarted")[0]["turnId"], scope="chat")
    fork = chat.window.watch(await chat.window.engine.fork(chat.id))
    for each in (chat, fork):
        await each.run("Look at the other file")
        assert f"x{HIDDEN}x" in chat.model.requests[-1].last


async def test_an_attached_file_and_the_summary_of_it_are_screened(screened):
    chat = await screened(say("Seen."), say("Yes."))
    card = await denying(chat, "Explain @app.conf please")
    assert card["title"] == "Send 1 possible secret from an attached file to the model?"
    await chat.submit("/compact")
    await until(lambda: any(HIDDEN in each.text for each in chat.model.side_requests))
    assert TOKEN not in everything_sent(chat)


async def test_a_side_request_withholds_unasked_and_the_user_is_asked_later(screened):
    chat = await screened(LOOK, say("Seen."), LOOK, say("Seen."), state="off")
    await chat.run("Look at the settings")
    write_user_settings(chat.decisions.settings({"secret_screen": "on"}))
    chat.context.reload_settings()
    await chat.submit("/compact")
    await until(lambda: any(each["item"]["kind"] == "divider" for each in chat.of("itemUpdated")))
    assert (chat.of("cardOpened"), HIDDEN in chat.model.side_requests[-1].text) == ([], True)
    await chat.submit("Look again")
    await chat.answer("allow")
    await chat.finished()
    assert TOKEN in chat.model.requests[-1].last


async def test_a_subagent_asks_under_its_name_and_the_answer_holds_for_the_chat(screened):
    launch = call("Agent", prompt="look", subagent_type="explore")
    script = [reply(plan("Agent explore"), launch), LOOK, say("Report."), LOOK, say("Done.")]
    chat = await screened(*script)
    card = await denying(chat)
    assert card["title"].startswith("Subagent explore: Send 1 possible secret from Read output")
    assert HIDDEN in chat.model.requests[-1].last
    assert TOKEN not in everything_sent(chat)


async def test_a_custom_rules_question_carries_no_secret(screened):
    rule = 'name = "a"\nevent = "PreToolUse"\nquestion = "Odd?"\naction = "notice"\n'
    chat = await screened(work(write("a.txt", TOKEN)), say("Done."), state="off")
    write_user_settings(f'decisions.runtime = "llm"\n[[decisions.rules]]\n{rule}')
    await chat.run("Write a.txt")
    asked = [each.text for each in chat.model.side_requests if "Odd?" in each.text]
    assert asked and all(HIDDEN in text and TOKEN not in text for text in asked)


async def test_a_side_request_carries_no_half_of_a_withheld_value(screened):
    chat = await screened(LOOK, say("Seen."))
    await denying(chat)
    connection = await chat.context.connect()
    excerpt = side_request("summary", f"a {TOKEN[:22]} [cut] {TOKEN[25:]} b")
    await connection.complete("scripted", excerpt, lambda _: None)
    assert f"a {HIDDEN} [cut] {HIDDEN} b" in [each.text for each in chat.model.side_requests]


async def test_an_excerpt_for_a_remote_decision_model_carries_no_half_either(screened):
    chat = await screened(LOOK, say("Seen."))
    await denying(chat)
    assert chat.context.screening.conceal(f"deploy = {TOKEN[:22]}") == f"deploy = {HIDDEN}"


async def test_a_side_request_leaves_the_agent_what_it_wrote_itself(screened):
    chat = await screened(work(write("a.txt", TOKEN)), say("Done."), say("Yes."))
    await chat.run("Write a.txt")
    connection = await chat.context.connect()
    await connection.complete("scripted", side_request("title", TOKEN), lambda _: None)
    await chat.run("Sure?")
    assert TOKEN in chat.model.requests[-1].raw.decode()


async def test_subagents_that_meet_one_value_share_one_card(screened):
    def play(request):
        if "Plan" in request.tool_names:
            return say("Done.")
        return say("Report.") if request.results else LOOK

    launches = [call("Agent", prompt=task, subagent_type="explore") for task in ("one", "two")]
    chat = await screened(reply(plan("Agent explore"), *launches), fallback=play)
    await chat.submit("Look at the settings")
    await chat.answer("allow")
    await chat.finished()
    assert len(chat.of("cardOpened")) == 1
    assert sum(TOKEN in each.last for each in chat.model.requests) == 2


async def test_what_the_user_typed_is_theirs_to_send_even_after_a_denial(screened):
    files = {"app.conf": f"{TOKEN}\n{OTHER}\n"}
    chat = await screened(LOOK, say("Seen."), say("Right."), files=files)
    card = await denying(chat, f"Is {OTHER} in the settings?")
    assert card["title"].startswith("Send 1 possible secret ")
    assert (OTHER in chat.model.requests[-1].last, TOKEN in everything_sent(chat)) == (True, False)
    await chat.run(f"The other is {TOKEN}")
    assert TOKEN in chat.model.requests[-1].last


@pytest.mark.parametrize("provider", ["openai_chat", "anthropic", "openai_responses", "ollama"])
async def test_it_is_replaced_in_the_models_own_calls_and_reasoning(screened, provider):
    echo = reply(bash(f"echo {TOKEN}"), text=f"Trying {TOKEN}", reasoning=f"It is {TOKEN}")
    chat = await screened(echo, say("Seen."), provider=provider)
    await denying(chat)
    assert f"echo {HIDDEN}" in chat.model.requests[-1].raw.decode()
    assert TOKEN not in everything_sent(chat)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (edit("app.conf", "debug = no", "debug = yes"), f"debug = yes\ndeploy = {TOKEN}\n"),
        (
            edit("app.conf", f"no\ndeploy = {HIDDEN}", f"1\nci = {HIDDEN}"),
            f"debug = 1\nci = {TOKEN}\n",
        ),
        (write("app.conf", f"deploy = {HIDDEN}\nport = 1\n"), f"deploy = {TOKEN}\nport = 1\n"),
    ],
    ids=["beside it", "over it", "the whole file"],
)
async def test_an_edit_near_a_withheld_value_keeps_the_value(screened, project, change, expected):
    chat = await screened(reply(plan("Read", "Edit"), read("app.conf")), reply(change), say("Ok."))
    await denying(chat, "Update app.conf")
    assert (project / "app.conf").read_text() == expected
    assert TOKEN not in everything_sent(chat)


async def test_a_rewritten_file_keeps_every_line_of_a_private_key(screened, project):
    lines = private_key()
    shown = [lines[0], *["[secret withheld by the user: private key]"] * 7, lines[-1]]
    rewrite = write("key.pem", "\n".join(["# deploy", *shown]))
    script = [reply(plan("Read", "Edit"), read("key.pem")), reply(rewrite), say("Ok.")]
    chat = await screened(*script, files={"key.pem": "\n".join(lines)})
    await denying(chat, "Update key.pem")
    assert (project / "key.pem").read_text() == "\n".join(["# deploy", *lines])
    assert not [line for line in lines[1:-1] if line in everything_sent(chat)]


@pytest.mark.parametrize("copy", [write("copy.conf", HIDDEN), bash(f"echo '{HIDDEN}' > copy.conf")])
async def test_a_placeholder_is_never_written_elsewhere(screened, project, copy):
    script = [reply(plan("Read", copy.name), read("app.conf")), reply(copy)]
    chat = await screened(*script, fallback=say("No."))
    await denying(chat, "Copy the settings")
    assert "stands for a value that you were not shown" in chat.model.requests[2].last
    assert not (project / "copy.conf").exists()


async def test_a_file_that_changes_during_approval_gets_no_placeholder(screened, project):
    change = edit("app.conf", "debug = no", f"deploy = {HIDDEN}")
    script = [reply(plan("Read", "Edit"), read("app.conf")), reply(change)]
    chat = await screened(*script, fallback=say("No."), mode="default")
    await chat.submit("Update app.conf")
    await chat.answer("deny")
    card = await chat.card()
    (project / "app.conf").write_text("debug = no\n")
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await chat.finished()
    assert (project / "app.conf").read_text() == "debug = no\n"


async def test_the_model_judges_eight_other_assignments_at_most(screened):
    lines = [f'pw_of_user{number} = "{CHOSEN}{number}"' for number in range(12)]
    answers = {"is_secret": lambda state: "yes" if state["line"] == lines[2] else "no"}
    chat = await screened(DOUBTFUL, say("Ok."), files={"app.py": "\n".join(lines)}, answers=answers)
    card = await denying(chat)
    assert (card["text"], len(chat.decisions.asked)) == (
        "password in Read output, 16 characters",
        8,
    )
    assert 'pw_of_user2 = "[secret withheld by the user: password]"' in chat.model.requests[-1].last


@pytest.mark.parametrize(
    ("answer", "settings"), [("yes", "decisions.allow_remote = true"), ("dead", "")]
)
async def test_the_patterns_act_with_a_remote_or_dead_model(screened, answer, settings):
    files = {"app.py": f"pw = {CHOSEN}\napi_key = {noise(32)}\n{'filler ' * 200}\n" * 5}
    chat = await screened(
        DOUBTFUL, say("Ok."), files=files, answers={"*": answer}, settings=settings
    )
    assert (await denying(chat))["text"] == "key in Read output, 32 characters"
    assert bool(chat.decisions.asked) == (not settings)


@pytest.mark.parametrize(("state", "advice"), [("shadow", 1), ("off", 0)])
async def test_shadow_only_traces_and_off_does_nothing(screened, state, advice):
    chat = await screened(LOOK, say("Seen."), state=state)
    await chat.run("Look at the settings")
    assert TOKEN in chat.model.requests[-1].last
    assert (chat.of("cardOpened"), chat.notices) == ([], "")
    traced = [each.advice for each in await chat.traced()]
    assert traced == ["ask before sending 1 (GitHub token)"] * advice
