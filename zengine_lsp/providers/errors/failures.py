"""Works out why a request failed, and whether sending it again can help."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.providers.errors.waits import wait_asked_for
from zengine_lsp.text.json_text import parse_json

Cause = Literal[
    "auth",
    "no_key",
    "quota",
    "overflow",
    "stale_reasoning",
    "rate_limit",
    "overloaded",
    "server",
    "template",
    "not_found",
    "rejected",
    "blocked",
    "redirect",
    "unreachable",
    "certificate",
    "stalled",
    "broken_off",
    "garbled",
    "endless",
    "unfinished",
    "not_a_stream",
]

_PASSING: frozenset[Cause] = frozenset(
    {"rate_limit", "overloaded", "server", "unreachable", "stalled", "broken_off", "garbled"}
)


@dataclass
class RequestError(Exception):
    """One attempt failed."""

    cause: Cause
    detail: str = ""
    """The server's own words. They may repeat the key."""
    status: int | None = None
    request_id: str | None = None
    wait_secs: float | None = None
    """How long the server asks to be left alone."""
    should_retry: bool | None = None
    """The server's own verdict."""
    context_window: int | None = None
    codes: str = ""
    """The error's type and code, and the parameter that it is about."""

    @property
    def is_passing(self) -> bool:
        return self.cause in _PASSING if self.should_retry is None else self.should_retry


# These are matched against an error's type, code and message together. They outrank the status,
# which differs between servers and between versions of one server.
_SIGNS: tuple[tuple[Cause, str], ...] = (
    ("quota", r"insufficient_quota|billing_error|credit balance is too low|insufficient balance"),
    (
        "overflow",
        r"exceed_context_size_error|context_length_exceeded|request_too_large|prompt is too long"
        r"|maximum context length|exceeds? (the )?(\w+ )?context (size|window|limit|length)"
        r"|input token count.*exceeds|context length of only|greater than the context length"
        r"|no user query found|maximum (prompt|model) length|model's context length"
        r"|model token limit|prompt token count .*exceeds|input is too long"
        r"|prompt too long|prompt exceeds max length|maximum allowed input length"
        r"|context.?window.?exceed|context length exceeded|reduce the length of the messages"
        r"|range of input length should be|configured context size is"
        r"|length of all messages is too long|too many input tokens"
        # It comes as a rate limit, but one request is over it, so that no wait can help.
        r"|request too large for .* on tokens per",
    ),
    (
        "stale_reasoning",
        r"bound to a different conversation|invalid .?signature.? in .?thinking"
        r"|thinking.? blocks .*cannot be modified|thought.signature|invalid_encrypted_content"
        r"|encrypted content .*could not be|without its required .?(reasoning|following)",
    ),
    (
        "blocked",
        r"content.?filter|content.(management.)?policy|(bio|cyber)_policy|usage polic(y|ies)"
        r"|(input|prompt|content) was flagged|data_?inspection_?failed|content exists risk",
    ),
    ("auth", r"authentication_error|invalid_api_key|api key not valid|(valid|incorrect) api key"),
    # Groq answers a call that its model wrote badly with a 400.
    ("garbled", r"tool_use_failed"),
    ("template", r"jinja|chat template"),
    ("overloaded", r"overloaded"),
)

_WINDOW_PATTERNS = (
    r"maximum (?:context|prompt|model) length (?:is |of |\()(\d+)",
    r"allowed input length of (\d+)",
    r"input length should be \[\d+, ?(\d+)",
    r"Max Input Tokens=(\d+)",
    r"with (\d+) maximum context length",
    r"tokens > (\d+) maximum",
    r"context limit: \d+ \+ \d+ > (\d+)",
    r"context (?:size|window|length) (?:\(|of |is )(\d+)",
    r"(?:configured|exceeds the) limit of (\d+)",
    r"(?:token limit:|while limit is) (\d+)",
    r"tokens allowed \((\d+)\)",
    r"context length of only (\d+)",
    r"n_ctx: (\d+)",
    r"too large for .* on tokens per [^:]*: Limit (\d+)",
)

_STATUSES: Mapping[int, Cause] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    405: "not_found",
    408: "server",
    409: "server",
    413: "overflow",
    429: "rate_limit",
    501: "not_found",
    503: "overloaded",
    529: "overloaded",
}

# An error inside a stream has no status of its own.
_STREAM_SIGNS: tuple[tuple[Cause, str], ...] = (
    ("rate_limit", r"rate_limit"),
    ("auth", r"permission_error"),
    ("not_found", r"not_found"),
    ("rejected", r"invalid_|_policy|image_|_image|data_residency"),
)


def read_failure(
    body: str, status: int | None = None, headers: Mapping[str, str] | None = None
) -> RequestError:
    """Read an error response, or with no status, an error event of a stream."""
    headers = headers or {}
    error = _error_object(body)
    detail = str(error.get("message") or error.get("detail") or "")
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        # OpenRouter keeps the words of the provider behind it here.
        detail += f" {metadata['raw']}"
    codes = f"{error.get('type', '')} {error.get('code', '')}"
    code = error.get("code")
    stated_status = code if isinstance(code, int) and 400 <= code < 600 else None
    cause = _cause(codes, detail, status or stated_status)
    return RequestError(
        cause,
        detail=detail or codes.strip(),
        status=status,
        request_id=headers.get("request-id") or headers.get("x-request-id"),
        wait_secs=wait_asked_for(headers, body, detail),
        should_retry={"true": True, "false": False}.get(headers.get("x-should-retry", "")),
        context_window=_window(error, detail) if cause == "overflow" else None,
        codes=f"{codes} {error.get('param') or ''}",
    )


def _error_object(body: str) -> JsonObject:
    try:
        parsed = parse_json(body)
    except ValueError:
        page_title = re.search(r"<title>(.*?)</title>", body, re.IGNORECASE | re.DOTALL)
        return {"message": page_title[1] if page_title else body}
    if isinstance(parsed, list) and parsed:
        parsed = parsed[0]
    if isinstance(parsed, dict):
        parsed = parsed.get("error") or parsed
    return parsed if isinstance(parsed, dict) else {"message": parsed}


def _cause(codes: str, detail: str, status: int | None) -> Cause:
    for cause, pattern in _SIGNS:
        # A limit, an outage or a closed account may cite a policy too.
        is_possible = cause != "blocked" or status in (None, 400, 403, 422, 451)
        if is_possible and re.search(pattern, f"{codes} {detail}", re.IGNORECASE):
            return cause
    if status is None:
        signs = (cause for cause, pattern in _STREAM_SIGNS if re.search(pattern, codes))
        return next(signs, "server")
    if status < 400:
        return "redirect"
    return _STATUSES.get(status, "server" if status >= 500 else "rejected")


def _window(error: JsonObject, detail: str) -> int | None:
    stated = error.get("n_ctx")
    if isinstance(stated, int) and stated > 0:
        return stated
    detail = re.sub(r"(?<=\d),(?=\d{3}\b)", "", detail)
    for pattern in _WINDOW_PATTERNS:
        if found := re.search(pattern, detail):
            return int(found[1]) or None
    return None
