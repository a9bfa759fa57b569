"""Saves old calls and results to files, and writes the markers that stand for them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context import notes
from zengine_lsp.context.compaction import long_arguments, text_of, without_calls
from zengine_lsp.context.outline import NamePicker, outline
from zengine_lsp.engine.history.saving import Redacted, readable, readable_call, texts_in
from zengine_lsp.protocol.messages import Message, ToolCall, ToolResult
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Cleared

_SHORT_RESULT = 200
_NAMES_SHARE = 0.1
_MOST_FOR_NAMES = 2000


def cleared_folder(folder: ChatFolder) -> Path:
    return folder.artifacts / "cleared"


async def save_and_mark(
    messages: Sequence[Message],
    call_ids: Collection[str],
    with_arguments: bool,
    folder: ChatFolder,
    keys: ApiKeys,
    redacted: Redacted,
) -> Cleared:
    """Returns the record that clears these calls' results. Raises `OSError`."""
    calls = {call.id: call for it in messages if it.role == "assistant" for call in it.calls}
    found = (result for it in messages if it.role == "user" for result in it.results)
    pairs = [(calls[it.call_id], it) for it in found if it.call_id in call_ids]
    gone = {call.id: long_arguments(call) if with_arguments else () for call, _ in pairs}

    def save(call: ToolCall, result: ToolResult) -> tuple[Path, str]:
        place = cleared_folder(folder)
        place.mkdir(parents=True, exist_ok=True)
        text = readable(result.content, place)
        text = keys.redact(f"{readable_call(call)}\n\nResult: {text}" if gone[call.id] else text)
        path = place / folder.new_artifact(".txt").name
        path.write_text(text, encoding="utf-8", errors="replace")
        return path, text

    saved = await to_thread.run_sync(lambda: [save(*pair) for pair in pairs])
    # Part of a secret would not be known for one in a marker, and would be sent.
    texts = await redacted([text for _, text in saved])

    def markers() -> dict[str, str]:
        names, written = NamePicker(texts_in(without_calls(messages, gone))), {}
        names.note(str(folder.path))
        for (call, result), (path, _), text in zip(pairs, saved, texts, strict=True):
            defined = outline(text)
            names.note(defined)
            others = names.take(text, min(int(len(text) * _NAMES_SHARE), _MOST_FOR_NAMES))
            marker = notes.cleared(path, gone[call.id], defined, others)
            written[call.id] = f"{_if_short(result)}\n{marker}".lstrip()
        return written

    arguments = {call_id: names for call_id, names in gone.items() if names}
    return Cleared(markers=await to_thread.run_sync(markers), arguments=arguments)


def _if_short(result: ToolResult) -> str:
    """A short result stays, as it says how the call went."""
    text = text_of(result.content)
    is_text = all(part.type == "text" for part in result.content)
    return text if is_text and len(text) <= _SHORT_RESULT else ""
