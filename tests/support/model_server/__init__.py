"""A scripted model behind a real HTTP server that speaks all four model APIs."""

from tests.support.model_server.script import Hold, broken_call, call, http_error, reply, say
from tests.support.model_server.server import ScriptedModel

__all__ = ["Hold", "ScriptedModel", "broken_call", "call", "http_error", "reply", "say"]
