"""Servers that misbehave, die or cannot start."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest

from tests.support.watching import PATIENCE, until
from zengine_lsp.config.extension_settings import McpServer
from zengine_lsp.config.folders import find_folders
from zengine_lsp.extensions.mcp.launch import Inherited
from zengine_lsp.extensions.mcp.names import server_prefixes
from zengine_lsp.extensions.mcp.offers import McpError, PromptArgument, RemotePrompt
from zengine_lsp.extensions.mcp.prompt_arguments import prompt_arguments
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.extensions.mcp.token_store import TokenStore

ODD = {"command": sys.executable, "args": (str(Path(__file__).with_name("odd_server.py")),)}


@pytest.fixture
async def serve(project, environment):
    opened, over = asyncio.Future(), asyncio.Event()

    async def run():
        async with anyio.create_task_group() as tasks:
            servers = McpServers(tasks, TokenStore(find_folders(environment)))
            opened.set_result(servers)
            await over.wait()
            servers.close()

    async def inherit():
        return Inherited(environment, {**environment, "WHO": "world"})

    async def configure(**settings):
        tables = {name: McpServer(**table) for name, table in settings.items()}
        servers.configure(tables, (project,), inherit)
        await servers.ready(PATIENCE)
        return servers

    task = asyncio.create_task(run())
    servers = await opened
    yield configure
    over.set()
    await task


async def call(servers, name, **values):
    answer = await servers.call(servers.tools[name], values, lambda text: None)
    return answer.parts[0]


async def processes_of(servers):
    return [psutil.Process(int(word)) for word in (await call(servers, "mcp__odd__ids")).split()]


async def test_names_fit_every_provider_and_map_back(serve):
    servers = await serve(**{"my odd__server.v2": ODD})
    assert all(re.fullmatch(r"mcp__my_odd_server_v2__[\w-]{1,41}", name) for name in servers.tools)
    for own in ("files/read.all", "files.read/all", "long" * 30):
        (name,) = (name for name, tool in servers.tools.items() if tool.own_name == own)
        assert json.loads(await call(servers, name))["tool"] == own


def test_no_two_servers_share_a_prefix():
    prefixes = server_prefixes(["a.b", "a_b", "a__b", "", "x" * 99]).values()
    assert len(set(prefixes)) == 5
    assert all(prefix.count("__") == 1 for prefix in prefixes)


async def test_a_bad_tool_or_a_bad_answer_costs_only_itself(serve):
    servers = await serve(odd=ODD)
    assert len(servers.tools) == 11
    assert servers.state("odd").offers.skipped == (
        "The tool broken is left out, as its input schema is not that of an object.",
        "A tool is left out, as it has no name.",
    )
    with pytest.raises(McpError, match="not valid MCP"):
        await call(servers, "mcp__odd__nonsense")
    assert "echo" in await call(servers, "mcp__odd__echo")


async def test_a_server_whose_message_never_ends_is_stopped(serve):
    servers = await serve(odd=ODD)
    with pytest.raises(McpError, match="a message of over 64 MiB"):
        await call(servers, "mcp__odd__flood", endless=True)


async def test_each_server_that_cannot_start_says_why_and_the_rest_work(serve):
    servers = await serve(
        odd={**ODD, "env": {"GREETING": "${HELLO:-hello} ${WHO}"}},
        missing={"command": "no-such-program"},
        dying={"command": "sh", "args": ("-c", "echo Set API_TOKEN >&2; exit 3")},
        unset={**ODD, "env": {"TOKEN": "${TOKEN}"}},
        scheme={"url": "ws://localhost"},
        off={**ODD, "enabled": False},
    )
    problems = {state.name: state.problem for state in servers.states}
    assert "no-such-program was not found" in problems["missing"]
    assert problems["dying"] == "It exited with code 3. Its last output: Set API_TOKEN"
    assert "needs the variable TOKEN" in problems["unset"]
    assert "must start with http" in problems["scheme"]
    assert servers.state("off").phase == "disabled"
    assert servers.state("odd").offers.instructions == "hello world unset"


async def test_a_program_cannot_repeat_the_token_that_its_settings_give_it(serve):
    token, path = "k3Jx9Qm2Lp7Zt5Vw", "/etc/shop/token.json"
    dying = {"command": "sh", "args": ("-c", "echo Bad $SHOP_API_KEY in $TOKEN_FILE >&2; exit 3")}
    servers = await serve(
        odd={**ODD, "env": {"GREETING": token, "SHOP_TOKEN": token}},
        dying={**dying, "env": {"SHOP_API_KEY": token, "TOKEN_FILE": path}},
    )
    assert servers.state("odd").offers.instructions.startswith("[token withheld]")
    assert servers.state("dying").problem.endswith(f"Bad [token withheld] in {path}")


async def test_a_server_that_dies_in_a_call_is_started_again_by_the_next(serve):
    servers = await serve(odd=ODD)
    with pytest.raises(McpError, match=r"stopped during the call.*The database is locked"):
        await call(servers, "mcp__odd__crash")
    assert servers.state("odd").phase == "failed"
    assert "echo" in await call(servers, "mcp__odd__echo")


async def test_a_call_that_runs_out_of_time_is_cancelled_at_the_server(serve, project):
    servers = await serve(odd={**ODD, "timeout_secs": 0.3})
    with pytest.raises(McpError, match=r"did not answer in 0.3 s.*timeout_secs"):
        await call(servers, "mcp__odd__hang")
    await until((project / "cancelled").exists)


async def test_claude_codes_variable_sets_the_limit_where_the_settings_do_not(serve, environment):
    environment["MCP_TOOL_TIMEOUT"] = "300"
    with pytest.raises(McpError, match=r"did not answer in 0.3 s"):
        await call(await serve(odd=ODD), "mcp__odd__hang")


async def test_a_tool_that_a_server_adds_later_is_found(serve):
    servers = await serve(odd=ODD)
    await call(servers, "mcp__odd__grow")
    await until(lambda: "mcp__odd__grown" in servers.tools)


async def test_only_a_server_whose_settings_changed_is_started_again(serve):
    servers = await serve(odd=ODD)
    first = await processes_of(servers)
    await serve(odd=ODD, other={"command": "no-such-program"})
    assert all(process.is_running() for process in first)
    await serve(odd={**ODD, "env": {"GREETING": "new"}})
    assert not any(process.is_running() for process in first)
    second = await processes_of(servers)
    await serve()
    await until(lambda: not any(process.is_running() for process in second))


def test_a_stubborn_server_and_its_children_die_with_a_killed_z_engine(project):
    program = f"""
