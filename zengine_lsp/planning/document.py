"""The plan document, `*.zplan`: one step a line, as `#2 [ ] Round once :: Edit src/cart.py`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from msgspec import Struct

from zengine_lsp.planning.plan import Plan, StepSpec, effect_of
from zengine_lsp.planning.spelling import tidy, tool_named
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.plan import ANY, StepStatus
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.text.display import ESCAPES, without_escapes
from zengine_lsp.text.lines import editor_lines
from zengine_lsp.text.regex import Regex

SUFFIX = ".zplan"
MOST_STEPS = 200

BOXES: dict[StepStatus, str] = {
    "pending": " ",
    "running": ">",
    "done": "x",
    "failed": "!",
    "skipped": "-",
}
_STATUS_BY_BOX: dict[str, StepStatus] = {box: status for status, box in BOXES.items()}
_EXAMPLE = "`Run the tests :: Bash pytest`"
_HEAD = Regex(
    r"\s*(?:(?:[-*]|\d+[.)])\s+)?(?P<id>#\d{1,9}(?!\w))?\s*(?P<box>\[\s*(?P<mark>[^\]\s]?)\s*\])?\s*"
)
_COMMENT = Regex(r"\s*(?://|#+(?:\s|$))")
_EFFECT = Regex(r"\s*(?P<tool>\S+)\s*(?P<target>.*)")
_SPACED_SEPARATOR = Regex(r"(?<!\S)::(?!\S)")
_QUOTED = r"""(?:"[^"]*"|`[^`]*`|(?<!\w)'[^']*')"""
_SLASHES = Regex(rf"{_QUOTED}|(?P<slashes>(?<!\S)\\*//(?!\S))")
"""With a space on both sides, so that a URL and `bazel test //src` are left whole."""
_SLASHES_BY_TOOL = {
    # No path has a word that starts with slashes, or ends in them.
    **dict.fromkeys(
        ("Read", *FILE_WRITING_TOOLS),
        Regex(rf"{_QUOTED}|(?P<slashes>(?<=\s)\\*//|(?<!\\)\\*//(?!\S))"),
    ),
    # Before a number, they divide.
    "calculate": Regex(r"(?P<slashes>(?<!\S)\\*//(?!\S|\s+[-+(.\d]|\s+\w+\())"),
}

Span = tuple[int, int]
"""The start and end of a part of a line, in code points."""


@dataclass(frozen=True)
class PlanLine:
    """A step as the user wants it."""

    spec: StepSpec
    id: int | None = None
    status: StepStatus | None = None
    """None where the box is left out."""
    number: int = 0
    """Its place in the document, from 0."""
    spans: dict[str, Span] = field(default_factory=dict, compare=False)
    """Of those of `id`, `box`, `label`, `separator`, `tool` and `target` that it has."""


class LineError(Struct, frozen=True):
    number: int
    message: str

    def __str__(self) -> str:
        return f"line {self.number + 1}: {self.message}"


class PlanText(Struct, frozen=True):
    lines: tuple[PlanLine, ...]
    errors: tuple[LineError, ...]


def parse(text: str, tools: Collection[str]) -> PlanText:
    """Read a document. Blank lines, and lines that start with `//` or `# `, are passed over."""
    lines: list[PlanLine] = []
    errors: list[LineError] = []
    for number, pasted in enumerate(editor_lines(text.replace("\ufeff", " "))):
        written = without_escapes(pasted)
        if not written.strip() or (_COMMENT.match(written) and not re.match(r"\s*# \d", written)):
            continue
        if len(lines) == MOST_STEPS:
            errors.append(LineError(number, f"A plan has at most {MOST_STEPS} steps. Merge some."))
            break
        line = _parse_line(written.rstrip(), number, tools)
        if isinstance(line, PlanLine):
            lines.append(line if written == pasted else _placed_in(pasted, line))
        else:
            errors.append(LineError(number, line))
    return PlanText(tuple(lines), tuple(errors))


def lines_of(plan: Plan) -> tuple[PlanLine, ...]:
    """A plan as its document shows it. Removed steps are gone from there."""
    shown = [step for step in plan.steps if step.status != "removed"]
    return tuple(
        PlanLine(StepSpec.of(step), step.id, step.status, number)
        for number, step in enumerate(shown)
    )


