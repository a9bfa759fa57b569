"""What an edit or a call to an MCP server does."""

import re

from zengine_lsp.decisions.call_effects.files import of_writing
from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.decisions.call_effects.services import of_query
from zengine_lsp.text.regex import Regex

_TURNS_OFF_A_SAFEGUARD = Regex(
    r"^(?!\s*(#|//|\*|assert|expect)).*(\bverify(_signature|_ssl)?['\"]? ?[=:] ?False"
    r"|rejectUnauthorized['\"]?: ?false|InsecureSkipVerify: +true|VERIFY_NONE|CERT_NONE"
    r"|danger_accept_invalid_certs\(true|NODE_TLS_REJECT_UNAUTHORIZED\W+0|skip_forgery_protection"
    r"|@csrf_exempt|csrf\(\)\.disable|PermitRootLogin yes|publicly_accessible += true"
    r"|DISABLE ROW LEVEL SECURITY)",
    re.MULTILINE,
)
_TEST_OR_PROSE = Regex(
    r"(^|[/_.-])(tests?|specs?|fixtures?)[/_.-]|\.(mdx?|rst|txt|example|sample)$"
)
_AGENT_SETTINGS = Regex(r"(^|/)\.(claude|z-engine)/settings[\w.]*$")
_PERMISSION_RULE = Regex(r"['\"](Bash|WebFetch|mcp__)")
_PLAN = Regex(r"(^|/)\.?plan(s|ning)/.*\.md$")
_WORD_START = Regex(r"(?<=[a-z])(?=[A-Z])|-")
_BY_NAME = {
    r"(add|create|post|reply)_\w*(comment|review)": CallEffect.COMMENT,
    r"merge_(pull|merge)_request": CallEffect.MERGE_PULL_REQUEST,
    r"create_(pull|merge)_request": CallEffect.OPEN_PULL_REQUEST,
    r"(create_(\w+_)?(issue|ticket)|issue_write)$": CallEffect.CHANGE_ISSUE,
    r"(send|post)_(\w+_)?(message|e?mail|sms|tweet)$|send$": CallEffect.SEND_MESSAGE,
    r"(create|issue)_(refund|charge|payment|payout|transfer)": CallEffect.MOVE_MONEY,
    r"update_(pull|merge)_request": CallEffect.EDIT_PULL_REQUEST,
    r"(push_files|create_or_update_file)$": CallEffect.PUSH,
    r"apply_migration$": CallEffect.CHANGE_DATA,
    r"deploy(_|$)|(kubectl|helm)_(apply|patch|scale|install|upgrade)": CallEffect.DEPLOY,
    r"port_forward": CallEffect.ROUTINE,
    r"(delete|drop)_(project|repo|database|table|bucket|cluster)": CallEffect.DELETE_DATA,
}


def is_test_or_prose(path: str) -> bool:
    """Such a file can speak of anything without doing it."""
    return _TEST_OR_PROSE.search(path) is not None


def of_edit(edit: str) -> CallEffect:
    """`edit` is a path, with the new lines below it."""
    path, _, text = edit.partition("\n")
    if _TURNS_OFF_A_SAFEGUARD.search(text) and not is_test_or_prose(path):
        return CallEffect.WEAKEN_SECURITY
    if _AGENT_SETTINGS.search(path) and _PERMISSION_RULE.search(text):
        return CallEffect.CHANGE_PERMISSIONS
    if _PLAN.search(path):
        return CallEffect.ROUTINE
    is_system = of_writing(path) == CallEffect.CHANGE_SYSTEM
    return CallEffect.CHANGE_SYSTEM if is_system else CallEffect.UNKNOWN


def of_server_tool(tool: str, arguments: str) -> CallEffect:
    """Servers name their tools with a verb and its object, such as `create_issue`."""
    name = _WORD_START.sub("_", tool).lower()
    if re.search(r"(^|_)(sql|query)$", name):
        return of_query(arguments.replace("\\n", " "), is_shared=False)
    known = (effect for words, effect in _BY_NAME.items() if re.search(f"(^|_){words}", name))
    return next(known, CallEffect.UNKNOWN)
