"""The protocol as TypeScript types."""

from scripts.generate.schema import NOTICE, Notation, Protocol, Record, Request

_NOTATION = Notation(
    scalars={
        "string": "string",
        "integer": "number",
        "number": "number",
        "boolean": "boolean",
        "object": "Record<string, unknown>",
    },
    named=str,
    separator=" | ",
)


def render(protocol: Protocol) -> str:
    from_client = [request for request in protocol.requests if request.sender == "client"]
    from_server = [request for request in protocol.requests if request.sender == "server"]
    blocks = [
        f"// {NOTICE}",
        f'export const EVENT_METHOD = "{protocol.event_method}";',
        _comment(protocol.event_rule) + "export type ChatEvent = Envelope & Event;",
        _method_map("ClientRequests", "Requests that the client sends.", from_client),
        _method_map("ServerRequests", "Requests that the server sends.", from_server),
        *(
            f"export type {alias.name} = {_NOTATION.spell(alias.shape)};"
            for alias in protocol.aliases
        ),
        *(_record(record) for record in protocol.records),
    ]
    return "\n\n".join(blocks) + "\n"


def _method_map(name: str, description: str, requests: list[Request]) -> str:
    members = "".join(
        _comment(request.summary, indent="  ")
        + f'  "{request.name}": {{ params: {request.params}; result: {request.result} }};\n'
        for request in requests
    )
    return f"{_comment(description)}export interface {name} {{\n{members}}}"


def _record(record: Record) -> str:
    heading = _comment(record.description)
    if not record.fields:
        return f"{heading}export type {record.name} = Record<string, never>;"
    members = ""
    for field in record.fields:
        mark = "?" if field.optional else ""
        members += _comment(field.description, indent="  ")
        members += f"  readonly {field.name}{mark}: {_NOTATION.spell(field.shape)};\n"
    return f"{heading}export interface {record.name} {{\n{members}}}"


def _comment(text: str, indent: str = "") -> str:
    escaped = text.replace("*/", "*\\/")
    return f"{indent}/** {escaped} */\n" if text else ""
