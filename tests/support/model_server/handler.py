"""One client's connection to the scripted model."""

import contextlib
import json
import select
import socket
from http.server import BaseHTTPRequestHandler

from tests.support.model_server import anthropic_api, chat_api, ollama_api, responses_api
from tests.support.model_server.script import HttpError, Pending

APIS = {
    "/v1/messages": anthropic_api,
    "/v1/chat/completions": chat_api,
    "/v1/responses": responses_api,
    "/api/chat": ollama_api,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format, *arguments):
        """Keep the output of tests clean."""

    def handle(self):
        self.model = self.server.model
        self.model.connections.append(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send_whole(*self.model.look_up(self.path, self.headers, b""))

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        api = APIS.get(self.path)
        if api is None:
            self._send_whole(*self.model.look_up(self.path, self.headers, raw))
            return
        request, answer = self.model.answer(api, self.path, raw, self.headers)
        if isinstance(answer, HttpError):
            self._send_whole(answer.status, answer.body, answer.headers)
            return
        self.send_response(200)
        self.send_header("content-type", api.CONTENT_TYPE)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        if isinstance(answer, bytes):
            self._send_chunks([answer])
        else:
            self._stream(api, request, answer)
        self.wfile.write(b"0\r\n\r\n")

    def _stream(self, api, request, reply):
        if isinstance(reply, Pending):
            reply = self._wait_for(api, reply)
        reply = self.model.fill_in(reply, request)
        self._send_chunks(api.opening(reply, request.body))
        if reply.hold:
            self._hold(reply.hold)
        self._send_chunks(api.calls(reply, request.body))
        if not reply.cut:
            self._send_chunks(api.ending(reply, request.body))

    def _wait_for(self, api, pending):
        while (reply := pending.poll()) is None:
            self._send_chunks([api.KEEP_ALIVE])
            if self._client_left(within=0.2):
                raise ConnectionResetError
        return reply

    def _hold(self, hold):
        hold.reached.set()
        while not hold.released.is_set():
            if self._client_left(within=0.005):
                hold.disconnected.set()
                raise ConnectionResetError

    def _client_left(self, within):
        readable, _, _ = select.select([self.connection], [], [], within)
        try:
            return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def _send_chunks(self, chunks):
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def _send_whole(self, status, body, headers=None):
        if not isinstance(body, str | bytes):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        self.send_response(status)
        fixed = {"content-type": "application/json", "content-length": len(body)}
        for name, value in {**fixed, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
