"""What the editor shows of a plan document: diagnostics, hover, completion and colours."""

import re

from lsprotocol import types

from zengine_lsp.engine import Chat, item_markdown
from zengine_lsp.planning.document import PlanLine, parse
from zengine_lsp.planning.plan import ANSWER, Plan, effect_of, mention
from zengine_lsp.planning.revising import match_lines, revise
from zengine_lsp.planning.spelling import is_known, tool_named
from zengine_lsp.planning.vetoes import revoked, veto_for
from zengine_lsp.protocol.items import ToolItem
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, TOOL_NAMES
from zengine_lsp.server.documents import OpenDocument
from zengine_lsp.server.session import Session
from zengine_lsp.system.paths import real_path
from zengine_lsp.text.display import safe_markdown
from zengine_lsp.text.lines import editor_lines
from zengine_lsp.text.markdown import code_span

_TOKEN_TYPES = {
    "id": "number",
    "box": "keyword",
    "separator": "operator",
    "tool": "function",
    "target": "string",
    "comment": "comment",
}
LEGEND = types.SemanticTokensLegend(token_types=list(_TOKEN_TYPES.values()), token_modifiers=[])
_STEP_TOOLS = sorted(TOOL_NAMES - {"Plan"} | {ANSWER}, key=str.lower)
_MOST_HOVER_CALLS = 8


class PlanReading:
    """One document, read at one moment."""

    def __init__(self, session: Session, document: OpenDocument) -> None:
        self.document = document
        self.texts = editor_lines(document.text)
        self.chat = next((chat for chat in session.engine.chats if _uses(chat, document)), None)
        self._lookups = session.engine.plan_environment(self.chat)
        self.parsed = parse(document.text, self._lookups.tools)
        self._session = session
        self._positions = session.documents.positions

    @property
    def plan(self) -> Plan | None:
        """The plan of the turn that waits on this document."""
        return self.chat.paused_plan if self.chat else None

    def line_at(self, number: int) -> PlanLine | None:
        return next((line for line in self.parsed.lines if line.number == number), None)

    def whole_line(self, number: int) -> types.Range:
        text = self.texts[number]
        return self._positions.span(number, text, 0, len(text))

    def diagnostics(self) -> list[types.Diagnostic]:
        found = [
            _diagnostic(self.whole_line(error.number), error.message, is_error=True)
            for error in self.parsed.errors
        ]
        for line in self.parsed.lines:
            if not is_known(line.spec.tool, self._lookups.tools):
                message = (
                    f"There is no tool named {line.spec.tool}, so this step will fail. "
                    f"The tools are {', '.join(_STEP_TOOLS)}."
                )
                found.append(_diagnostic(self._part(line, "tool"), message))
        # A line with an error would look like a removal.
        if self.plan is not None and not self.parsed.errors:
            found += self._revocations(self.plan)
        return found

    def hover(self, position: types.Position) -> types.Hover | None:
        line = self.line_at(position.line)
        if line is None:
            return None
        plan = self.plan
        matched = match_lines(plan, self.parsed.lines) if plan else []
        step = matched[self.parsed.lines.index(line)] if matched else None
        blocks = [f"{code_span(effect_of(line.spec))}: {step.status if step else 'a new step'}"]
        if step is not None and self.chat is not None and self.chat.turn_id is not None:
            turn_id = self.chat.turn_id
            calls = [
                item_markdown(item)
                for item in self.chat.items.values()
                if isinstance(item, ToolItem) and (item.turn_id, item.step) == (turn_id, step.id)
            ]
            blocks += [*filter(None, [step.note]), *calls[-_MOST_HOVER_CALLS:]]
            veto = veto_for(step, self._lookups)
            blocks.append(f"Removing it revokes {revoked(veto) if veto else 'nothing'}.")
        contents = types.MarkupContent(
            types.MarkupKind.Markdown, safe_markdown("\n\n".join(blocks))
        )
        return types.Hover(contents, self.whole_line(line.number))

    async def completions(self, position: types.Position) -> types.CompletionList:
        text = self.texts[position.line] if position.line < len(self.texts) else ""
        typed = text[: self._positions.column(text, position.character)]
        effect = re.search(r"(?:\s::|^[^:]*::)(\s*)(\S*)(?:\s+(\S*))?$", typed)
        names: list[str] = []
        start, kind, lead = len(typed), types.CompletionItemKind.Function, ""
        if effect is not None and effect[3] is None:
            names, start, lead = _STEP_TOOLS, effect.start(2), "" if effect[1] else " "
        elif effect and tool_named(effect[2], TOOL_NAMES) in {"Read", *FILE_WRITING_TOOLS}:
            names = await self._session.engine.complete_path(effect[3])
            start, kind = effect.start(3), types.CompletionItemKind.File
        replaced = self._positions.span(position.line, text, start, len(typed))
        items = [
            types.CompletionItem(
                label=name,
                kind=kind,
                sort_text=f"{rank:03}",
                text_edit=types.TextEdit(replaced, f"{lead}{name}"),
            )
            for rank, name in enumerate(names)
        ]
        return types.CompletionList(kind == types.CompletionItemKind.File, items)

    def semantic_tokens(self) -> types.SemanticTokens:
        kinds = list(_TOKEN_TYPES)
        tokens = [
            (self._part(line, part), kinds.index(part))
            for line in self.parsed.lines
            for part in line.spans
            if part in kinds
        ]
        read = {line.number for line in self.parsed.lines}
        read |= {error.number for error in self.parsed.errors}
        tokens += [
            (self.whole_line(number), kinds.index("comment"))
            for number, text in enumerate(self.texts)
            if text.strip() and number not in read
        ]
        data: list[int] = []
        previous = types.Position(0, 0)
        for place, kind in sorted(tokens, key=lambda token: token[0].start):
            start = place.start
            column = start.character - (previous.character if start.line == previous.line else 0)
            length = place.end.character - start.character
            data += [start.line - previous.line, column, length, kind, 0]
            previous = start
        return types.SemanticTokens(data)

    def _revocations(self, plan: Plan) -> list[types.Diagnostic]:
        revision = revise(plan, self.parsed.lines, self._lookups)
        kept = [step for step in revision.plan.steps if step.status != "removed"]
        numbers = {step.id: line.number for step, line in zip(kept, self.parsed.lines, strict=True)}
        found = []
        for veto in revision.vetoes:
            order = [step.id for step in revision.plan.steps]
            # A removed step has no line, so its warning stands on the nearest one above.
            above = [each for each in order[: order.index(veto.step.id) + 1] if each in numbers]
            verb = "Retargeting" if veto.step.id in numbers else "Removing"
            message = f"{verb} {mention(veto.step)} revokes {revoked(veto)} for this turn."
            found.append(_diagnostic(self.whole_line(numbers[above[-1]] if above else 0), message))
        found += [
            _diagnostic(self.whole_line(numbers[step.id]), f"This step will not run. {step.note}")
            for step in kept
            if step.id in revision.plan.left_empty
        ]
        return found

    def _part(self, line: PlanLine, part: str) -> types.Range:
        return self._positions.span(line.number, self.texts[line.number], *line.spans[part])


def _uses(chat: Chat, document: OpenDocument) -> bool:
    path = chat.plan_document
    return path is not None and real_path(path) == document.path


def _diagnostic(place: types.Range, message: str, is_error: bool = False) -> types.Diagnostic:
    severity = types.DiagnosticSeverity.Error if is_error else types.DiagnosticSeverity.Warning
    return types.Diagnostic(place, message, severity, source="Z Engine")
