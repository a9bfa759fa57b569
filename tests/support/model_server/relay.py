"""Play the model by hand: `python -m tests.support.model_server.relay DIR`.

Prints the server's URL. Each request is written to `DIR/001.request.json` and, readably, to
`DIR/001.request.md`. It is answered once `DIR/001.reply.json` holds
`{"text": "...", "calls": [{"name": "...", "arguments": {...}}]}`.
"""

import argparse
import contextlib
import itertools
import json
import sys
import threading
from pathlib import Path

from tests.support.model_server.history import History
from tests.support.model_server.script import Pending, call, reply
from tests.support.model_server.server import ScriptedModel


class Relay:
    """A script entry that passes requests and replies through files."""

    def __init__(self, folder):
        self._folder = folder
        self._numbers = itertools.count(len(list(folder.glob("*.request.json"))) + 1)
        self._previous = History()
        self._complaint = None

    def __call__(self, request):
        stem = f"{next(self._numbers):03}"
        self._write(f"{stem}.request.json", json.dumps(request.body, indent=2))
        self._write(f"{stem}.request.md", _describe(request.history, self._previous))
        self._previous = request.history
        return Pending(lambda: self._read_reply(self._folder / f"{stem}.reply.json"))

    def _write(self, name, text):
        # Whoever watches the folder must never see half a file.
        draft = self._folder / f".{name}.draft"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self._folder / name)

    def _read_reply(self, path):
        try:
            written = json.loads(path.read_text(encoding="utf-8"))
            calls = [
                call(one["name"], **one.get("arguments", {})) for one in written.get("calls", [])
            ]
            return reply(*calls, text=written.get("text") or "")
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            complaint = f"Waiting for {path.name} to hold a whole reply: {error!r}"
            if complaint != self._complaint:
                self._complaint = complaint
                print(complaint, file=sys.stderr, flush=True)
            return None


def _describe(history, previous):
    """Render what `history` has that `previous` had not."""
    sections = []
    if history.system != previous.system:
        sections.append(f"# System\n\n{history.system}")
    if history.tools != previous.tools:
        for name, description, schema in history.tools:
            sections.append(f"# Tool: {name}\n\n{description}\n\n{json.dumps(schema)}")
    known = 0
    for turn, earlier in zip(history.turns, previous.turns, strict=False):
        if turn != earlier:
            break
        known += 1
    for turn in history.turns[min(known, len(history.turns) - 1) :]:
        sections.extend(f"# Result of {call_id}\n\n{text}" for call_id, text in turn.results)
        sections.extend(f"# {turn.role.title()}\n\n{text}" for text in turn.texts)
        for call_id, name, arguments in turn.calls:
            sections.append(f"# Call {call_id}: {name}\n\n{json.dumps(arguments)}")
    return "\n\n".join(sections) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with ScriptedModel(fallback=Relay(folder)) as model, contextlib.suppress(KeyboardInterrupt):
        model.blind = None
        print(model.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
