"""The engine's public face. Adapters import from here, and from nowhere inside it.

Commands go in through `Chat.send`, events come out through the `Publish` function that an
`Engine` is given, and snapshots and typed queries read the state in between.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from zengine_lsp.engine.api.chat import Chat
from zengine_lsp.engine.api.engine import Engine, run_engine
from zengine_lsp.engine.api.stored import stored_chats
from zengine_lsp.engine.checks.diagnostics import Diagnostic
from zengine_lsp.engine.record.queue import LONGEST_MESSAGE
from zengine_lsp.engine.record.recorder import Publish, new_id
from zengine_lsp.engine.scopes.client import ClientUi
from zengine_lsp.engine.scopes.services import RunOptions, Services, run_services

# What adapters draw with is imported on first use, as `zengine run` needs none of it.
if TYPE_CHECKING:
    from zengine_lsp.engine.rewind.review import heading_of, review_markdown
    from zengine_lsp.engine.rewind.review_decisions import STALE
    from zengine_lsp.engine.views.doctor import DoctorFinding
    from zengine_lsp.engine.views.export import (
        action_label,
        card_markdown,
        item_markdown,
        option_label,
        plan_report,
        preview_markdown,
        question_label,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = ("views.export", "rewind.review", "rewind.review_decisions", "views.doctor")
        modules = (import_module(f"{__name__}.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))


__all__ = [
    "LONGEST_MESSAGE",
    "STALE",
    "Chat",
    "ClientUi",
    "Diagnostic",
    "DoctorFinding",
    "Engine",
    "Publish",
    "RunOptions",
    "Services",
    "action_label",
    "card_markdown",
    "heading_of",
    "item_markdown",
    "new_id",
    "option_label",
    "plan_report",
    "preview_markdown",
    "question_label",
    "review_markdown",
    "run_engine",
    "run_services",
    "stored_chats",
]
