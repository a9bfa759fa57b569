"""Text from a model, a tool or a file cannot act on the terminal or editor that shows it."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.environment import REPOSITORY, ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import ScriptedModel, call, http_error, reply, say
from tests.support.watching import bash, lay_out, plan, write
from tests.support.web_site import Page, WebSite
from zengine_lsp.server.plain.page import chat_page
from zengine_lsp.text.display import safe_markdown

ESCAPES = "\x1b]0;title\x07\x1b[8;9m\x9b2J\u202e&#27;]52;c;eA==&#7;"
ACTING = re.compile("\x1b\\]|\x1b\\[8;9m|[\x07\x9b\u202e]")
LINK = "[fix](command:workbench.action.quit)"


def tainted(source):
    return f"{source}{ESCAPES}"


def settings_with_every_source():
    def printing(source):
        return json.dumps(f"printf %s '{tainted(source)}' >&2; exit 1")

    odd = json.dumps([str(REPOSITORY / "tests/extensions/mcp/odd_server.py")])
    return f"""
        web.allow_private = true
        hooks.PostToolUse = [{{ matcher = "Write", command = {printing("HOOK")} }}]
        verification.checks = [{{ id = "unit", kind = "test", command = {printing("CHECK")} }}]
        mcp.servers.odd = {{ command = {json.dumps(sys.executable)}, args = {odd} }}
    """


def turn_with_every_source(site):
    site.pages["/"] = Page(f"<title>{tainted('WEB')}</title>")
    steps = f"{tainted('LABEL')} :: Write", "Bash", "WebFetch", "mcp__odd__echo", "Verify", "Agent"
    calls = (
        write(tainted("NAME"), tainted("DIFF")),
        bash(f"printf %s '{tainted('COMMAND')}'"),
        call("WebFetch", url=f"{site.url}/#{tainted('WEB')}"),
        call("mcp__odd__echo", words=tainted("MCP")),
        call("Verify", action="run", id="unit"),
        call("Agent", subagent_type="explore", prompt="Look", description=tainted("AGENT")),
        call(tainted("TOOL")),
    )
    return (
        reply(plan(*steps), *calls, text=tainted("ANSWER")),
        say(tainted("REPORT")),
        http_error(401, {"error": {"message": tainted("PROVIDER")}}),
    )


@pytest.mark.parametrize("open_ends", [os.pipe, pty.openpty])
def test_no_source_of_text_reaches_a_terminal_with_its_escapes(project, environment, open_ends):
    write_user_settings(settings_with_every_source())
    ours, theirs = open_ends()
    with WebSite() as site, ScriptedModel(turn_with_every_source(site)) as model:
        variables = environment | model.environment() | {"TERM": "xterm", "COLUMNS": "200"}
        streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
        command, printed = [*ZENGINE, "run", "Go", "--mode", "bypass"], b""
        with subprocess.Popen(command, cwd=project, env=variables, **streams):
            os.close(theirs)
            with suppress(OSError):
                while chunk := os.read(ours, 65536):
                    printed += chunk
    os.close(ours)
    screen = printed.decode()
    sources = [
        "LABEL",
        "NAME",
        "DIFF",
        "HOOK",
        "COMMAND",
        "WEB",
        "MCP",
        "CHECK",
        "AGENT",
        "TOOL",
        "ANSWER",
        "PROVIDER",
    ]
    assert [source for source in sources if source not in screen] == []
    assert [screen[found.start() - 30 : found.end()] for found in ACTING.finditer(screen)] == []


def test_the_names_of_a_projects_files_are_printed_without_escapes(project, environment):
    lay_out(project, {f"cart{ESCAPES}.py": "cart = 1", f".claude/commands/{ESCAPES}.md": ""})
    for arguments in (["locate", "cart"], ["doctor"], ["run", "Go", "--plan", ESCAPES]):
        done = subprocess.run([*ZENGINE, *arguments], cwd=project, capture_output=True, text=True)
        assert "title" in done.stdout + done.stderr
        assert not ACTING.search(done.stdout + done.stderr)


def test_no_command_link_reaches_a_hover_an_error_or_an_export(launch, project):
    client = launch(say(LINK))
    client.open()
    client.run("Go")
    document = {"uri": (project / "my.zplan").as_uri()}
    opened = document | {"languageId": "zplan", "version": 1, "text": f"#1 Go :: Read {LINK}\n"}
    client.send({"method": "textDocument/didOpen", "params": {"textDocument": opened}})
    place = {"textDocument": document, "position": {"line": 0, "character": 4}}
    for answer in (
        client.request("textDocument/hover", place),
        client.request("zengine/chat/export", client.chat),
        client.request("zengine/chat/open", {"chatId": LINK}),
    ):
        assert "[fix] (command:" in str(answer)
        assert LINK not in str(answer)


async def test_the_page_of_an_editor_with_no_plugin_has_no_command_link(start):
    chat = await start(say(f"{LINK} or [docs](https://example.com)"))
    await chat.run("Go")
    page = chat_page(chat.context.recorder.snapshot())
    assert "[fix] (command:workbench.action.quit) or [docs](https://example.com)" in page


@pytest.mark.parametrize(
    "link",
    [
        "[a]( <COMMAND:x>)",
        "[a](comm&#97;nd:x)",
        "[a](command&colon;x)",
        "[a](command\\:x)",
        "[a]: command:x",
        "[a](vscode://some.extension/run)",
        "<command:x>",
        "<a href='command:x'>",
    ],
)
def test_each_spelling_of_a_link_that_acts_is_broken(link):
    assert re.search(r'\] [(:]|< |href="" ', safe_markdown(link))


def test_code_and_plain_links_are_kept():
    text = "handlers[name](command) [b](src/a.py#L3) x[0]: int = 1 <b> command: ls"
    assert safe_markdown(text) == text
