"""The names and values in an env or config file, whatever its format.

One reader serves all formats, as it only looks for a name with a value after it. So it also reads
lines that are commented out and files that do not parse, and it gives each value as it is spelled.
"""

import re
from collections.abc import Iterable, Iterator

from zengine_lsp.secrets.formats import url_passwords
from zengine_lsp.secrets.names import is_public_name, secret_name
from zengine_lsp.secrets.values import is_mixed, is_random, is_unnamed_key
from zengine_lsp.text.regex import Regex

Pair = tuple[str, str]

_NAME = Regex(r"""(?<![\w.-])([\w.-]{2,80}+)["']?[ \t]*(?:=>|[:?]?=|:)[ \t]*""")
_LINE_START = Regex(r"[\s#;-]*(?:(?:export|set|ENV|ARG)\s+)?")
_ANCHOR = Regex(r"(?<=: )&[\w-]+ +(?=[^\s#])")
_QUOTED = Regex(r"""("{3}|'{3})\s*(.{0,4096}?)\s*\1|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\n]|'')*)'""")
_TO_LINE_END = Regex(r"(?:[|>][+-]?\s*\n\s*|(?<=:)\r?\n +(?=[^\s:#]+\r?$))?([^\r\n]{0,4096})", re.M)
_COMMENT = Regex(r"\s+[#;].*")
_WITHIN_A_LINE = Regex(r"""(?:&[a-z]{2,4};|(?!&\w+=|,\s|,$)[^\s"';}<]){0,4096}""", re.MULTILINE)
_PROSE = Regex(r": [a-z]+ [a-z]+ ")
"""As in `echo "PASS: runs as root"`."""
_MARKS_CODE = Regex(r"[()\[\]`,]")
_NEARBY = 80
TEMPLATE_DEFAULT = (
    r"""["']? *[:=] *["']?(?:<%|\{\{)[^\n]{0,200}?"""
    r"""(?:\|\||\) ?\{|\bdefault\(?|\(["'][A-Z][A-Z\d_]+["'],) ?["']([^\n"']+)["']"""
)
"""What follows a name whose value is looked up with a default, as in ERB, Jinja and Helm."""
_IN_SETTINGS = tuple(
    map(
        Regex,
        (
            r"<([\w.-]{2,80})>(?:<!\[CDATA\[)?([^<\n]+?)(?:\]\]>)?</",
            r"<key>([\w.-]{2,80})</key>\s*<string>([^<\n]+)</",
            r'\b(?:key|name)="([\w.:-]{2,80})"\s+value="([^"\n]+)"',
            r"""\bname"?: *["']?([\w.-]{2,80})["']?,?\s+"?value"?: *["']?([^\r\n"']+)""",
            r"(?m)^[ \t]*(requirepass|password|auth_pass)[ \t]+\"?([^\s\"=:]\S*?)[\";]*\r?$",
            rf"""(?m)^[ \t-]*+["']?([\w.-]{{2,80}}+){TEMPLATE_DEFAULT}""",
        ),
    )
)
_OPTION = Regex(r"""--([a-z-]*pass(?:word)?)(?:["'],| )\s*["']?([^\s"'\\-][^\s"']*)""")
_IN_CODE = tuple(
    map(
        Regex,
        (
            r"""(?<![\w.-])([\w.-]{2,80}+)["']?\]? *(?:=>|[:?]?=|:) *"""
            r"""(["'])([^\n"'\\]+)\2(?! *[+.%])""",
            # As in PHP's `define`, and the default of a variable that is looked up.
            r"""\( *["']([A-Z][A-Z\d_]{2,80})["'], *(?:default=)?(["'])([^\n"'\\]+)\2 *\)""",
            r"""(?m)^[ \t]*(?:export |Environment=)?([A-Z][A-Z\d_]{2,80})(?:=| [:?]=) ?()"""
            r"""([^\s"'`$(),;]+)(?=\s|$)""",
            r"""(?m)^ENV ([A-Z][A-Z\d_]{2,80}) +(["']?)([^\s"'$]+)\2\r?$""",
        ),
    )
)
_IN_ADDRESSES = tuple(
    map(
        Regex,
        (
            r"^[\w.-]+:(\S+)@(?:tcp|unix)\(",
            r"^jdbc:oracle:\w+:\w+/(\S+)@",
            # A generated password often has a slash, and not every driver wants it escaped.
            r"^(?!http|file)[\w+]+://[\w.-]*:(?!\d+/)([^\s@/]*/[^\s@]*)@[\w.-]+(?:[:/]|$)",
        ),
    )
)
_NAMES_A_LOGIN = Regex(r"(?:auth|cred(?:ential)?s)$", re.IGNORECASE)
_LOGIN = Regex(r"[\w.@-]+[:/]([^\s/]+)")
_NAMES_A_SECRET_URL = Regex(r"hook|dsn", re.IGNORECASE)
_URL_PART = Regex(r"(?<=[/=])[\w-]{20,}+(?![.:])")
_GROUP = Regex(
    r"""(?im)^([ \t]*+)[^\n]{0,80}?(?<![\w.-])"""
    r"""([\w.-]{0,60}?(?:key|token|secret|password|credential))"""
    r"""s["']?[ \t]*(?:[:=][ \t]*(\[[^\]]{0,4096}|\{[^}]{0,4096}|[^\s#].{0,4096})"""
    r"""|:((?:\r?\n\1(?:[ \t]|- ).*){1,200}))"""
)
_MEMBER = Regex(r"""(?:([\w.-]{1,80})["']? *(?::| =) *["']?)?(?<![\w+/=.~-])([\w+/=.~-]{20,}+)""")


