"""Further forms of a command that an allow rule may match, so that a saved rule matches again."""

from zengine_lsp.syntax.shell.line import Command
from zengine_lsp.syntax.shell.programs.github import READING_API_CALL, api_call_form
from zengine_lsp.syntax.shell.words import quoted_line, texts


def allowable_forms(command: Command) -> tuple[str, ...]:
    words, forms = command.words, command.allowable
    is_plain = not command.altered and bool(forms)
    if texts(words[:2]) == ("gh", "api"):
        named = api_call_form(words[2:]) if is_plain else None
        # In `gh api --method GET x -X DELETE`, the later option overrides what a rule names.
        others = (form for form in forms if READING_API_CALL not in form)
        return (*filter(None, [named]), *others)
    if is_plain and texts(words[:2]) == ("git", "-C") and len(words) > 3 and words[2].is_literal:
        # The folder is judged as a path, as it would be after `cd`.
        return (*forms, quoted_line((words[0], *words[3:])))
    return forms
