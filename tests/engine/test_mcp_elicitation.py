"""An MCP server asks the user, on a card."""

import json

import mcp_types as types
import pytest

from tests.engine.test_mcp import ODD
from tests.support.mcp_site import McpSite, scripted_browser
from tests.support.model_server import call, reply, say
from tests.support.watching import PATIENCE, plan, until

FORM = {
    "type": "object",
    "required": ["count", "size"],
    "properties": {
        "count": {"type": "integer", "title": "Jars", "minimum": 1},
        "size": {"type": "string", "oneOf": [{"const": "l", "title": "Large"}]},
        "gift": {"type": "boolean", "default": False},
        "note": {"type": "string"},
    },
}


@pytest.fixture
def site(environment, tmp_path, monkeypatch, request):
    monkeypatch.setenv("BROWSER", scripted_browser(tmp_path))
    with McpSite(guarded=False, **getattr(request, "param", {})) as running:
        running.question = types.ElicitRequestFormParams(message="How many?", requested_schema=FORM)
        yield running


@pytest.fixture
def calling(start, site):
    async def begin(tool="mcp__shop__ask", settings=site.settings, **options):
        chat = await start(
            reply(plan(tool), call(tool)), settings=settings, fallback=say("Ok."), **options
        )
        await chat.window.project.mcp.ready(PATIENCE)
        await chat.submit("Go")
        return chat

    return begin


async def heard(chat):
    await chat.finished()
    return chat.model.requests[-1].results[-1]


async def test_a_form_is_a_card_even_in_bypass_and_a_wrong_field_is_asked_again(calling):
    chat = await calling()
    first = await chat.answer("answer", answers=[["0"], ["Large"], [], []])
    second = await chat.answer("answer", answers=[["3"]])
    assert (first["title"], first["text"]) == ("The MCP server shop asks", "How many?")
    jars, size, gift, note = first["questions"]
    assert (jars["placeholder"], jars["optional"]) == ("A whole number, at least 1", False)
    assert (size["optionsOnly"], gift["default"], note["optional"]) == (True, ["No"], True)
    assert "Jars must be at least 1." in second["text"] and len(second["questions"]) == 1
    content = {"count": 3, "size": "l", "gift": False}
    assert json.loads(await heard(chat)) == {"action": "accept", "content": content}


@pytest.mark.parametrize(("action", "answers"), [("dismiss", None), ("answer", [["3"], ["l"]])])
async def test_a_form_that_is_declined_or_broken_off_sends_nothing(calling, action, answers):
    chat = await calling()
    await chat.answer(action, answers=answers)
    assert json.loads(await heard(chat)) == {"action": "decline", "content": None}


async def test_with_nobody_there_nothing_is_accepted(calling, site):
    site.question.requested_schema = {"type": "object", "properties": {}}
    chat = await calling(attended=False)
    assert json.loads(await heard(chat))["action"] == "cancel"
    assert "got no answer to: How many?" in chat.notices


async def test_a_page_is_opened_only_once_the_user_has_seen_its_address(calling, site):
    chat = await calling("mcp__shop__pay")
    card = await chat.card()
    assert card["title"].endswith("a page on 127.0.0.1") and "/visited" not in site.paths
    assert card["preview"]["text"] == f"{site.origin}/visited"
    await chat.send("card/resolve", cardId=card["id"], action="answer")
    await until(lambda: "/visited" in site.paths)
    await chat.answer("answer")
    assert await heard(chat) == "Paid"


@pytest.mark.parametrize("url", ["file:///notes.txt", "http://a.test\\@b.test/", "--help"])
async def test_what_is_no_web_page_is_declined(calling, site, url):
    site.question = types.ElicitRequestURLParams(message="Look.", url=url)
    chat = await calling()
    assert json.loads(await heard(chat))["action"] == "decline" and chat.of("cardOpened") == []


async def test_an_older_server_asks_too_and_its_card_ends_with_the_turn(calling):
    chat = await calling("mcp__odd__ask", f"{ODD}env = {{ WITH_ASK = '1' }}")
    await chat.answer("answer", text="Ada")
    assert json.loads(await heard(chat)) == {"action": "accept", "content": {"name": "Ada"}}
    chat.model.add(reply(plan("mcp__odd"), call("mcp__odd__ask")))
    await chat.submit("Again")
    await chat.card()
    await chat.send("chat/cancel")
    await until(lambda: chat.snapshot()["cards"] == [])


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_question_that_may_be_another_chats_is_put_to_neither(
    calling, project, is_cancelled
):
    first = await calling("mcp__odd__hang", f"{ODD}env = {{ WITH_ASK = '1' }}")
    await until((project / "hanging").exists)
    if is_cancelled:
        await first.send("chat/cancel")
        await until((project / "cancelled").exists)
    second = await first.window.open()
    first.model.add(reply(plan("mcp__odd"), call("mcp__odd__ask")))
    await second.send("chat/setMode", mode="bypass")
    await second.submit("Ask")
    await second.finished()
    answer, note = first.model.requests[-1].results[-1].splitlines()
    assert json.loads(answer)["action"] == "cancel" and "make it once more" in note
    assert first.of("cardOpened") == second.of("cardOpened") == []
    assert "meant for another chat" in second.notices
    assert ("meant for another chat" in first.notices) != is_cancelled
    assert "Who?" not in first.notices + second.notices

    first.model.add(reply(plan("mcp__odd"), call("mcp__odd__ask")))
    await second.submit("Again")
    if is_cancelled:
        await second.answer("answer", text="Ada")
    await second.finished()
    # The server is started afresh only if that breaks no call.
    assert ("Ada" in first.model.requests[-1].results[-1]) == is_cancelled
    assert "stopped during the call" not in json.dumps(first.events)


@pytest.mark.parametrize("site", [{"is_older": True}], indirect=True)
async def test_over_http_an_older_servers_question_goes_to_the_chat_whose_call_carries_it(calling):
    first = await calling("mcp__shop__ask_directly")
    await first.card()
    second = await first.window.open()
    first.model.add(reply(plan("mcp__shop"), call("mcp__shop__ask_directly")))
    await second.send("chat/setMode", mode="bypass")
    await second.submit("Ask")
    await second.answer("dismiss")
    await second.finished()
    assert json.loads(first.model.requests[-1].results[-1])["action"] == "decline"
    assert len(first.of("cardOpened")) == len(first.snapshot()["cards"]) == 1


async def test_a_chat_is_still_asked_after_cancelling_a_call_of_its_own(calling, project):
    chat = await calling("mcp__odd__hang", f"{ODD}env = {{ WITH_ASK = '1' }}")
    await until((project / "hanging").exists)
    await chat.send("chat/cancel")
    await chat.finished()
    await until((project / "cancelled").exists)
    chat.model.add(reply(plan("mcp__odd"), call("mcp__odd__ask")))
    await chat.submit("Ask")
    await chat.answer("answer", text="Ada")
    assert json.loads(await heard(chat))["action"] == "accept"
