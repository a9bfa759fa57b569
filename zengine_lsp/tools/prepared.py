"""A call with valid arguments, on its way through the hooks and the gate."""

import json
from functools import cached_property
from typing import Any

from anyio import to_thread
from msgspec import Struct

from zengine_lsp.policy.verdict import Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_label
from zengine_lsp.text.wording import shortened
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext


def access_of(tool: Tool[Any], arguments: Arguments, context: ToolContext) -> Access:
    given = arguments.model_dump(mode="json", by_alias=True, exclude_unset=True)
    parameters = tuple(
        (name, str(value).removesuffix(".0") if isinstance(value, float) else str(value))
        for name, value in given.items()
        if isinstance(value, str | int | float)
    )
    return replace(tool.access(arguments, context), parameters=parameters)


async def find_access(tool: Tool[Any], arguments: Arguments, context: ToolContext) -> Access:
    """To judge a shell line, git may be asked and folders searched, so that is done in a thread."""
    if tool.name != "Bash":
        return access_of(tool, arguments, context)
    return await to_thread.run_sync(access_of, tool, arguments, context, abandon_on_cancel=True)


class PreparedCall(Struct, frozen=True, dict=True):
    call: ToolCall
    tool: Tool[Any]
    arguments: Arguments
    context: ToolContext
    access: Access
    named_step: int | None
    override: Verdict | None = None
    """A hook's word on it, which never lifts a denial."""
    remarks: tuple[str, ...] = ()
    """What hooks add to its result."""

    @property
    def name_for_user(self) -> str:
        return shortened(f"{tool_label(self.tool.name)} {self.title}".strip(), 160)

    @property
    def is_opaque(self) -> bool:
        """A change whose effects are not all known in advance."""
        is_known = self.tool.name in FILE_WRITING_TOOLS or self.tool.info.delegates
        return self.access.effect == "change" and not is_known

    @property
    def input(self) -> JsonObject:
        """The arguments as hooks and features see them."""
        return self.arguments.model_dump(mode="json", by_alias=True, exclude_unset=True)

    @cached_property
    def title(self) -> str:
        return self.tool.title(self.arguments, self.context)

    @property
    def identity(self) -> str:
        """The same for two calls that would do the same."""
        arguments = self.arguments.model_dump(mode="json", exclude={"description"})
        return json.dumps([self.tool.name, arguments], sort_keys=True)

    @property
    def runs_with_others(self) -> bool:
        moves = any(use.words[:1] in (("cd",), ("pushd",)) for use in self.access.commands)
        is_read = self.access.effect == "read" and not self.tool.info.runs_alone and not moves
        return is_read or self.tool.info.delegates

    def as_own_check(self) -> "PreparedCall":
        return replace(self, access=replace(self.access, via="Verify"))

    async def again(self) -> "PreparedCall":
        """With its paths resolved afresh: a link may have moved while a person was asked."""
        again = replace(self, access=await find_access(self.tool, self.arguments, self.context))
        return again.as_own_check() if self.access.is_own_check else again
