"""The secrets that an env file, a config file or an environment holds."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal

from zengine_lsp.secrets.detection import search
from zengine_lsp.secrets.formats import known_formats, private_keys, url_passwords
from zengine_lsp.secrets.names import HINT, is_public_name, secret_name
from zengine_lsp.secrets.pairs import (
    TEMPLATE_DEFAULT,
    Pair,
    generated_values,
    literals_in_code,
    pairs_in,
    pairs_in_addresses,
    pairs_in_groups,
    pairs_in_settings,
)
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.values import (
    SHORTEST,
    is_example,
    is_mixed,
    is_random,
    is_stand_in,
    is_test_value,
    is_unnamed_key,
    is_word,
    with_letters_unescaped,
)
from zengine_lsp.text.regex import Regex

Format = Literal[
    "env",
    "secrets",
    "config",
    "data",
    "sample",
    "netrc",
    "pgpass",
    "single",
    "code",
    "sample code",
    "key",
    "other",
]
"""`data` is JSON, YAML or XML that may as well be a fixture or a translation, and a `sample` most
likely is one. `single` is a file that holds one secret and nothing else. In an `other` file, only
private keys are looked for. In `secrets`, as in `env`, a random value needs no telling name."""

_FORMATS: tuple[tuple[Format, Regex], ...] = (
    ("key", Regex(r".*\.(?:pem|key|p8|pk8|asc|priv)|.*_(?:rsa|dsa|ecdsa|ed25519)|id_\w+")),
    ("netrc", Regex(r"[._]?netrc|\.authinfo")),
    ("pgpass", Regex(r"\.pgpass|pgpass\.conf")),
    ("code", Regex(r"[\w.-]*(?:settings|config|secrets?)\.(?:py|php|[cm]?[jt]s|rb)")),
    ("code", Regex(r"env(?:[._-][\w.-]*)?\.(?:py|php|[cm][jt]s|[jt]sx|rb|go|rs|java|kt|cs|lua)")),
    ("env", Regex(r"\.?env(?:rc|[._-].*(?<!\.js)(?<!\.ts)(?<!\.md))?|.*\.env|\.dev\.vars")),
    ("env", Regex(r"\.(?:flaskenv|secrets?|(?:bash|zsh)rc|zshenv|(?:z|bash_)?profile)")),
    ("config", Regex(r"[\w.-]*(?:env|secrets?|cred(?:ential)?s|vars)\.(?:sh|bash|zsh)|.*\.plist")),
    ("code", Regex(r".*\.(?:sh|bash|zsh|ps1|tf|hcl)|(?:.*\.)?dockerfile(?:\.\w+)?")),
    ("code", Regex(r"(?:make|just|proc)file(?:\.\w+)?|.*\.service|hosts|inventory")),
    ("secrets", Regex(r"\.?(?:secrets?|credentials)(?:\.\w+)?\.(?:ya?ml|json|toml|ini)")),
    (
        "config",
        Regex(
            r".*\.(?:ini|cfg|conf|cnf|toml|properties|tfvars|xcconfig)|credentials|(?:kube)?config|"
            r"\.(?:npmrc|yarnrc|pypirc|git-credentials|s3cfg|boto|dockercfg|terraformrc)|"
            r"[\w.-]*(?:config|setting|secret|cred|compose|auth|env|values|application|database|"
            r"local|prod|mcp|account|token|vault)[\w.-]*\.(?:ya?ml|json[c5]?|xml)|.*\.config"
        ),
    ),
    ("single", Regex(r"[\w.-]*(?:password|passwd|secret|token|key)(?:\.txt)?")),
    ("data", Regex(r".*\.(?:ya?ml|json[c5]?|xml|tfstate)")),
)
_COMMON_SUFFIXES = tuple(
    f".{suffix}"
    for group in ("py js ts jsx tsx go rs java kt cs rb php c h cpp", "md html css png jpg svg")
    for suffix in group.split()
)
_MAKES_IT_SETTINGS = Regex(r"env|settings|config|secret")
_SAMPLE_FILE = Regex(r"(?:^|[._-])(?:examples?|samples?|template|dist|schema|lock)(?:\.|$)")
_COPY = Regex(r"(?:\.(?:bak|old|orig|backup|local|save)|~)$")

_NETRC_PASSWORD = Regex(r'(?<!\S)(password)\s+"?([^\s"]+)')
_PGPASS_PASSWORD = Regex(r"^(?:[^:\n#]*:){4}(\S+)", re.MULTILINE)
_SCHEME = Regex(r"^(?:Bearer|Basic|[Tt]oken) ")
# An address, a path, a list, a YAML alias or tag, a version, a reference, a call or a duration.
_NO_LITERAL = Regex(
    r"\w+://|(?:\.{1,2}|~)/|/(?:[a-z][a-z0-9_.-]*|Users)(?:/|$)|[A-Z]:\\|"
    r"[\w/.-]+\.(?:json|ya?ml|txt|pem|key|crt|[jt]s|py)$|"
    r"[\[{](?:.*[\]}],?|\s*[\"'].*)$|[*&][a-z_-]+$|![A-Za-z]+(?: |$)|"
    r"[\w-]+-\d+\.\d+[\d.]*$|[\^~<>=v ]*\d+\.[\dx*][a-z\d.+*|<>=^~ -]*$|"
    r"(?:workspace|npm|file|env|vault|arn|op):|[A-Z]+(?:_[A-Z]+)+$|@\w+@$|"
    r"\$[a-z]+[.-][A-Za-z.-]+$|[a-z]+:/?[a-z]+/[a-z\d/.#-]+$|"
    r"[a-z_.]+\(.*\)$|\d{1,5}[a-z]{1,2}$"
)
# After a name such as DB_PASSWORD in an env file, anything else is the password itself.
_NO_PASSWORD = Regex(
    r"\w+://|(?:\.{1,2}|~)/|/(?:[a-z][a-z_.-]*|Users)/|[A-Z]:\\|(?:file|env|vault|arn|op):|"
    r"[\w/.-]+\.(?:json|ya?ml|txt|pem|key|crt)$|<.*>$|\{.*\}$|\$\(|.*\$\{|[%@_]\w+[%@_]$|"
    r"\$(?:[A-Z0-9_]+|[a-z_]+)$|.*(?:\.{3}|\u2026)$|\d(?:\.\d+)+$|"
    r"(?i:.*(?:x{5}|\*{3}|placeholder|redacted|withheld|change.?(?:me|it|this))|"
    r"(?:.*[\W_])?your(?:[\W_]|[a-z]*$))"
)
_OVER_LINES = Regex(r"""(?m)^(?:export )?(\w+)=(["'])([^"'\n]*\n[^"']{1,4096})\2\s*$""")
_NAMES_A_KEY = Regex(r"(?:key|salt|pepper|auth|_pat)$", re.IGNORECASE)
_NAMES_A_THING = Regex(r"(?:user|name|db|database|host)$", re.IGNORECASE)
_PASSPHRASE = Regex(r"[a-z0-9 ]{16,100}|(?=.*\d)\S+(?: \S+){1,2}")
_APP_PASSWORD = Regex(r"[a-z]{4}(?: [a-z]{4}){3}")
_SAYS_WHOSE_PASSWORD = Regex(r"[a-z]_pass(?:word|wd)?_[a-z\d]+$", re.IGNORECASE)
_SAYS_WHOSE_KEY = Regex(
    r"(?:api|secret|signing|encryption)_?key_(?!location|source|param|rotation|strategy|env|var)"
    r"[a-z]+$",
    re.IGNORECASE,
)
_SAYS_PASSWORD = Regex(r"passw(?:or)?d|(?<![a-z])pass(?![a-z])", re.IGNORECASE)
_NOT_IN_A_NAME = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_.-" else 32 for byte in range(256)
)
_ENCODED = Regex(r"\d[A-Za-z]+\d")
_NEXT_DEFAULT = Regex(TEMPLATE_DEFAULT)
_NEXT_VALUE = Regex(
    r"""["']?[\s:=>,|]+(?:[+-]\s+|<!\[CDATA\[)?(?:"?value"?\s*[:=]\s*)?"""
    r"""(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s<]*[^\s<"',;}]))"""
)
_SHORTEST = 4
_LONGEST_NAME = 80
_AROUND = 160
_SHORTEST_CHOSEN = 8
_SHORTEST_KEY = 10
_LONGEST_KEY = 128
_SHORTEST_PHRASE = 16


