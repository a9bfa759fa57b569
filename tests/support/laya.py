"""A toy model with the inputs and outputs of Laya's ONNX export, and a hub to download it from."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from zengine_lsp.decisions.runtimes.laya.exports import Export, File

GRAPH = "onnx/model.onnx"
PAUSE_AT = 1_000_000
"""How much of the graph a hub sends before it drops the connection or stalls."""


@cache
def toy_export():
    """The export's files by name. An option's score is a random number for its place in the row."""
    import numpy
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer, models, pre_tokenizers

    special = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "sep", "mask", "cls")}
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(list(special.values()))

    inputs = [
        helper.make_tensor_value_info(name, kind, shape)
        for name, kind, shape in (
            ("input_ids", TensorProto.INT64, ["B", "S"]),
            ("attention_mask", TensorProto.INT64, ["B", "S"]),
            ("marker_pos", TensorProto.INT64, ["B", "K"]),
            ("marker_mask", TensorProto.BOOL, ["B", "K"]),
            ("qtype", TensorProto.INT64, ["B"]),
        )
    ]
    # There are enough scores to make the file longer than PAUSE_AT.
    scores = numpy.random.default_rng(0).standard_normal(260_000, numpy.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["scores", "marker_pos"], ["logits"])],
        "toy",
        inputs,
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["B", "K"])],
        [numpy_helper.from_array(scores, "scores")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    settings = {"max_len": 256, "head_max_len": 128, "temperature": [1.6, 1.2, 1.9]}
    return {
        "config.json": json.dumps({"laya": settings}).encode(),
        "tokenizer_config.json": json.dumps(special).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        GRAPH: model.SerializeToString(),
    }


class Hub:
    """Serves the toy export as `english`, through a redirect as the real hub does.

    `faults` says what happens to the next requests for the graph: `drop`, `stall` or a status.
    """

    def __init__(self):
        self.contents = dict(toy_export())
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
