"""A panel client on the raw pipes of `zengine lsp`, for tests that mistreat the server."""

import json
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.support.environment import ZENGINE
from tests.support.watching import PATIENCE


class RawClient:
    def __init__(self, process):
        self.process = process
        self.count = 0
        self.events = []
        """Every event that has been read so far."""

    def send(self, body):
        body = body if isinstance(body, bytes) else json.dumps({"jsonrpc": "2.0", **body}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, **wanted):
        """The next message with these fields. Raises `EOFError` once the server is gone."""
        while True:
            length = int(self.process.stdout.readline().partition(b":")[2].strip() or 1)
            self.process.stdout.readline()
            if len(body := self.process.stdout.read(length)) < length:
                raise EOFError
            message = json.loads(body)
            fields = message.get("params") or message
            if message.get("method") == "zengine/event":
                self.events.append(fields)
            if all(key in fields and fields[key] == value for key, value in wanted.items()):
                return fields

    def request(self, method, params):
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})
        return self.receive(id=self.count)

    def initialize(self, project):
        start = {"rootUri": project.as_uri(), "initializationOptions": {"panel": True}}
        return self.request("initialize", {"capabilities": {}, **start})

    def open(self, mode="bypass"):
        self.chat = {"chatId": self.request("zengine/chat/open", {})["result"]["chatId"]}
        self.request("zengine/chat/setMode", self.chat | {"mode": mode})

    def begin(self, mode="bypass"):
        self.open(mode)
        self.request("zengine/chat/submit", self.chat | {"text": "Go"})

    def run(self, text):
        assert "result" in self.request("zengine/chat/submit", self.chat | {"text": text})
        return self.receive(type="turnFinished")


@contextmanager
def launched(project, environment, wrapper=(), initialized=True, **options):
    """`wrapper` is a command that runs the server, and `options` are those of `Popen`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([*wrapper, *ZENGINE, "lsp"], env=environment, **pipes, **options)
    # A read from a pipe has no time limit, so a server that hangs would hang its test.
    watchdog = threading.Timer(4 * PATIENCE, process.kill)
    watchdog.start()
    try:
        client = RawClient(process)
        if initialized:
            client.initialize(project)
        yield client
    finally:
        watchdog.cancel()
        process.kill()
        with suppress(BrokenPipeError), process:
            pass
