"""JSON text that every server, editor and journal accepts."""

import json


def well_formed(text: str) -> str:
    """Join the halves of surrogate pairs, and put U+FFFD in place of lone ones."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def to_json(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
