"""The built-in commands that only tell how things stand."""

from pathlib import Path

from zengine_lsp import __version__
from zengine_lsp.config.extension_settings import HOOK_EVENTS
from zengine_lsp.engine.commands.catalog import library_of
from zengine_lsp.engine.commands.command import ChatControls, print_output
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.views.context import cost_section, section_markdown, window_section
from zengine_lsp.engine.views.mcp import mcp_report
from zengine_lsp.text.markdown import code_span
from zengine_lsp.text.wording import counted, shortened, tokens

_LONGEST_DESCRIPTION = 160


async def context(chat: ChatControls, _argument: str) -> None:
    print_output(chat.desk, section_markdown(window_section(chat.desk)))


async def cost(chat: ChatControls, _argument: str) -> None:
    print_output(chat.desk, section_markdown(cost_section(chat.desk)))


async def todos(chat: ChatControls, _argument: str) -> None:
    lines = [f"- {todo.content}: {todo.status.replace('_', ' ')}" for todo in chat.desk.state.todos]
    print_output(chat.desk, "\n".join(lines) or "There are no todos.")


async def mcp(chat: ChatControls, argument: str) -> None:
    print_output(chat.desk, await mcp_report(chat.desk, argument))


async def status(chat: ChatControls, _argument: str) -> None:
    desk = chat.desk
    desk.reload_rules()
    now, gauge = desk.recorder.status, desk.compactor.gauge()
    connection = desk.recorder.moment.connection
    servers = ", ".join(f"{each.name} ({each.phase})" for each in desk.host.mcp.states)
    rows = {
        "Version": __version__,
        "Chat": f"{now.title} ({desk.recorder.chat_id})",
        "Workspace": ", ".join(code_span(str(root)) for root in desk.workspace.roots),
        "Trusted": "yes" if desk.configuration.trusted else "no",
        "Model": f"{now.model} ({connection.description})" if connection else "none found yet",
        "Effort": now.effort or "auto",
        "Mode": now.mode_label,
        "Context": f"{tokens(gauge.tokens)} of {tokens(gauge.window)} tokens",
        "Cost": now.cost or "not known",
        "MCP servers": servers or "none",
        "Running": counted(len(desk.jobs.running), "job"),
    }
    print_output(desk, "\n".join(f"- {label}: {value}" for label, value in rows.items()))


async def agents(chat: ChatControls, _argument: str) -> None:
    lines = [
        _entry(chat.desk, f"@agent-{agent.name}", agent.description, agent.path)
        for agent in (await library_of(chat.desk.host)).agents
    ]
    print_output(chat.desk, "\n".join([*lines, "", "Add one as `.z-engine/agents/NAME.md`."]))


async def skills(chat: ChatControls, _argument: str) -> None:
    lines = [
        _entry(chat.desk, skill.name, skill.description, skill.command.path)
        for skill in (await library_of(chat.desk.host)).skills
    ]
    none = "There are no skills. Add one as `.z-engine/skills/NAME/SKILL.md`."
    print_output(chat.desk, "\n".join(lines) or none)


async def hooks(chat: ChatControls, _argument: str) -> None:
    desk = chat.desk
    desk.reload_rules()
    configuration = desk.configuration
    lines = []
    for event in HOOK_EVENTS:
        for hook in configuration.settings.hooks.of(event):
            matcher = f" on {code_span(hook.matcher)}" if hook.matcher else ""
            source = _source(desk, configuration.hook_files.get(hook))
            lines.append(f"- {event}{matcher}: {code_span(shortened(hook.written, 200))}{source}")
    lines += [
        f"- The hooks of {withheld.root.name} do not run until you send /trust."
        for withheld in configuration.withheld
        if any(key.startswith("hooks.") for key in withheld.keys)
    ]
    lines += [
        f"- Waits until you send /trust: {code_span(shortened(each.shown, 200))}"
        for each in configuration.waiting
        if each.hook is not None
    ]
    none = "No hook is set. Add one to the settings, as a `[[hooks.EVENT]]` table."
    print_output(desk, "\n".join(lines) or none)


def _entry(desk: Desk, name: str, description: str, path: Path | None) -> str:
    return f"- `{name}`: {shortened(description, _LONGEST_DESCRIPTION)}{_source(desk, path)}"


def _source(desk: Desk, path: Path | None) -> str:
    return f" ({code_span(desk.workspace.display(path))})" if path else ""