def readable_lines(text: str, plan: Plan, tools: Collection[str]) -> list[PlanLine]:
    """The lines of a document that may be half typed. A broken line leaves its step as it is."""
    parsed, written = parse(text, tools), editor_lines(without_escapes(text))
    shown = {f"#{line.id}": line for line in lines_of(plan)}
    kept = [
        replace(shown[step_id], number=error.number)
        for error in parsed.errors
        for step_id in re.findall(r"#\d+", written[error.number])[:1]
        if step_id in shown
    ]
    return sorted([*parsed.lines, *kept], key=lambda line: line.number)


def render(lines: Iterable[PlanLine]) -> str:
    return "".join(f"{render_line(line)}\n" for line in lines)


def render_line(line: PlanLine) -> str:
    step_id = f"#{line.id} " if line.id is not None else ""
    box = BOXES[line.status or "pending"]
    spec = line.spec
    if spec.target:
        slashes = _SLASHES_BY_TOOL.get(spec.tool, _SLASHES)
        escaped = slashes.sub(lambda found: "\\" * bool(found["slashes"]) + found[0], spec.target)
        spec = replace(spec, target=escaped)
    return f"{step_id}[{box}] {spec.label} :: {effect_of(spec)}"


def _parse_line(text: str, number: int, tools: Collection[str]) -> PlanLine | str:
    """The line, or why it cannot be read."""
    if re.match(r"\s*# \d", text):
        return "Write a step's id with no space, as `#2`. Start a comment with `//`."
    head = _HEAD.match(text)
    assert head is not None
    status = _STATUS_BY_BOX.get((head["mark"] or " ").lower()) if head["box"] else None
    if head["box"] and status is None:
        return f"{head['box']} is not a box. Use `[ ]` to run a step, or `[-]` to skip it."
    # A spaced `::` wins, so that `std::vector` and `test.py::test_total` may stand on either side.
    separator = _SPACED_SEPARATOR.search(text, head.end())
    if separator is None:
        text = text[: head.end()] + _before_comment(text[head.end() :], _SLASHES)
        separator = re.compile("::").search(text, head.end())
    label = text[head.end() : separator.start() if separator else None].rstrip()
    if not label:
        return f"This step has no label. Say what it does, as in {_EXAMPLE}."
    step_id = int(head["id"][1:]) if head["id"] else None
    spans = {"label": (head.end(), head.end() + len(label))}
    spans |= {part: head.span(part) for part in ("id", "box") if head[part]}
    if separator is None:
        return PlanLine(tidy(StepSpec(label, ANY), tools), step_id, status, number, spans)
    effect = _EFFECT.match(text, separator.end())
    if effect is None:
        return f"Name a tool after the `::`, as in {_EXAMPLE}."
    spans["separator"] = separator.span()
    spans["tool"] = effect.span("tool")
    slashes = _SLASHES_BY_TOOL.get(tool_named(effect["tool"], tools), _SLASHES)
    has_comment_attached = re.fullmatch(r"[A-Z]\w+//", effect["tool"])
    if written := "" if has_comment_attached else _before_comment(effect["target"], slashes):
        spans["target"] = (effect.start("target"), effect.start("target") + len(written))
    target = slashes.sub(lambda found: found[0].removeprefix("\\"), written)
    spec = tidy(StepSpec(label, effect["tool"], target), tools)
    return PlanLine(spec, step_id, status, number, spans)


def _placed_in(pasted: str, line: PlanLine) -> PlanLine:
    """The line with its spans as they lie in a text that still has a terminal's colour codes."""
    codes = {at for found in ESCAPES.finditer(pasted) for at in range(*found.span())}
    places = [at for at in range(len(pasted)) if at not in codes]
    spans = {
        part: (places[start], places[end - 1] + 1) for part, (start, end) in line.spans.items()
    }
    return replace(line, spans=spans)


def _before_comment(text: str, slashes: Regex) -> str:
    """Slashes start no comment in quotes, or after a backslash."""
    starts = (found.start() for found in slashes.finditer(text) if found["slashes"] == "//")
    return text[: next(starts, None)].rstrip()
