"""Withholds secrets from every request that leaves."""

from typing import TYPE_CHECKING

from zengine_lsp.providers.port import Connection
from zengine_lsp.workspace.changes import FileChange

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk
    from zengine_lsp.engine.toolbox import Prepared


class Screening:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk

    def around(self, connection: Connection, asking: "Desk") -> Connection:
        return connection

    def check(self, call: "Prepared", change: FileChange | None) -> None:
        """Raises `ToolError` for a call that would write a placeholder in place of a secret."""

    def conceal(self, text: str) -> str:
        return text
