"""The web tools in a chat, against the tests' own site."""

import json

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import plan
from tests.support.web_site import Page, WebSite


@pytest.fixture
def site():
    with WebSite() as site:
        site.pages["/"] = Page("<h1>Guide</h1>")
        site.pages["/search"] = Page(json.dumps({"results": [{"url": "https://a.test"}]}))
        yield site


async def test_plan_mode_may_fetch_and_a_domain_asks_once(start, site):
    fetches = [reply(call("WebFetch", url=f"{site.url}/?page={page}")) for page in (1, 2)]
    chat = await start(*fetches, say("Ok."), mode="plan", settings="web.allow_private = true")
    await chat.submit("Read the guide")
    card = await chat.answer("allowChat")
    await chat.finished()
    assert "WebFetch(domain:127.0.0.1)" in json.dumps(card["actions"])
    assert chat.calls == [("WebFetch", "ok")] * 2
    assert chat.model.requests[-1].results == ["# Guide"]


async def test_bypass_mode_does_not_lift_the_address_guard(start, site):
    chat = await start(reply(plan("WebFetch"), call("WebFetch", url=site.url)), *[say("No.")] * 2)
    await chat.run("Read the guide")
    assert "is a loopback address" in chat.model.requests[1].results[-1]
    assert site.visits == []


async def test_search_works_once_it_is_set_up(start, site):
    settings = f'[web]\nsearch = "searxng"\nsearch_url = "{site.url}"'
    script = [reply(plan("WebSearch"), call("WebSearch", query="a")), say("Ok.")]
    chat = await start(*script, settings=settings)
    await chat.run("Look it up")
    assert "WebSearch" in chat.model.requests[0].tool_names
    assert chat.model.requests[1].results[-1] == "https://a.test"


@pytest.mark.parametrize(("settings", "warnings"), [("", 0), ('web.search = "brave"', 1)])
async def test_search_is_not_offered_without_a_service_or_its_key(start, settings, warnings):
    chat = await start(say("Ok."), settings=settings)
    await chat.run("Hello")
    assert "WebSearch" not in chat.model.requests[0].tool_names
    assert chat.notices.count("BRAVE_API_KEY") == warnings
