"""Picks the passages of a large data file that may hold a secret, by a few telling names."""

import re

_ASSIGNED = rb"""\\?["']? ?[:=>] ?\\?["']?[^\s"'{\[<]{4}|",\s*"value"|\s+value:"""
_SIGNS = (
    *(b"%s(?:%s)" % (name, _ASSIGNED) for name in (b"password", b"passwd", b"secret", b"token")),
    rb"key(?<=(?:api|ess|ret|ate)key)(?:%s)" % _ASSIGNED,
    rb"_key(?<=(?:api|ess|ret|ate)_key)(?:%s)" % _ASSIGNED,
    rb"""://[^\s:/"']*:[^\s/"']+@""",
)
"""Each opens with a literal, which `re` finds quickly."""
_PRIVATE_KEY = rb"(?s)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY.{0,20000}?-----END"
_BEFORE = 80
_REST = rb"[^\n]{0,1024}(?:\n[^\n]{0,1024})?"
_MOST_PASSAGES = 2000
"""For one name. A file with more is a table of records, such as a dump of users."""


def skimmed(content: bytes) -> str:
    lowered, rest = content.lower(), re.compile(_REST)
    passages = re.findall(_PRIVATE_KEY, content)
    for sign in _SIGNS:
        for _, found in zip(range(_MOST_PASSAGES), re.finditer(sign, lowered), strict=False):
            end = (rest.match(content, found.end()) or found).end()
            passages.append(content[max(found.start() - _BEFORE, 0) : end])
    return b"\n".join(dict.fromkeys(passages)).decode(errors="replace")
