"""Runs the client scenarios of the official MCP conformance suite against our MCP client.

Install `@modelcontextprotocol/conformance` with npm, on Node 22 or later, and run
`python -m tests.bench.mcp_conformance PATH/node_modules/.bin/conformance`.
The suite starts a server for each scenario, and then this module with that server's address.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import anyio

from tests.support.environment import clean_environment
from tests.support.mcp_site import scripted_browser
from zengine_lsp.config.extension_settings import McpServer
from zengine_lsp.config.folders import find_folders
from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.launch import Inherited
from zengine_lsp.extensions.mcp.offers import McpError
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.protocol.commands import ResolveCard


async def agree(card):
    """A user who signs in and sends each form as it is, and leaves the rest to the browser."""
    if card.actions[0].style != "primary":
        return None
    return ResolveCard(chat_id="", card_id=card.id, action=card.actions[0].id)


async def use_server(url):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: given[key] for key in ("client_id", "client_secret") if key in given}
    asker = Asker(agree, print)

    async def inherit():
        return Inherited(os.environ, {})

    async with anyio.create_task_group() as tasks:
        servers = McpServers(tasks, TokenStore(find_folders(os.environ)))

        async def connect():
            servers.configure({"it": McpServer(url=url, oauth=oauth)}, (Path.home(),), inherit)
            return await servers.settled("it")

        state = await connect()
        # As a user would, it takes the issuer of a registered app from the message.
        if named := re.search(r"The server names (\S+)\.", state.problem or ""):
            oauth["issuer"] = named[1]
            state = await connect()
        with suppress(McpError):
            if state.phase == "signedOut":
                await servers.sign_in("it", asker)
            for tool in servers.tools.values():
                values = dict.fromkeys(tool.schema.get("required", ()), 2)
                await servers.call(tool, values, print, asker)
        servers.close()


def run_suite(suite):
    listing = subprocess.check_output([suite, "list", "--client"], text=True)
    scenarios, passed = re.findall(r"^  - (\S+)", listing, re.MULTILINE), 0
    for scenario in scenarios:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            environment = {**clean_environment(home), "BROWSER": scripted_browser(home)}
            client = f"{sys.executable} -m {__spec__.name}"
            command = [suite, "client", "--command", client, "--scenario", scenario]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
        passed += done.returncode == 0
        counts = re.findall(r"Passed: .*", done.stdout + done.stderr)
        print("FAIL" if done.returncode else "ok  ", scenario, *counts, flush=True)
    print(f"{passed} of {len(scenarios)} scenarios pass.")


if __name__ == "__main__":
    if "MCP_CONFORMANCE_SCENARIO" in os.environ:
        anyio.run(use_server, sys.argv[-1])
    else:
        run_suite(sys.argv[1])
