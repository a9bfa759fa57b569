"""Saves what leaves the model's view, in a form that `Read` gives back."""

import base64
import hashlib
import json
import mimetypes
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from pathlib import Path

from zengine_lsp.protocol.messages import Content, ImagePart, Message, ToolCall
from zengine_lsp.secrets.redactor import texts_of

Redacted = Callable[[Sequence[str]], Awaitable[Sequence[str]]]
"""Gives the texts with placeholders for the secrets that the chat withholds."""


def texts_in(messages: Iterable[Message]) -> Iterator[str]:
    return (text for message in messages for text in texts_of(message))


def readable(content: Sequence[Content], folder: Path) -> str:
    """The text, in which each image is named by a file that this writes in the folder."""
    return "\n".join(it.text if it.type == "text" else _saved(it, folder) for it in content)


def readable_messages(messages: Sequence[Message], folder: Path) -> Iterator[str]:
    for message in messages:
        if message.role == "assistant":
            if message.text.strip():
                yield f"Agent: {message.text}"
            yield from map(readable_call, message.calls)
            continue
        yield from (f"Result: {readable(result.content, folder)}" for result in message.results)
        for part in message.content:
            is_note = part.type == "text" and part.is_note
            yield f"{'Engine' if is_note else 'User'}: {readable([part], folder)}"


def readable_call(call: ToolCall) -> str:
    """As JSON, a written file would be one line, and `Read` cuts long lines."""
    arguments = (
        f"{name}: {it if isinstance(it, str) else json.dumps(it, ensure_ascii=False, indent=1)}"
        for name, it in call.arguments.items()
    )
    return "\n".join([f"Call: {call.name}", *arguments])


def _saved(image: ImagePart, folder: Path) -> str:
    data = base64.b64decode(image.data)
    name = hashlib.sha256(data).hexdigest()[:16]
    path = folder / f"{name}{mimetypes.guess_extension(image.media_type) or ''}"
    path.write_bytes(data)
    return f"[An image, which is saved as {path}]"