def format_of(file_name: str) -> Format | None:
    """How to read a file for its secrets. None for other files, and for `.env.example`."""
    name = file_name.lower()
    if name.endswith(_COMMON_SUFFIXES) and not _MAKES_IT_SETTINGS.search(name):
        # Most files of a large project end here.
        return None
    name = _COPY.sub("", name)
    found = next((each for each, pattern in _FORMATS if pattern.fullmatch(name)), None)
    return None if found and _SAMPLE_FILE.search(name) else found


def secrets_in_file(text: str, file_format: Format) -> Iterator[Secret]:
    match file_format:
        case "other":
            yield from private_keys(text)
        case "key":
            yield from private_keys(text)
            yield from _whole_file(text, "secret_key")
        case "single":
            yield from private_keys(text)
            yield from _whole_file(text, "password")
        case "sample code":
            yield from search(text).secrets
        case "code":
            yield from search(text).secrets
            # A short word in code is a default or a label.
            literals = (it for it in literals_in_code(text) if len(it[1]) >= _SHORTEST_CHOSEN)
            yield from _among([it for it in literals if not is_test_value(it[1])], "data")
        case "netrc":
            yield from _among(_NETRC_PASSWORD.findall(text), "env")
        case "pgpass":
            yield from _among([("password", it) for it in _PGPASS_PASSWORD.findall(text)], "env")
        case "data" | "sample":
            # Any other key of a known form is recognised wherever it turns up.
            passwords = (it for it in url_passwords(text) if len(it) >= SHORTEST)
            yield from (Secret("password in a URL", (it,)) for it in passwords)
            yield from private_keys(text)
            if excerpt := "\n".join(_likely_passages(text, file_format)):
                yield from _among(pairs_in_settings(excerpt), file_format)
        case "env" | "secrets" | "config":
            yield from known_formats(text)
            pairs = pairs_in_settings(text)
            if file_format == "env":
                values = _OVER_LINES.findall(text)
                pairs += [(name, line) for name, _, it in values for line in it.splitlines()]
            pairs += list(pairs_in_addresses(pairs, text, has_keys=file_format != "config"))
            pairs += generated_values(text) if file_format == "secrets" else pairs_in_groups(text)
            yield from _among(pairs, "env" if file_format == "env" else "config")


