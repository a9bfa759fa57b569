"""The plan, questions, proposals, rewinds and proofs, with forms and without them."""

import json
import re
from pathlib import Path

import httpx2
import pytest
from mcp_types import ElicitRequestFormParams

from tests.support.acp_client import FILES, FORMS
from tests.support.mcp_site import McpSite
from tests.support.model_server import call, reply, say
from tests.support.sample import REQUEST, copy_sample, fix_script, sample_passes
from tests.support.watching import lay_out, plan, until, write

QUESTIONS = [
    {"question": "Which colours?", "options": ["Red", "Green", "Blue"], "multiSelect": True},
    {"question": "How many coats?", "options": ["4", "2", "1"]},
    {"question": "Which room?", "options": ["Hall", "Attic"]},
]
ASKING = reply(plan("AskUserQuestion"), call("AskUserQuestion", questions=QUESTIONS))


def told(model):
    return json.dumps(model.requests[-1].body["messages"][-2:])


def document_in(text):
    return Path(re.search(r"`(/[^`]+\.(?:zplan|md))`", text)[1])


async def test_the_plan_can_be_edited_and_vetoed_between_prompts(connect, model, project):
    async with connect(FILES) as client:
        await client.open()
        model.add(
            reply(plan("A :: Write a", "B :: Write b", "C :: Write c"), write("a")),
            reply(write("b"), write("c")),
            say("Done."),
        )
        turn = client.prompt("Write the three")
        assert "editPlan" in [each["optionId"] for each in (await client.asked())["options"]]
        client.choose("editPlan")
        assert await turn == {"stopReason": "end_turn"}
        assert "2. B (`Write b`): pending" in client.text() and not (project / "a").exists()

        document = document_in(await client.say("/plan remove 2"))
        assert [it["content"] for it in client.updates("plan")[-1]["entries"]] == ["A (a)", "C (c)"]
        written = document.read_text()
        document.write_text(f"{written}[?] Broken\n")
        assert "The plan has errors" in await client.say("/plan resume")
        document.write_text(written.partition("#3")[0])
        turn = client.prompt("/plan resume")
        assert (await client.asked())["toolCall"]["title"] == "Write a"
        client.choose("allow")
        await turn
        assert [path.name for path in project.iterdir()] == ["a"]

        await client.say("/plan review on")
        model.add(reply(plan("Write d"), write("d")))
        assert "The turn is paused" in await client.say("Write d")
        assert await client.prompt("/stop") == {"stopReason": "cancelled"}
        await client.say("/plan review off")
        assert document_in(await client.say("/draft")).name == "draft.zplan"
        await client.say("/draft clear")

        await client.say("/mode plan")
        model.add(reply(call("ExitPlanMode", plan="Paint it red.")), say("Painted."))
        turn = client.prompt("Propose something")
        proposal, how = (
            it["content"]["text"] for it in (await client.asked())["toolCall"]["content"]
        )
        assert proposal == "Paint it red." and proposal in client.text()
        document_in(how).write_text("Paint it blue.")
        client.choose("approveAcceptEdits")
        await turn
        assert "Paint it blue." in told(model)
        assert client.updates("current_mode_update")[-1]["currentModeId"] == "acceptEdits"
        assert {each["status"] for each in client.calls()} == {"completed"}