def pairs_in(text: str) -> Iterator[Pair]:
    """Those written as `name = value` or `name: value`."""
    read_to = 0
    for name in _NAME.finditer(text):
        if name.start() < read_to:
            continue
        before = text[max(name.start() - _NEARBY, 0) : name.start()].rpartition("\n")[2]
        start = (_ANCHOR.match(text, name.end()) or name).end()
        if quoted := _QUOTED.match(text, start):
            yield name[1], quoted[2] or quoted[3] or quoted[4] or ""
        elif _LINE_START.fullmatch(before) and (rest := _TO_LINE_END.match(text, start)):
            yield name[1], _COMMENT.sub("", rest[1]).strip()
        elif secret_name(name[1]) and (bare := _WITHIN_A_LINE.match(text, start)):
            read_to = bare.end()
            is_message = before.endswith("${") and bare[0].startswith("?")
            if is_message or _PROSE.match(text, name.end() - 2):
                continue
            if "\\n" in before + text[start : start + _NEARBY].partition("\n")[0]:
                # This is a document or a program inside a JSON string, so most values are code.
                value = bare[0].partition("\\")[0]
                read_to = start + len(value)
                is_literal = is_mixed(value) and not _MARKS_CODE.search(value)
                yield from [(name[1], value)] if is_literal else ()
                continue
            # As in `Server=db;Password=...`, or the default in `${PASSWORD:-...}`.
            yield name[1], bare[0].lstrip("-") if before.endswith("${") else bare[0]


def pairs_in_settings(text: str) -> list[Pair]:
    """Also those in XML, a list of names and values, a template or a command's options."""
    options = (pair for pair in _OPTION.findall(text) if is_mixed(pair[1]))
    return [*pairs_in(text), *(it for each in _IN_SETTINGS for it in each.findall(text)), *options]


def literals_in_code(text: str) -> list[Pair]:
    """Only those whose value cannot be an expression."""
    found = (it for each in _IN_CODE for it in each.findall(text))
    return [(name, value) for name, _, value in found]


def pairs_in_addresses(pairs: list[Pair], text: str, has_keys: bool = False) -> Iterator[Pair]:
    """The passwords in URLs, connection strings and logins, and the keys that a URL is made with.

    With `has_keys`, any URL may have one, and otherwise only that of a webhook or a DSN.
    """
    yield from (("password", it) for it in url_passwords(text))
    for name, value in pairs:
        if "@" in value:
            yield from (("password", it) for each in _IN_ADDRESSES for it in each.findall(value))
        if _NAMES_A_LOGIN.search(name) and (login := _LOGIN.fullmatch(value)):
            yield from [("password", login[1])] if is_mixed(login[1]) else ()
        if "://" in value and _NAMES_A_SECRET_URL.search(name):
            yield from (("token", it) for it in _URL_PART.findall(value) if is_random(it))
        elif "://" in value and has_keys and not is_public_name(name):
            yield from (("token", it) for it in _URL_PART.findall(value) if is_unnamed_key(it))


def pairs_in_groups(text: str) -> Iterator[Pair]:
    """The members of a list or a table that has a name such as `api_keys`."""
    for _, name, inline, block in _GROUP.findall(text):
        if (said := secret_name(name)) is None:
            continue
        yield from generated_values(inline or block)
        if said.kind == "password":
            members = re.split(r"""[\s,\[\]"']+""", inline)
            yield from ((name, it) for it in members if is_mixed(it))


def generated_values(text: str) -> Iterable[Pair]:
    """For a text that is there to hold secrets."""
    members = _MEMBER.findall(text)
    return (
        ("api_key", it) for name, it in members if is_unnamed_key(it) and not is_public_name(name)
    )
