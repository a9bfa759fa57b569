"""What fills a chat's window, and what the chat has cost."""

from zengine_lsp.context.sizes import content_size
from zengine_lsp.engine.calls.toolset import fixed_sizes
from zengine_lsp.engine.prompt.briefing import MAP
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.views.decisions import decisions_sections
from zengine_lsp.protocol.messages import UserMessage
from zengine_lsp.protocol.queries import Row, Section, View
from zengine_lsp.text.wording import money, tokens

_PROGRESS_MS = 1000


def context_view(agent: Agent) -> View:
    chat = agent.chat
    return View(
        sections=(window_section(agent), cost_section(chat), *decisions_sections(chat)),
        refresh_ms=_PROGRESS_MS if chat.project.services.decisions.is_loading else None,
    )


def window_section(agent: Agent) -> Section:
    gauge, state = agent.compactor.gauge(), agent.state
    told = state.briefings
    files = {path: told[key] for key, path in state.instruction_files.items()}
    messages = [each for each in state.history.messages() if isinstance(each, UserMessage)]
    results = sum(content_size(result.content) for each in messages for result in each.results)
    sizes = fixed_sizes(agent) | {
        "Instructions": sum(map(len, files.values())),
        "Repository map": len(told.get(MAP, "")),
    }
    sizes |= {"Messages": gauge.size - sum(sizes.values()) - results, "Tool results": results}
    names = ", ".join(map(str, files))
    rows = tuple(
        Row(
            id=layer,
            label=layer,
            value=tokens(size * gauge.tokens // gauge.size),
            share=min(size / gauge.size * gauge.share, 1),
            detail=names if layer == "Instructions" and names else None,
        )
        for layer, size in sizes.items()
    )
    assumed = "" if agent.recorder.status.context_window else " The window's size is assumed."
    text = f"{tokens(gauge.tokens)} of {tokens(gauge.window)} tokens. The split is estimated."
    return Section(title="Context", text=text + assumed, rows=rows)


def cost_section(chat: ChatContext) -> Section:
    usage, cap = chat.state.usage, chat.settings.model.max_chat_cost_usd
    spent = {
        "Input": tokens(usage.input_tokens + usage.cache_write_tokens),
        "Input from the cache": tokens(usage.cache_read_tokens),
        "Output": tokens(usage.output_tokens),
        "Cost": money(usage.cost_usd) if usage.cost_usd is not None else "not known",
    }
    spent |= {"Spending cap": money(cap)} if cap else {}
    rows = tuple(Row(id=label, label=label, value=value) for label, value in spent.items())
    return Section(title="This chat", rows=rows)


def section_markdown(section: Section) -> str:
    rows = "\n".join(f"- {row.label}: {row.value}" for row in section.rows)
    return "\n\n".join(filter(None, [f"**{section.title}**", section.text, rows]))
