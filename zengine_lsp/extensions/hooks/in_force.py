"""Tracks which hooks and limits from front matter apply to an agent at the moment."""

from collections.abc import Iterable, Iterator

from zengine_lsp.extensions.guards import Guards
from zengine_lsp.protocol.copying import replace

_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


class GuardsInForce:
    """A skill's or a command's instructions stay in the history, so its tool hooks stay too.

    Its mode, the tools that it takes away and its Stop hooks hold only for the turn that used it.
    """

    def __init__(self, standing: tuple[Guards, ...] = ()) -> None:
        self._standing = standing
        self._used_in: dict[Guards, str | None] = {}

    def adopt(self, guards: Guards, turn_id: str | None) -> None:
        """Adds a file's hooks and limits, replacing any that the same file set before."""
        paths = {it.path for it in guards.with_held}
        others = {it: turn for it, turn in self._used_in.items() if it.path not in paths}
        self._used_in = others | dict.fromkeys(guards.with_held, turn_id)

    def restore(self, earlier: Iterable[Guards]) -> None:
        """Take up those that were adopted before the chat was reopened."""
        held = {guards.path for guards in self._used_in}
        missing = (it for guards in earlier if guards.path not in held for it in guards.with_held)
        self._used_in |= dict.fromkeys(map(_lasting, missing))

    def of(self, turn_id: str | None) -> Iterator[Guards]:
        yield from self._standing
        for guards, used_in in self._used_in.items():
            yield guards if used_in == turn_id else _lasting(guards)

    def for_subagent(self, own: Guards, turn_id: str | None) -> "GuardsInForce":
        """Returns the guards for a subagent, which include those of the agent that starts it."""
        return GuardsInForce((*map(_tool_hooks_of, self.of(turn_id)), *own.with_held))


def _lasting(guards: Guards) -> Guards:
    return replace(_tool_hooks_of(guards), mode=None, barred_tools=())


def _tool_hooks_of(guards: Guards) -> Guards:
    return replace(guards, hooks=tuple(each for each in guards.hooks if each[0] in _TOOL_EVENTS))