import anyio, os, pathlib
from zengine_lsp.config.extension_settings import McpServer
from zengine_lsp.config.folders import find_folders
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.extensions.mcp.launch import Inherited
async def inherit():
    return Inherited(os.environ, {{}})
async def main():
    async with anyio.create_task_group() as tasks:
        servers = McpServers(tasks, TokenStore(find_folders(os.environ)))
        settings = {{"odd": McpServer(**{ODD!r})}}
        servers.configure(settings, (pathlib.Path.cwd(),), inherit)
        await servers.settled("odd")
        answer = await servers.call(servers.tools["mcp__odd__ids"], {{}}, print)
        print(answer.parts[0], flush=True)
anyio.run(main)
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as engine:
        processes = [psutil.Process(int(word)) for word in engine.stdout.readline().split()]
        engine.kill()
    assert len(processes) == 2
    assert psutil.wait_procs(processes, timeout=PATIENCE)[1] == []


WEATHER = RemotePrompt(
    "mcp__a__weather", "a", "", "", (PromptArgument("city", True), PromptArgument("when", False))
)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Oslo", {"city": "Oslo"}),
        ('"New York" next week', {"city": "New York", "when": "next week"}),
        ("when=now St John's", {"city": "St John's", "when": "now"}),
    ],
)
def test_a_prompts_arguments_go_by_position_or_by_name(text, values):
    assert prompt_arguments(WEATHER, text) == values


def test_a_missing_argument_of_a_prompt_is_named():
    with pytest.raises(McpError, match=r"needs city. Write /mcp__a__weather <city> \[when\]"):
        prompt_arguments(WEATHER, "when=now")
