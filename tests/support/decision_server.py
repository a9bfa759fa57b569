"""A scripted decision model: a real `/v1/systemone` server on a free loopback port."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNSURE = "unsure"
NONSENSE = "nonsense"
DEAD = "dead"
"""The connection is dropped."""
SLOW = "slow"
"""No answer comes while the server runs."""
FAIRLY = "fairly "
"""Before an answer: it is confident, but the others are not ruled out."""


class ScriptedDecisions:
    """`answers` maps a question's name to an answer, or to a function of the state that gives one.

    The key `*` stands for every other question. Without it, those are answered `UNSURE`.
    """

    def __init__(self, answers=(), port=0):
        self._port = port
        self.answers = dict(answers)
        self.asked = []
        """The name and state of each question."""
        self._closed = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def states(self, question):
        return [state for name, state in self.asked if name == question]

    def settings(self, features, timeout_ms=30_000):
        """TOML for the top of a settings file. Features that are not named are Off."""
        from zengine_lsp.config.decision_settings import FEATURE_IDS

        modes = dict.fromkeys(FEATURE_IDS, "off") | features
        lines = [f'experimental.{name} = "{mode}"' for name, mode in modes.items()]
        lines += ['decisions.runtime = "endpoint"', f'decisions.endpoint = "{self.url}"']
        return "\n".join([*lines, f"decisions.timeout_ms = {timeout_ms}", ""])

    def reply_to(self, body):
        [(name, question)] = body["questions"].items()
        self.asked.append((name, body["state"]))
        given = self.answers.get(name, self.answers.get("*", UNSURE))
        label = given(body["state"]) if callable(given) else given
        if label == SLOW:
            self._closed.wait()
        if label in (SLOW, DEAD):
            return None
        if label == NONSENSE:
            return {"answers": {name: {"probabilities": {"banana": 1}}}}
        return {"answers": {name: _answer(question, label)}}


def _answer(question, label):
    names = list(question["criteria"])
    sure, label = 0.85 if label.startswith(FAIRLY) else 0.99, label.removeprefix(FAIRLY)
    if names == ["a", "b"]:
        label = {"yes": "a", "no": "b"}.get(label, label)
    assert label in (*names, UNSURE), f"{label} is none of {names}"
    rest = 1 / len(names) if label == UNSURE else (1 - sure) / (len(names) - 1)
    return {"probabilities": {name: sure if name == label else rest for name in names}}


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if (reply := self.server.script.reply_to(body)) is None:
            return
        data = json.dumps(reply).encode()
        with contextlib.suppress(OSError):
            self.send_response(200)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass
