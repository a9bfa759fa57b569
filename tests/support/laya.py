"""The real `laya-serve` and a tiny Laya, which `make laya` provides, and a hub to download from."""

import hashlib
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.environment import REPOSITORY
from zengine_lsp.decisions.runtimes.laya.exports import Export, File

_FOLDER = REPOSITORY / ".tools" / "laya"
LAYA_SERVE = _FOLDER / "bin" / "laya-serve"
TINY_CHECKPOINT = _FOLDER / "tiny" / "checkpoint"
TINY_EXPORT = _FOLDER / "tiny" / "export"
GRAPH = "onnx/model.onnx"
PAUSE_AT = 1_000_000
"""How much of the graph a hub sends before it drops the connection or stalls."""


class Hub:
    """Serves the tiny export as `english`, through a redirect as the real hub does.

    `faults` says what happens to the next requests for the graph: `drop`, `stall` or a status.
    """

    def __init__(self):
        assert TINY_EXPORT.is_dir(), "Run `make laya` first."
        names = ("config.json", "tokenizer_config.json", "tokenizer.json", GRAPH)
        self.contents = {name: (TINY_EXPORT / name).read_bytes() for name in names}
        files = tuple(
            File(name, len(content), hashlib.sha256(content).hexdigest())
            for name, content in self.contents.items()
        )
        self.export = Export("english", "someone/laya", "f" * 40, files)
        self.faults = []
        self.knows_ranges = True
        self.graph_starts = []
        """The offset that each request for the graph asked for."""
        self.release = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        if pinned := re.fullmatch(r"/[^/]+/[^/]+/resolve/[0-9a-f]{40}/(.+)", self.path):
            return self._begin(302, location=f"/files/{pinned[1]}")
        name = self.path.removeprefix("/files/")
        start = int(self.headers.get("range", "bytes=0-")[6:-1])
        fault = None
        if name == GRAPH:
            hub.graph_starts.append(start)
            fault = hub.faults.pop(0) if hub.faults else None
        if isinstance(fault, int):
            return self._begin(fault)
        start = start if hub.knows_ranges else 0
        content = hub.contents[name]
        self._begin(206 if start else 200, len(content) - start)
        pause = max(start, PAUSE_AT) if fault else start
        with suppress(OSError):
            self.wfile.write(content[start:pause])
            if fault == "stall":
                hub.release.wait()
            if fault != "drop":
                self.wfile.write(content[pause:])
        return None

    def _begin(self, status, length=0, **headers):
        self.send_response(status)
        for name, value in {"content-length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
