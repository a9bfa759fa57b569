"""The protocol as a page of the manual."""

from scripts.generate.schema import NOTICE, Notation, Protocol, Record, Request

_INTRODUCTION = """\
# Protocol

`zengine lsp` speaks the Language Server Protocol on standard input and output, and adds the
methods on this page. A client declares what it can do with
[InitializationOptions](#initializationoptions).

Field names are camelCase. A field marked `?` may be absent; `null` is never sent. Either side
ignores fields that it does not know. A request that fails gets a JSON-RPC error whose message is
written for the user."""

_DIRECTIONS = {"client": "client → server", "server": "server → client"}


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


_NOTATION = Notation(
    scalars={name: name for name in ("string", "integer", "number", "boolean", "object")},
    named=_link,
    separator=" or ",
    constant=lambda value: f'`"{value}"`',
)


def render(protocol: Protocol) -> str:
    definitions = {alias.name: _NOTATION.spell(alias.shape) for alias in protocol.aliases}
    definitions |= {record.name: _record(record) for record in protocol.records}
    blocks = [
        f"<!-- {NOTICE} -->",
        _INTRODUCTION,
        "## Requests",
        _table(
            ["Method", "Direction", "Params", "Result", "What it does"],
            [_request_row(request) for request in protocol.requests],
        ),
        "## Events",
        f"`{protocol.event_method}` ({_DIRECTIONS['server']}) is the one notification. Its params"
        f" are an {_link('Envelope')} and one event, in one flat object.",
        protocol.event_rule,
        _table(["`type`", "Fields", "Meaning"], [_event_row(event) for event in protocol.events]),
        "## Types",
        *(f"### {name}\n\n{definitions[name]}" for name in sorted(definitions)),
    ]
    return "\n\n".join(blocks) + "\n"


def _request_row(request: Request) -> list[str]:
    return [
        f"`{request.name}`",
        _DIRECTIONS[request.sender],
        _link(request.params),
        _link(request.result),
        request.summary,
    ]


def _event_row(event: Record) -> list[str]:
    tag = next(field for field in event.fields if field.name == "type")
    return [_NOTATION.spell(tag.shape), _link(event.name), event.description]


def _record(record: Record) -> str:
    parts = [record.description] if record.description else []
    rows = [
        [
            f"`{field.name}{'?' if field.optional else ''}`",
            _NOTATION.spell(field.shape),
            field.description,
        ]
        for field in record.fields
    ]
    if rows:
        parts.append(_table(["Field", "Type", "Notes"], rows))
    return "\n\n".join(parts)


def _table(heading: list[str], rows: list[list[str]]) -> str:
    lines = []
    for row in (heading, ["---"] * len(heading), *rows):
        cells = (cell.replace("|", "\\|") for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
