"""Puts a failed request into words that name the cause and the fix, and hold no key."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.endpoint import Endpoint
from zengine_lsp.providers.errors.blame import kind_of, tools_blamed
from zengine_lsp.providers.errors.failures import Cause, RequestError
from zengine_lsp.providers.port import ProviderError

_DETAIL_CHARACTERS = 600
_LONGEST_DATED_WAIT = timedelta(days=366)
_TRY_AGAIN = "Try again in a moment."
_CHECK_URL = "Check provider.base_url and provider.kind (OpenAI's formats need /v1 in the URL)."

_WORDS: Mapping[Cause, tuple[str, str]] = {
    "auth": ("refused access", "Set ZENGINE_API_KEY to its key."),
    "no_key": ("was sent nothing", ""),
    "quota": ("says that the allowance is spent", "Check the account's billing and limits."),
    "overflow": (
        "cannot fit the conversation in the model's context window",
        "Start a new chat, or use a model with a larger window.",
    ),
    "stale_reasoning": ("no longer accepts the model's earlier reasoning", "Start a new chat."),
    "rate_limit": ("is limiting requests", "Wait, or use another model."),
    "overloaded": ("is overloaded", _TRY_AGAIN),
    "server": ("failed", _TRY_AGAIN),
    "template": (
        "cannot apply the model's chat template",
        "Use a model whose template supports tools, and start llama-server with --jinja.",
    ),
    "not_found": ("has no such model or path", f"Check model.main. {_CHECK_URL}"),
    "rejected": ("rejected the request", ""),
    "blocked": ("blocked the request for its content", ""),
    "redirect": ("redirects elsewhere", "Set provider.base_url to the final address."),
    "unreachable": ("cannot be reached", "Check that it is up, the network, and any proxy."),
    "certificate": (
        "has a certificate that is not trusted",
        "Add the authority that signed it to your system's store, or name it in SSL_CERT_FILE.",
    ),
    "stalled": ("went silent", "If the model is only slow, raise provider.idle_timeout_secs."),
    "broken_off": ("ended the stream before the reply was complete", _TRY_AGAIN),
    "garbled": ("sent a reply that cannot be read", _TRY_AGAIN),
    "endless": (
        "sent a reply that does not end",
        "Set model.max_output_tokens, or use another model.",
    ),
    "unfinished": ("did not finish its reply", "Try again, or use another model."),
    "not_a_stream": ("did not answer as a model server does", _CHECK_URL),
}

_TOO_MANY_BYTES = ("takes no request of this size", "Use fewer or smaller images and files.")

_FIXES_BY_DETAIL = (
    ("enable-auto-tool-choice", "Start vLLM with --enable-auto-tool-choice --tool-call-parser."),
    ("does not support tools", "Set model.main to a model that can call tools."),
    ("try pulling it", "Fetch it with `ollama pull`, or check model.main."),
    ("anthropic-version", 'Set provider.anthropic_version, for example to "2023-06-01".'),
    (
        "anthropic-workspace-id",
        'Below [provider] in your settings, write headers = { "anthropic-workspace-id" = '
        '"wrkspc_..." } with the id of your workspace.',
    ),
    ("max_tokens|max_output_tokens", "Check model.max_output_tokens."),
)


def summarize(failure: RequestError, endpoint: Endpoint) -> str:
    status = f" (HTTP {failure.status})" if failure.status else ""
    return f"{endpoint.label} {_words(failure)[0]}{status}"


def explain(failure: RequestError, endpoint: Endpoint, tools: Sequence[str] = ()) -> ProviderError:
    """`tools` are the names of those in the request, in their order."""
    detail = _presentable(failure.detail, endpoint)
    sentences = [summarize(failure, endpoint) + (f": {detail}." if detail else ".")]
    fix = _fix(failure, endpoint)
    if failure.wait_secs and failure.cause in ("quota", "rate_limit", "overloaded", "server"):
        sentences.append(_reset_time(failure.wait_secs))
        fix = fix.removeprefix(_TRY_AGAIN)
    sentences.append(fix)
    if failure.request_id:
        sentences.append(f"Request id: {_presentable(failure.request_id, endpoint)}.")
    message = " ".join(filter(None, sentences))
    blamed = tools_blamed(failure, tools)
    return ProviderError(message, kind_of(failure), failure.context_window, blamed)


def _fix(failure: RequestError, endpoint: Endpoint) -> str:
    if failure.cause == "auth" and endpoint.key:
        return f"Check the key in {endpoint.key.source}."
    if failure.cause in ("rejected", "not_found"):
        for pattern, fix in _FIXES_BY_DETAIL:
            if re.search(pattern, failure.detail):
                return fix
    return _words(failure)[1]


def _words(failure: RequestError) -> tuple[str, str]:
    is_about_bytes = failure.cause == "overflow" and kind_of(failure) == "too_large"
    return _TOO_MANY_BYTES if is_about_bytes else _WORDS[failure.cause]


def _presentable(text: str, endpoint: Endpoint) -> str:
    for secret in sorted(endpoint.secrets, key=len, reverse=True):
        key = re.escape(secret)
        # A stand-in such as "x" must not be cut out of ordinary words.
        text = re.sub(key if len(secret) >= 8 else rf"\b{key}\b", "[key]", text)
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", well_formed(text)).strip(" .")
    return text if len(text) <= _DETAIL_CHARACTERS else text[:_DETAIL_CHARACTERS] + "…"


def _reset_time(seconds: float) -> str:
    if seconds > _LONGEST_DATED_WAIT.total_seconds():
        return "The limit resets in more than a year."
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    spans = (f"{round(seconds / size)} {unit}" for unit, size in units if seconds >= 2 * size)
    span = next(spans, f"{seconds:.3g} s")
    moment = datetime.now() + timedelta(seconds=seconds)
    return f"The limit resets in {span}, at {moment:%Y-%m-%d %H:%M}."
