"""Signing in to an MCP server on a terminal, in `zengine run` and in a conversation."""

import json
import re
import subprocess

import httpx2

from tests.editors.scenes import ORDERED, an_order_from
from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.mcp_site import McpSite, scripted_browser
from tests.support.model_server import ScriptedModel, call, reply, say
from tests.support.terminal import Terminal
from tests.support.watching import plan, write


def test_the_browser_ends_the_card_and_the_next_one_takes_its_answer(
    project, environment, tmp_path
):
    environment["BROWSER"] = scripted_browser(tmp_path)
    refund = reply(plan("mcp__shop", "Write"), call("mcp__shop__refund"))
    with McpSite() as site, ScriptedModel([refund, reply(write("a.txt")), say("Ok.")]) as model:
        write_user_settings(f'permissions.allow = ["mcp__shop"]\n{site.settings}')
        login = [*ZENGINE, "mcp", "login", "shop"]
        subprocess.run(login, cwd=project, env=environment, stdin=subprocess.DEVNULL, check=True)
        command = [*ZENGINE, "run", "Refund it, and write a note"]
        with Terminal(command, project, environment | model.environment()) as terminal:
            for last_choice in ("Not now", "Deny"):
                terminal.see(last_choice)
                terminal.until(lambda: terminal.screen.endswith(">"))
                terminal.press("y\n")
            terminal.see("Completed")
            assert terminal.exit_code() == 0
    assert model.requests[1].results[-1] == "Refunded" and (project / "a.txt").exists()


def test_a_conversation_shows_the_whole_address_and_takes_the_one_that_is_pasted(
    project, environment
):
    with McpSite() as site, ScriptedModel([]) as model:
        write_user_settings(site.settings)
        variables = environment | model.environment() | {"BROWSER": "true"}
        with Terminal([*ZENGINE, "/mcp login shop"], project, variables) as terminal:
            terminal.see("Paste the address")
            # The terminal's own wrapping goes on in the first column.
            page = re.search(r"http://\S+(?:\n\S+)+", terminal.text)[0].replace("\n", "")
            ending = httpx2.get(page, trust_env=False).headers["location"]
            terminal.answer("Paste the address", "p")
            terminal.see("Enter sends it")
            terminal.paste(ending)
            terminal.press("\r")
            terminal.see("shop: ready")


def test_a_conversation_says_what_a_field_takes_and_enter_keeps_its_default(project, environment):
    with McpSite(guarded=False) as site, ScriptedModel([]) as model:
        write_user_settings(an_order_from(site, model))
        variables = environment | model.environment()
        with Terminal([*ZENGINE, "/mcp reconnect shop"], project, variables) as terminal:
            terminal.see("shop: ready")
            terminal.press("Order jam\r")
            terminal.see("Jars (A whole number, 1 to 12)", "Type and press Enter")
            terminal.send("3")
            terminal.answer("size (Default: Large)", "\r")
            for field in ("Delivery day (A date", "Note (Default"):
                terminal.see(field, "Type and press Enter")
                terminal.press("\r")
            terminal.answer("(skipped)", "y")
            terminal.see("Ordered.")
    content = json.loads(model.requests[-1].results[-1])["content"]
    assert content == {**ORDERED, "note": "At the door"}
