"""Files as people save them, where the difference would otherwise go unnoticed."""

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, lay_out, plan, read
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.engine.plan.editing import read_plan_file
from zengine_lsp.workspace.workspace import Workspace

FORMS = [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("utf-16-be", "\r")]


@pytest.mark.parametrize(("codec", "ending"), [*FORMS, ("cp1252", "\r")])
async def test_instructions_and_plans_mean_the_same(start, project, codec, ending):
    texts = {
        "Agents.MD": "# Rules\nCafé style \u2014 €5.\n@more.md\n",
        "a.zplan": "// Mine\nCafé :: read a\n",
    }
    files = {name: text.replace("\n", ending).encode(codec) for name, text in texts.items()}
    chat = await start(say("Ok."), files=files | {"more.md": "Use pnpm."})
    await chat.run("Go")
    assert "# Rules\nCafé style \u2014 €5." in chat.model.requests[0].text
    assert "Use pnpm." in chat.model.requests[0].text
    _, (line,) = await read_plan_file(Workspace((project,)), project / "a.zplan", ["Read"])
    assert (line.spec.label, line.spec.tool, line.spec.target) == ("Café", "Read", "a")


async def test_an_edit_keeps_utf16_that_has_no_mark(start, project):
    files = {"a.ini": "limit = 5 €\r\n".encode("utf-16-le")}
    chat = await start(
        reply(plan("Edit"), read("a.ini"), edit("a.ini", "5", "6")), say("Ok."), files=files
    )
    await chat.run("Go")
    assert (project / "a.ini").read_bytes() == "limit = 6 €\r\n".encode("utf-16-le")


async def test_a_deny_rule_holds_with_no_break_spaces_or_loose_accents(start):
    chat = await start(
        reply(plan("Read", "Bash"), read("cl\xe9.pem")),
        reply(bash("git push origin")),
        files={"cl\xe9.pem": "secret"},
        settings='permissions.deny = ["Bash(git\\u00a0push\\u00a0*)", "Read(./cle\\u0301.pem)"]',
        fallback=say("Ok."),
    )
    await chat.run("Go")
    assert chat.calls == [("Read", "denied"), ("Bash", "denied")]


def test_a_settings_file_in_another_letter_case_is_named(project, environment):
    lay_out(project, {".z-engine/Settings.TOML": ""})
    (problem,) = load_configuration((project,), environment, False).problems
    assert "Settings.TOML" in str(problem)
    assert "Rename it to settings.toml" in str(problem)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".z-engine/settings.toml", '[model]\nmain =\xa0"a"', "a no-break space"),
        (".mcp.json", "{\n\u201cmcpServers\u201d: {}}", "a curly quote"),
    ],
)
def test_a_look_alike_that_breaks_a_file_is_named(project, environment, name, text, cause):
    lay_out(project, {name: text})
    (problem,) = load_configuration((project,), environment, False).problems
    assert (problem.line, cause in problem.message) == (2, True)
