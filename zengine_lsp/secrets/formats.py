"""Credentials that their form alone gives away."""

import re
from collections.abc import Iterator

from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.values import SHORTEST, is_example, is_mixed, is_stand_in
from zengine_lsp.text.regex import Regex

# Each pattern opens with a literal, which `re` finds quickly, and then looks behind it.
_KEYS = tuple(
    (kind, Regex(rf"{start}(?<![A-Za-z0-9]{start}){rest}", re.ASCII))
    for kind, start, rest in (
        ("AWS key", "A[KS]IA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
        ("GitHub token", "gh[pousr]_", r"[A-Za-z0-9]{30,}"),
        ("GitHub token", "github_pat_", r"\w{40,}"),
        ("GitLab token", "glpat-", r"[\w-]{20,}"),
        ("Slack token", "xox[abeoprs]-", r"\d[A-Za-z0-9-]{10,}"),
        ("Slack token", "xapp-", r"\d-[A-Za-z0-9-]{10,}"),
        ("Slack webhook", r"hooks\.slack\.com/", r"(?:services|workflows)/[A-Za-z0-9/]{30,}"),
        ("Anthropic key", "sk-ant-", r"[\w-]{20,}"),
        ("OpenAI key", "sk-", r"(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
        ("Stripe key", "[sr]k_(?:live|test)_", r"[A-Za-z0-9]{16,}"),
        ("Stripe key", "whsec_", r"[A-Za-z0-9]{24,}"),
        ("Google key", "AIza", r"[\w-]{30,}"),
        ("Google key", "GOCSPX-", r"[\w-]{20,}"),
        ("Google key", r"ya29\.", r"[\w.-]{30,}"),
        ("npm token", "npm_", r"[A-Za-z0-9]{36,}"),
        ("PyPI token", "pypi-AgE", r"[\w-]{50,}"),
        ("SendGrid key", r"SG\.", r"[\w-]{16,32}\.[\w-]{30,64}"),
        ("Hugging Face token", "hf_", r"[A-Za-z0-9]{34,}"),
        ("OpenRouter key", "sk-or-v1-", r"[0-9a-f]{48,}"),
        ("Groq key", "gsk_", r"[A-Za-z0-9]{48,}"),
        ("Tavily key", "tvly-", r"(?:[a-z]{3,4}-)?[A-Za-z0-9]{30,}"),
        ("Shopify token", "shp(?:at|ca|pa|ss)_", r"[0-9a-f]{32}"),
        ("DigitalOcean token", "do[opr]_v1_", r"[0-9a-f]{64}"),
        ("Docker token", "dckr_pat_", r"[\w-]{24,}"),
        ("Vault token", r"hvs\.", r"[\w-]{24,}"),
        ("age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
        ("JWT", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    )
)
_BLANKED = Regex(r"x{8}|your[_-]", re.IGNORECASE)
_URL_PASSWORD = Regex(
    r"://(?!git@)([^\s:/\"'<>]{0,128}+):([^\s/\"'<>]{1,256})@([\w.\[-]{1,255})(?::\d{1,5})?"
    r"(?:/(\w{1,64}))?"
)
_USUAL_IN_EXAMPLES = Regex(
    r"(?:my|the|a|some|db)?[_-]?(?:pass(?:word|wd)?|secret|token|example|test)\w{0,3}",
    re.IGNORECASE,
)
_KEY_BEGINS = Regex(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE_BREAK = Regex(r"\\+[rn]|\r?\n")
_BASE64 = Regex(r"[A-Za-z0-9+/]+={0,2}")
_SHORTEST_KEY_LINE = 16
_LONGEST_KEY = 20_000


def known_formats(text: str) -> Iterator[Secret]:
    for kind, pattern in _KEYS:
        for value in pattern.findall(text):
            if not _BLANKED.search(value):
                yield Secret(kind, (value,))
    for password in url_passwords(text):
        if len(password) >= SHORTEST:
            yield Secret("password in a URL", (password,))
    yield from private_keys(text)


def url_passwords(text: str) -> Iterator[str]:
    for user, password, host, database in _URL_PASSWORD.findall(text):
        is_usual = _USUAL_IN_EXAMPLES.fullmatch(password) or is_example(password)
        if not (is_usual or is_stand_in(password) or password in (user, host, database)):
            yield password


def private_keys(text: str) -> Iterator[Secret]:
    """A key is withheld line by line, as Read and Grep put numbers and paths between its lines."""
    for rest in _KEY_BEGINS.split(text)[1:]:
        body, end, _ = rest[:_LONGEST_KEY].partition("-----END")
        pieces: list[str] = []
        for line in _KEY_LINE_BREAK.split(body):
            runs = _BASE64.findall(line)
            encoded = [run for run in runs if len(run) >= _SHORTEST_KEY_LINE and is_mixed(run)]
            if encoded:
                pieces += encoded
            elif pieces and end and runs and len(runs[-1]) >= SHORTEST:
                pieces.append(runs[-1])
            elif pieces and not end and line:
                break
            elif len(runs) > 1 and not pieces and not end and ":" not in line:
                # Code that only names the header.
                break
        if pieces:
            yield Secret("private key", tuple(dict.fromkeys(pieces)))