def secrets_in_environment(environment: Mapping[str, str]) -> Iterator[Secret]:
    # Shells keep folders in these two.
    pairs = [pair for pair in environment.items() if pair[0] not in ("PWD", "OLDPWD")]
    values = "\n".join(value for _, value in pairs)
    yield from known_formats(values)
    certain = [it for it in pairs if (said := secret_name(it[0])) and said.is_certain]
    things = [it for it in pairs if _NAMES_A_THING.search(it[0]) and is_word(it[1])]
    pairs += [*pairs_in(values), *pairs_in_addresses(pairs, values)]
    # A word in place of an API key is a stand-in, for a server that checks none.
    found = dict.fromkeys([*_among(pairs, "config"), *_among([*certain, *things], "env")])
    yield from (it for it in found if it.kind != "key" or not is_word(it.pieces[0]))


def _likely_passages(text: str, file_format: Format) -> Iterator[str]:
    """The lines around each value that may be a secret. Reading every pair is far slower."""
    for name in _secret_names_in(text):
        seen, end = set(), 0
        while (start := text.find(name, end)) >= 0:
            end = start + len(name)
            after = _NEXT_DEFAULT.match(text, end) or _NEXT_VALUE.match(text, end)
            if after is None or (value := after[1] or after[2] or after[3]) in seen:
                continue
            if _kind(name, _SCHEME.sub("", value), file_format):
                yield _lines_around(text, start, after.end())
            else:
                seen.add(value)


def _lines_around(text: str, start: int, end: int) -> str:
    """A line that would be cut is left out, unless the passage itself is in it."""
    before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
    before = before[before.find("\n") + 1 :] if start > _AROUND else before
    after = after.rsplit("\n", 1)[0] if end + _AROUND < len(text) else after
    return before + text[start:end] + after


