"""Finds likely credentials in a text, with no model. Every search is linear in its length."""

from dataclasses import dataclass

from zengine_lsp.context.veil import Secret
from zengine_lsp.decisions.credentials.assignments import Assignment, assignments_in
from zengine_lsp.decisions.credentials.formats import known_formats


@dataclass(frozen=True)
class Sighting:
    secrets: tuple[Secret, ...]
    doubts: tuple[Assignment, ...]
    """Assignments that may or may not be of a credential."""


def search(text: str) -> Sighting:
    found = {secret.pieces: secret for secret in known_formats(text)}
    known = {piece for pieces in found for piece in pieces}
    doubts: dict[str, Assignment] = {}
    for each in assignments_in(text):
        if known.isdisjoint(each.parts):
            if each.is_certain:
                found.setdefault(each.secret.pieces, each.secret)
            else:
                doubts.setdefault(each.value, each)
    left = (each for each in doubts.values() if each.secret.pieces not in found)
    return Sighting(tuple(found.values()), tuple(left))
