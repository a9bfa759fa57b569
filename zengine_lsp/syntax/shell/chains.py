"""Lays out `a && b | c > file` as a flat row of stages and operators.

The grammar hangs a redirect on the whole list before it, and the rest of a line on the
here-document that precedes it. In a flat row, each redirect is back with its own command.
"""

from typing import TYPE_CHECKING

from msgspec import Struct, field

if TYPE_CHECKING:
    from tree_sitter import Node

CHAINS = frozenset({"list", "pipeline", "redirected_statement", "negated_command"})
REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})


class Stage(Struct):
    body: "Node | None"
    redirects: list["Node"] = field(default_factory=list)


class Pipeline(Struct):
    operator: str
    """The `&&` or `||` before it. Empty for the first."""
    negated: bool = False
    stages: list[Stage] = field(default_factory=list)


def pipelines_of(node: "Node") -> list[Pipeline]:
    pipelines = [Pipeline("")]
    _lay_out(node, pipelines)
    return pipelines


def _lay_out(node: "Node", pipelines: list[Pipeline]) -> None:
    current = pipelines[-1]
    if node.type in ("&&", "||"):
        pipelines.append(Pipeline(node.type))
    elif node.type == "!":
        current.negated = not current.negated
    elif node.type in CHAINS:
        if node.type == "redirected_statement" and node.children[0].type in REDIRECTS:
            current.stages.append(Stage(None))
        for child in node.children:
            _lay_out(child, pipelines)
    elif node.type in REDIRECTS:
        if not current.stages:
            current.stages.append(Stage(None))
        current.stages[-1].redirects.append(node)
        for index, child in enumerate(node.children if node.type == "heredoc_redirect" else ()):
            continues = node.field_name_for_child(index) in ("operator", "right")
            if continues or child.type == "pipeline" or child.type in REDIRECTS:
                _lay_out(child, pipelines)
    elif node.is_named and node.type != "comment":
        current.stages.append(Stage(node))
