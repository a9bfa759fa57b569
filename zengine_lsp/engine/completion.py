"""Completes slash commands, and the files and symbols of the workspace."""

import re

import anyio

from zengine_lsp.engine.host import Host
from zengine_lsp.engine.slash import SLASH_COMMANDS
from zengine_lsp.protocol.queries import Completion, Completions

_MOST_FILES = 40
_MOST_SYMBOLS = 15
_COLD_SECONDS = 1.0


async def complete_message(host: Host, text: str) -> Completions:
    if (mention := re.search(r'(?<!\S)@"?([^\s"]*)\Z', text[-1000:])) is not None:
        return Completions(replace=mention[0], completions=tuple(await _mentions(host, mention[1])))
    if re.fullmatch(r"/[\w-]*(?: [\w ]*)?", text) is None:
        return Completions(replace="", completions=())
    name, space, argument = text[1:].lower().partition(" ")
    if not space:
        found = [
            Completion(label=f"/{each.name}", detail=each.summary, insert=f"/{each.name} ")
            for each in SLASH_COMMANDS
            if each.name.startswith(name)
        ]
        return Completions(replace=text, completions=tuple(found))
    found = [
        Completion(label=choice, insert=choice)
        for each in SLASH_COMMANDS
        for choice in each.arguments or ()
        if each.name == name and choice.lower().startswith(argument)
    ]
    return Completions(replace=text[len(name) + 2 :], completions=tuple(found))


async def complete_path(host: Host, typed: str) -> list[str]:
    with anyio.move_on_after(_COLD_SECONDS):
        await host.index.ready()
    return [host.workspace.display(path) for path in await host.index.files(typed, _MOST_FILES)]


async def _mentions(host: Host, typed: str) -> list[Completion]:
    """Files that hold what was typed, then symbols, then files that only have its letters."""
    files = [
        Completion(label=name, insert=_mention(name)) for name in await complete_path(host, typed)
    ]
    symbols = []
    for symbol in await host.index.symbols(typed, _MOST_SYMBOLS) if len(typed) > 1 else ():
        name = host.workspace.display(symbol.path)
        symbols.append(
            Completion(
                label=symbol.name,
                detail=f"{symbol.kind} in {name}:{symbol.line}",
                insert=f"`{symbol.name}` in {_mention(name)}",
            )
        )
    return sorted([*files, *symbols], key=lambda each: typed.lower() not in each.label.lower())


def _mention(name: str) -> str:
    return f'@"{name}" ' if " " in name else f"@{name} "
