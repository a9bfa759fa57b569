"""Keeps text from a model, a tool or a file from acting on the terminal or editor that shows it."""

import re

from zengine_lsp.text.regex import Regex

# Control characters, those that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = Regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
ESCAPES = Regex(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links and other strings
    r"|[ -/]*[0-OQ-WYZ\\`-~])"  # the short forms
)
# Where a space keeps Markdown or HTML from making a link. Entities can spell any scheme, so the
# syntax is broken as well as the word.
_LINK_JOINT = Regex(
    r"(?<=\])(?=\(|:[ \t]*\S)|(?<=<)(?=a[\s/]|img[\s/]|[\w+.-]+:)|(?<=command:)(?=\S)",
    re.IGNORECASE,
)
_ACTING_SCHEME = r"[a-z-]{0,20}(?:&#?\w+;|\\:)|(?:command|javascript|vscode[\w-]{0,20}):"
_ACTING_LINK_JOINT = Regex(
    rf"(?<=\])(?=[(:][\s<>]*(?:{_ACTING_SCHEME}))|(?<=<)(?=(?:command|vscode[\w-]{{0,20}}):\S)"
    rf"""|(?<=href=)(?=["']?\s*(?:{_ACTING_SCHEME}))""",
    re.IGNORECASE,
)


def harmless(text: str) -> str:
    """The text cannot move the cursor, or reorder what a card shows."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def printable(text: str) -> str:
    """The text without the stand-ins for undecodable bytes, which JSON cannot carry."""
    return text.encode("utf-8", "replace").decode("utf-8")


def without_escapes(text: str) -> str:
    return ESCAPES.sub("", text)


def inert(text: str) -> str:
    """Some editors draw links in a message, and a `command:` link runs when it is clicked."""
    return _LINK_JOINT.sub(" ", harmless(text))


def safe_markdown(text: str) -> str:
    """For a document, whose code must stay as it is: only links that would act are broken."""
    return _ACTING_LINK_JOINT.sub(_gap_after, harmless(text))


def _gap_after(joint: re.Match[str]) -> str:
    """HTML allows a space after `href=`, so that gets an empty value as well."""
    return '"" ' if joint.string[joint.start() - 1] == "=" else " "
