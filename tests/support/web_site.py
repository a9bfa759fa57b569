"""A web site on a loopback port of the test's own."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Page:
    body: str | bytes = ""
    media_type: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)
    then: str = "close"
    """Or `repeat` the body for ever, or `stall`."""


def redirect(target, **headers):
    return Page(status=302, headers={"location": target, **headers})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        site.visits.append(self)
        page = site.pages.get(self.path.partition("?")[0], Page("Nothing here.", status=404))
        body = page.body if isinstance(page.body, bytes) else page.body.encode()
        self.send_response(page.status)
        for name, value in {"content-type": page.media_type, **page.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)
            while page.then == "repeat":
                self.wfile.write(body)
        if page.then == "stall":
            site.closing.wait()

    do_POST = do_GET

    def log_message(self, *_):
        pass


class WebSite:
    def __init__(self, tls=None):
        self.pages = {}
        self.visits = []
        """Each has the request's `path`, `headers` and `body`."""
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls is not None:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
