"""What a user can do to a plan document by code lens and code action."""

from lsprotocol import types

from zengine_lsp.planning.document import PlanLine
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import Cancel, ResumePlan
from zengine_lsp.server.plan_reading import PlanReading
from zengine_lsp.server.session import Session, server_command
from zengine_lsp.text.lines import editor_lines


class PlanActions:
    def __init__(self, session: Session) -> None:
        self._session = session
        session.command("resumePlan", self._resume)
        session.command("stopPlan", self._stop)
        session.command("editStep", self._edit_step)

    def lenses(self, reading: PlanReading) -> list[types.CodeLens]:
        found = [types.CodeLens(reading.whole_line(0), each) for each in _turn_commands(reading)]
        for line in reading.parsed.lines:
            arguments = [reading.document.uri, line.number, reading.texts[line.number]]
            found += [
                types.CodeLens(
                    reading.whole_line(line.number),
                    server_command(title, "editStep", *arguments, title),
                )
                for title in _step_edits(reading, line)
            ]
        return found

    def actions(self, reading: PlanReading, number: int) -> list[types.CodeAction]:
        session, document = self._session, reading.document
        found = [types.CodeAction(each.title, command=each) for each in _turn_commands(reading)]
        line = reading.line_at(number)
        for title, text in (_step_edits(reading, line) if line else {}).items():
            edits = session.documents.positions.edits(document.text, text)
            found.append(
                types.CodeAction(title, edit=session.editor.workspace_edit(document, edits))
            )
        return found

    async def _resume(self, uri: str) -> None:
        chat = self._reading(uri).chat
        if chat is None:
            raise UserError("No turn is waiting on this plan any more.")
        await chat.send(ResumePlan(chat_id=chat.id))

    async def _stop(self, uri: str) -> None:
        if (chat := self._reading(uri).chat) is not None:
            await chat.send(Cancel(chat_id=chat.id))

    async def _edit_step(self, uri: str, number: int, seen: str, title: str) -> None:
        reading = self._reading(uri)
        line, document = reading.line_at(number), reading.document
        is_current = line is not None and reading.texts[number] == seen
        text = _step_edits(reading, line).get(title) if line and is_current else None
        if text is None or not await self._session.editor.apply(
            document.path, document.version, text
        ):
            raise UserError("The plan has changed since that was offered. Choose it again.")

    def _reading(self, uri: str) -> PlanReading:
        document = self._session.documents.get(uri)
        if document is None:
            raise UserError("That plan is not open. Open it, and choose the action again.")
        return PlanReading(self._session, document)


def _turn_commands(reading: PlanReading) -> list[types.Command]:
    if reading.plan is None:
        return []
    return [
        server_command(title, name, reading.document.uri)
        for title, name in (("Resume", "resumePlan"), ("Stop", "stopPlan"))
    ]


def _step_edits(reading: PlanReading, line: PlanLine) -> dict[str, str]:
    """Each edit that makes sense for a step, with the document that it would leave."""
    if line.status == "done":
        return {}
    text, number = reading.document.text, line.number
    ending = "\r\n" if "\r\n" in text else "\n"
    steps = reading.parsed.lines
    index = steps.index(line)

    def with_line(*replacement: str) -> str:
        texts = editor_lines(text)
        texts[number : number + 1] = replacement
        return ending.join(texts)

    def swapped_with(other: PlanLine) -> str:
        texts = editor_lines(text)
        texts[number], texts[other.number] = texts[other.number], texts[number]
        return ending.join(texts)

    written = reading.texts[number]
    label_start = line.spans["label"][0]
    head = written[: line.spans.get("box", line.spans["label"])[0]]
    title, box = ("Unskip", "[ ]") if line.status == "skipped" else ("Skip", "[-]")
    edits = {title: with_line(f"{head}{box} {written[label_start:]}")}
    if index > 0 and steps[index - 1].status != "done":
        edits["Move up"] = swapped_with(steps[index - 1])
    if index + 1 < len(steps):
        edits["Move down"] = swapped_with(steps[index + 1])
    return edits | {"Remove": with_line()}