def _secret_names_in(text: str) -> Iterator[str]:
    words = set(text.encode(errors="replace").translate(_NOT_IN_A_NAME).split())
    return filter(None, map(_as_secret_name, words))


@lru_cache(maxsize=65536)
def _as_secret_name(word: bytes) -> str | None:
    name = word.decode(errors="replace")
    is_name = len(name) <= _LONGEST_NAME and not _ENCODED.search(name)
    return name if is_name and HINT.search(name.lower()) and secret_name(name) else None


def _whole_file(text: str, name: str) -> Iterator[Secret]:
    if len(words := text.split(maxsplit=1)) == 1:
        yield from _among([(name, words[0])], "data")


def _among(pairs: list[Pair], file_format: Format) -> Iterator[Secret]:
    kinds = [(_kind(name, _SCHEME.sub("", value), file_format), value) for name, value in pairs]
    # A password that is also the name of the user or the database is all over the project.
    names = {it for name, it in pairs if _NAMES_A_THING.search(name) and not is_mixed(it)}
    for kind, value in kinds:
        if kind is not None and value not in names:
            yield Secret(kind, (_SCHEME.sub("", value),))


def _kind(name: str, value: str, file_format: Format) -> str | None:
    """What kind of secret a value is. None for a placeholder, a reference or a plain setting."""
    said = secret_name(name)
    value = with_letters_unescaped(value)
    if file_format == "env" and name.endswith("_TOKEN") and "PUB" not in name:
        said = said or secret_name("token")
    if len(value) < _SHORTEST or (said is None and file_format != "env"):
        return None
    if file_format == "sample" and said and not said.is_certain and len(value) > _LONGEST_KEY:
        # Recorded traffic is full of signatures and cookies.
        return None
    if file_format == "env" and said is not None and said.is_certain:
        stands_in = _NO_PASSWORD.match(value) is not None
    else:
        stands_in = _NO_LITERAL.match(value) is not None or is_stand_in(value)
    if stands_in or is_example(value) or "\n" in value:
        return None
    is_generated = is_random(value) and is_mixed(value)
    if said is None:
        return "key" if is_unnamed_key(value) and not is_public_name(name) else None
    if not said.is_certain and file_format in ("env", "config") and _is_password(name, value):
        return said.kind
    if not said.is_certain and file_format == "env" and _is_key(name, value):
        return said.kind
    if not said.is_certain:
        may_be_chosen = said.kind != "key" or (_NAMES_A_KEY.search(name) and "/" not in value)
        is_chosen = file_format == "env" and may_be_chosen and " " not in value
        is_chosen = is_chosen and (is_mixed(value) or len(value) >= _SHORTEST_PHRASE)
        return said.kind if (is_chosen or is_generated) and len(value) >= _SHORTEST_KEY else None
    if " " in value:
        is_phrase = said.kind in ("password", "secret") and "password" not in value.lower()
        is_plain = file_format == "config" and _PASSPHRASE.fullmatch(value)
        return (
            said.kind
            if is_phrase and (file_format == "env" or is_plain or _APP_PASSWORD.fullmatch(value))
            else None
        )
    if value.isdigit():
        return said.kind if said.kind == "password" or len(value) >= _SHORTEST_KEY else None
    if file_format in ("data", "sample") and not (is_mixed(value) or is_random(value)):
        is_chosen = file_format == "data" and said.kind == "password" and value.islower()
        return said.kind if is_chosen else None
    return said.kind


def _is_password(name: str, value: str) -> bool:
    """For a name that goes on after `password`, as both `DB_PASSWORD_RO` and `PASSWORD_RULE` do."""
    if not _SAYS_PASSWORD.search(name) or " " in value or "passw" in value.lower():
        return False
    if is_mixed(value):
        return len(value) >= _SHORTEST_CHOSEN
    return (
        len(value) >= _SHORTEST_KEY and value.isalpha() and bool(_SAYS_WHOSE_PASSWORD.search(name))
    )


def _is_key(name: str, value: str) -> bool:
    """For a name that goes on after `api_key`, as both `API_KEY_MAPS` and `API_KEY_SOURCE` do."""
    is_one_word = len(value) >= _SHORTEST_KEY and " " not in value and not value.isdigit()
    return is_one_word and _SAYS_WHOSE_KEY.search(name) is not None
