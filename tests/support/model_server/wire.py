"""Pieces that the streams of all the APIs are made of."""

import hashlib
import json


def data(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def event(kind, **fields):
    return f"event: {kind}\n".encode() + data({"type": kind, **fields})


def fragments(text):
    """Split a text in two, so that a client has to join deltas."""
    middle = len(text) // 2
    return [part for part in (text[:middle], text[middle:]) if part]


def signature(*signed):
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()
