"""Puts a server's request for input to the user. Only their answer on a card accepts one."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import mcp_types as types
from msgspec import Struct

from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.forms import AnswerError, FormField, form_fields
from zengine_lsp.protocol.cards import Action
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.text.display import printable
from zengine_lsp.text.wording import clipped, shortened

_LONGEST_MESSAGE = 4_000
_DECLINE = Action(id="dismiss", label="Decline", key="n")


class Elicitation(Struct, frozen=True):
    server: str
    asker: Asker
    browse: Callable[[str], None]

    async def fill_in(self, form: types.ElicitRequestFormParams) -> types.ElicitResult:
        """A field that was filled in wrongly is asked again, and the others are kept."""
        fields, message = form_fields(form.requested_schema), _text(form.message)
        accept = _accepting("Send" if fields else "Accept")
        values: dict[str, Any] = {}
        faults: list[str] = []
        while True:
            answer = await self.asker.put(
                f"The MCP server {self.server} asks",
                "\n".join([message, *faults]).strip(),
                accept,
                _DECLINE,
                questions=tuple(field.question() for field in fields),
            )
            # A client that asks field by field sends the first answers if the user breaks off.
            if answer is None or _declines(answer) or 0 < len(answer.answers or ()) < len(fields):
                return self._refusal(answer, message)
            fields, faults = _take(answer, fields, values)
            if not fields:
                return types.ElicitResult(action="accept", content=values)

    async def visit(self, page: types.ElicitRequestURLParams, waits: bool) -> types.ElicitResult:
        """With `waits`, the server goes on at once when it is answered, so that has to wait."""
        message, host = _text(page.message), _host(page.url)
        if host is None:
            self.asker.warn(f"The MCP server {self.server} asked to open what is no web page.")
            return types.ElicitResult(action="decline")
        title = f"The MCP server {self.server} asks you to open a page on {host}"
        opening = _accepting("Open in the browser")
        answer = await self.asker.put(title, message, opening, _DECLINE, address=page.url)
        if answer is None or _declines(answer):
            return self._refusal(answer, message)
        self.browse(page.url)
        if waits:
            title, text = f"Finish on {host}, then go on", "If no browser opened, copy the address."
            answer = await self.asker.put(
                title, text, _accepting("Go on"), _DECLINE, address=page.url
            )
            if answer is None or _declines(answer):
                return self._refusal(answer, message)
        return types.ElicitResult(action="accept")

    def _refusal(self, answer: ResolveCard | None, message: str) -> types.ElicitResult:
        if answer is not None:
            return types.ElicitResult(action="decline")
        self.asker.warn(f"The MCP server {self.server} got no answer to: {shortened(message, 200)}")
        return types.ElicitResult(action="cancel")


def _take(
    answer: ResolveCard, fields: list[FormField], values: dict[str, Any]
) -> tuple[list[FormField], list[str]]:
    """Adds the valid answers to `values`. Returns the other fields, and what each must be."""
    wrong, faults = [], []
    for index, field in enumerate(fields):
        given = answer.answers[index] if answer.answers else ()
        try:
            value = field.value((*given, answer.text) if answer.text and not index else given)
        except AnswerError as error:
            wrong.append(field)
            faults.append(f"{field.title} must be {error}.")
            continue
        if value is not None:
            values[field.name] = value
    return wrong, faults


def _host(url: str) -> str | None:
    """In ASCII, where a letter of another script cannot pass for a Latin one."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return None
    # A browser takes a backslash for a slash, and would go to another host than this one.
    is_plain = url.isprintable() and "\\" not in parts.netloc and url.startswith(parts.scheme)
    return host if host and is_plain and parts.scheme in ("http", "https") else None


def _accepting(label: str) -> Action:
    return Action(id="answer", label=label, key="y", style="primary")


def _declines(answer: ResolveCard) -> bool:
    return answer.action == _DECLINE.id


def _text(message: str) -> str:
    return printable(clipped(message.strip(), _LONGEST_MESSAGE))
