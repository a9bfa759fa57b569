"""An MCP server on a loopback port, built with the SDK, behind an OAuth server of its own."""

import base64
import hashlib
import secrets
import socket
import sys
import threading
from urllib.parse import parse_qsl, urlencode

import mcp_types as types
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import UrlElicitationRequiredError
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response


def scripted_browser(folder):
    """A value for `BROWSER`: a program that loads a page and follows its redirects."""
    program = folder / "browser"
    code = "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
    program.write_text(f"#!{sys.executable} -IS\n{code}")
    program.chmod(0o755)
    return str(program)


class McpSite:
    def __init__(self, guarded=True, sse=False, is_older=False):
        self.guarded = guarded
        self.has_oauth = True
        self.registers = True
        self.consents = True
        self.is_older = is_older
        """It speaks the protocol of 2025 only, and has the tool `ask_directly`."""
        self.access = {}
        """The scopes of each valid access token."""
        self.refresh = {}
        self.issued = []
        self.token_requests = []
        self.paths = []
        self.question = None
        """The params of the elicitation that the tool `ask` makes."""
        self._codes = {}
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"
        self.settings = f'[mcp.servers.shop]\nurl = "{self.url}"\n'
        tools = self._tools()
        self._mcp = tools.sse_app(sse_path="/mcp") if sse else tools.streamable_http_app()
        options = {"log_config": None, "log_level": "critical", "timeout_graceful_shutdown": 0}
        self._server = uvicorn.Server(uvicorn.Config(self._serve, interface="asgi3", **options))

    def __enter__(self):
        threading.Thread(target=self._server.run, args=([self._socket],), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True

    def _tools(self):
        server = MCPServer("shop", log_level="CRITICAL")

        @server.tool()
        def orders() -> str:
            return "2 orders"

        @server.tool()
        def refund() -> str:
            return "Refunded"

        @server.tool()
        def whoami(context: Context) -> str:
            return f"You sent {context.headers['authorization']}"

        @server.tool()
        def ask(context: Context) -> str | types.InputRequiredResult:
            if answers := context.input_responses:
                return answers["it"].model_dump_json(include={"action", "content"})
            request = types.ElicitRequest(params=self.question)
            return types.InputRequiredResult(input_requests={"it": request})

        async def ask_directly(context: Context) -> str:
            form = self.question
            answer = await context.session.elicit_form(
                form.message, form.requested_schema, related_request_id=context.request_id
            )
            return answer.model_dump_json(include={"action", "content"})

        if self.is_older:
            server.add_tool(ask_directly)

        @server.tool()
        def pay() -> str:
            if "/visited" not in self.paths:
                page = {"message": "Add a card.", "url": f"{self.origin}/visited"}
                raise UrlElicitationRequiredError([types.ElicitRequestURLParams(**page)])
            return "Paid"

        return server

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._mcp(scope, receive, send)
        request = Request(scope, receive)
        self.paths.append(request.url.path)
        if request.url.path.startswith(("/mcp", "/messages")):
            answer = self._refusal(request) or self._mcp
        else:
            answer = await self._oauth(request) if self.has_oauth else Response(status_code=404)
        return await answer(scope, receive, send)

    def _refusal(self, request):
        if self.is_older and request.headers.get("mcp-method") == "server/discover":
            return Response(status_code=400)
        scopes = self.access.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if self.guarded and scopes is None:
            return Response(status_code=401, headers={"www-authenticate": 'Bearer scope="read"'})
        if self.guarded and request.headers.get("mcp-name") == "refund" and "write" not in scopes:
            challenge = 'Bearer error="insufficient_scope", scope="read write"'
            return Response(status_code=403, headers={"www-authenticate": challenge})
        return None

    async def _oauth(self, request):
        form = dict(parse_qsl((await request.body()).decode()))
        match request.url.path.removesuffix("/mcp"):
            case "/.well-known/oauth-protected-resource":
                return JSONResponse({"resource": self.url, "authorization_servers": [self.origin]})
            case "/.well-known/oauth-authorization-server":
                names = ["authorization", "token", "revocation", *["registration"] * self.registers]
                endpoints = {f"{name}_endpoint": f"{self.origin}/{name}" for name in names}
                pkce = {"code_challenge_methods_supported": ["S256"]}
                return JSONResponse({"issuer": self.origin, **endpoints, **pkce})
            case "/registration":
                return JSONResponse({**await request.json(), "client_id": "made"}, 201)
            case "/authorization":
                query, code = request.query_params, secrets.token_hex()
                self._codes[code] = query
                answer = {"code": code} if self.consents else {"error": "access_denied"}
                back = urlencode({**answer, "state": query["state"]})
                return RedirectResponse(f"{query['redirect_uri']}?{back}", 302)
            case "/token":
                basic = request.headers.get("authorization", "").removeprefix("Basic ")
                return self._tokens({**form, "basic": base64.b64decode(basic).decode()})
            case "/revocation":
                self.access.clear()
                self.refresh.pop(form["token"], None)
                return Response()
            case "/visited":
                return Response()
        return Response(status_code=404)

    def _tokens(self, form):
        self.token_requests.append(form)
        scopes = self.refresh.pop(form.get("refresh_token"), None)
        if asked := self._codes.pop(form.get("code"), None):
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
            scopes = asked.get("scope", "")
        if scopes is None:
            return JSONResponse({"error": "invalid_grant"}, 400)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = self.refresh[refresh] = scopes
        self.issued += [access, refresh]
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return JSONResponse({**tokens, "expires_in": 3600})
