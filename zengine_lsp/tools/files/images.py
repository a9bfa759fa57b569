"""Loads an image in a form that every provider takes."""

import base64
from contextlib import suppress
from pathlib import Path

from zengine_lsp.protocol.messages import ImagePart
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.reading import read_bytes

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp"})

# The strictest provider takes 5 MB of base64. An image that it rejects would fail every later
# request of the chat, so it is refused here.
_LARGEST_BYTES = 3_750_000
_LONGEST_SIDE = 8_000


def load_image(path: Path, name: str) -> ImagePart | None:
    """Blocks. None when there is no such file, or its bytes are not those of an image."""
    with suppress(OSError):
        if path.stat().st_size > _LARGEST_BYTES:
            raise ToolError(f"{name} is over {_LARGEST_BYTES:,} bytes. Use a smaller copy of it.")
    return image_from_bytes(read_bytes(path, name, _LARGEST_BYTES) or b"", name)


def image_from_bytes(data: bytes, name: str) -> ImagePart | None:
    """None when the bytes are not those of an image."""
    media_type = _media_type(data)
    if media_type is None:
        return None
    if len(data) > _LARGEST_BYTES:
        raise ToolError(f"{name} is over {_LARGEST_BYTES:,} bytes. Use a smaller copy of it.")
    # Full-page screenshots are what is small in bytes and too long in pixels, and they are PNGs.
    sides = (int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    if media_type == "image/png" and max(sides) > _LONGEST_SIDE:
        raise ToolError(f"{name} is over {_LONGEST_SIDE:,} pixels long. Use a smaller copy of it.")
    return ImagePart(media_type=media_type, data=base64.b64encode(data).decode())


def _media_type(data: bytes) -> str | None:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return None
