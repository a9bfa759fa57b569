"""The text that a hook's `updatedToolOutput` stands for, which may have any tool's shape."""

import json

_TEXT_KEYS = ("output", "text", "content", "file")


def replacement_text(value: object, original: str) -> str:
    """A hook may send back all of `tool_response`, with only one copy of the text changed."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(replacement_text(item, original) for item in value)
    texts = []
    if isinstance(value, dict):
        if "stdout" in value or "stderr" in value:
            streams = (value.get("stdout"), value.get("stderr"))
            texts.append("\n".join(str(stream) for stream in streams if stream))
        texts += (replacement_text(value[key], original) for key in _TEXT_KEYS if key in value)
    if not texts:
        return json.dumps(value, ensure_ascii=False)
    return next((text for text in texts if text != original), original)