async def test_without_forms_questions_and_rewinds_are_answered_by_typing(connect, model, project):
    copy_sample(project)
    async with connect() as client:
        await client.open("bypass")
        assert "Nothing is waiting" in await client.say("/answer 1")
        model.add(*fix_script())
        assert "Verified" in await client.say(REQUEST)
        assert "```diff" in await client.say("/changes")
        assert "Proven" in await client.say("/prove")

        assert "\n1. /prove\n2. A test is failing" in await client.say("/rewind")
        assert "1. Files and chat" in await client.say("/answer 2")
        assert "Nothing was chosen" in await client.say("/answer 9")
        assert sample_passes(project)
        assert REQUEST in await client.say("/answer 1")
        assert not sample_passes(project)
        assert "```diff" not in await client.say("/rewind undo")
        assert sample_passes(project) and client.calls() == []

        model.add(ASKING, say("Painted."))
        assert "Which colours?\n\n1. Red\n2. Green" in await client.say("Ask me how to paint it")
        assert "How many coats?" in await client.say("1, 3")
        assert "takes one answer" in await client.say("/answer 1 3")
        assert "Which room?" in await client.say("1")
        assert "Painted." in await client.say("The cellar")
        assert re.findall(r"Answer: ([\w ,]+)", told(model)) == ["Red, Blue", "1", "The cellar"]


@pytest.fixture
def site():
    with McpSite(guarded=False) as running:
        form = {"type": "object", "properties": {"count": {"type": "integer"}}}
        running.question = ElicitRequestFormParams(message="How many?", requested_schema=form)
        yield running


async def test_with_forms_only_an_accepted_form_chooses(connect, model, project, site):
    lay_out(project, {".z-engine/settings.toml": 'permissions.allow = ["Write(a)"]'})
    async with connect(FORMS) as client:
        shop = {"type": "http", "name": "shop", "url": site.url, "headers": []}
        await client.open(mcpServers=[shop])
        model.add(reply(plan("Write a"), write("a")), say("Written."))
        turn = client.prompt("Write a")
        form = await client.asked()
        assert "permissions.allow" in form["message"]
        [trust, *_] = form["requestedSchema"]["properties"]["action"]["oneOf"]
        client.answer(action="accept", content={"action": trust["const"]})
        await turn

        for answer in (
            {"action": "decline", "content": {"action": "both"}},
            {"action": "cancel"},
            {"action": "accept"},
            {"action": "accept", "content": {"action": "both"}},
        ):
            assert (project / "a").exists()
            turn = client.prompt("/rewind")
            assert "Files to restore: a" in (await client.asked())["message"]
            client.answer(**answer)
            await turn
        assert not (project / "a").exists()

        model.add(ASKING, say("Painted."))
        turn = client.prompt("Ask me how to paint it")
        assert "default" not in json.dumps(await client.asked())
        client.answer(
            action="accept", content={"choice1": ["Red", "Blue"], "choice2": "2", "words3": "Shed"}
        )
        await turn
        assert re.findall(r"Answer: ([\w ,]+)", told(model)) == ["Red, Blue", "2", "Shed"]

        model.add(reply(plan("mcp__shop"), call("mcp__shop__ask", why="jam")), say("Ordered."))
        turn = client.prompt("Order from the shop")
        assert "jam" in json.dumps((await client.asked())["toolCall"]) and "jam" in client.text()
        client.choose("allow")
        assert "How many?" in (await client.asked())["message"]
        client.answer(action="accept", content={"words1": "3"})
        await turn
        assert json.loads(model.requests[-1].results[-1])["content"] == {"count": 3}

        model.add(ASKING)
        turn = client.prompt("Ask me again")
        await client.asked()
        client.send(id=client.question["id"], error={"code": -32603, "message": "No form today"})
        await turn
        assert "1. Red" in client.text()


async def test_without_forms_a_sign_in_takes_the_address_that_is_typed(connect, environment, site):
    environment["BROWSER"], site.guarded = "true", True
    async with connect() as client:
        shop = {"type": "http", "name": "shop", "url": site.url, "headers": []}
        await client.open(mcpServers=[shop])
        await client.say("/mcp login shop")
        await until(lambda: "2. Paste the address" in client.text())
        async with httpx2.AsyncClient(trust_env=False) as elsewhere:
            page = await elsewhere.get(re.search(r"http://\S+", client.text())[0])
        await client.say("/answer 2")
        await until(lambda: "Type a reply" in client.text())
        await client.say(page.headers["location"])
        await until(lambda: site.issued)
