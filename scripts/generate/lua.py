"""The protocol as LuaCATS annotations."""

from scripts.generate.schema import NOTICE, Notation, Protocol, Record

_NOTATION = Notation(
    scalars={
        "string": "string",
        "integer": "integer",
        "number": "number",
        "boolean": "boolean",
        "object": "table<string, any>",
    },
    named=lambda name: f"zengine.{name}",
    separator="|",
)


def render(protocol: Protocol) -> str:
    event_names = {event.name for event in protocol.events}
    blocks = [
        f"---@meta\n-- {NOTICE}",
        _method_names("ClientMethod", protocol, "client"),
        _method_names("ServerMethod", protocol, "server"),
        *(
            f"---@alias zengine.{alias.name} {_NOTATION.spell(alias.shape)}"
            for alias in protocol.aliases
        ),
        *(_record(record, record.name in event_names) for record in protocol.records),
    ]
    return "\n\n".join(blocks) + "\n"


def _method_names(name: str, protocol: Protocol, sender: str) -> str:
    lines = [f"---@alias zengine.{name}"]
    for request in protocol.requests:
        if request.sender == sender:
            signature = f"zengine.{request.params} -> zengine.{request.result}"
            lines.append(f'---| "{request.name}" # {signature}')
    return "\n".join(lines)


def _record(record: Record, is_event: bool) -> str:
    lines = [f"---{record.description}"] if record.description else []
    # Lua has no intersection types, so each event inherits the envelope that it arrives in.
    parent = ": zengine.Envelope" if is_event else ""
    lines.append(f"---@class zengine.{record.name}{parent}")
    for field in record.fields:
        mark = "?" if field.optional else ""
        comment = f" # {field.description}" if field.description else ""
        lines.append(f"---@field {field.name}{mark} {_NOTATION.spell(field.shape)}{comment}")
    return "\n".join(lines)
