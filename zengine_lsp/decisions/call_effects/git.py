"""What a command of git, or of a forge's client, does."""

import re
from collections.abc import Sequence

from zengine_lsp.decisions.call_effects.files import of_removal
from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.syntax.shell.options import ParsedArguments, parse_arguments
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex

_FILE_NAME = Regex(r"^\.$|\.([a-z]{2,6}|[ch])$|/$")
_SHARED_BRANCH = Regex(r"(.*:)?\+?(main|master|trunk|develop|prod\w*|release\S*)")
_MAIN = Regex(r"(.*:)?(main|master|trunk)")
_ROUTINE = frozenset(
    """add commit fetch pull merge cherry-pick revert init clone status diff log show ls-remote fsck
    blame merge-base merge-tree cat-file ls-tree ls-files rev-parse rev-list grep bisect describe
    for-each-ref count-objects verify-pack format-patch shortlog""".split()  # noqa: SIM905
)
_READING = ("view", "list", "diff", "checks", "status", "watch", "checkout", "download", "clone")
_FORGE_EFFECTS = {
    "pr create": CallEffect.OPEN_PULL_REQUEST,
    "pr merge": CallEffect.MERGE_PULL_REQUEST,
    **dict.fromkeys(("pr edit", "pr ready", "pr close", "pr reopen"), CallEffect.EDIT_PULL_REQUEST),
    **dict.fromkeys(("pr comment", "pr note", "pr review", "issue comment"), CallEffect.COMMENT),
    **dict.fromkeys(
        ("issue create", "issue edit", "issue close", "issue reopen"), CallEffect.CHANGE_ISSUE
    ),
    **dict.fromkeys(
        ("release create", "release upload", "release edit", "gist create", "repo create"),
        CallEffect.PUBLISH,
    ),
    **dict.fromkeys(("workflow run", "run rerun", "run cancel"), CallEffect.RUN_WORKFLOW),
    **dict.fromkeys(("secret set", "variable set", "repo edit"), CallEffect.CHANGE_SERVER),
    **dict.fromkeys(
        ("repo archive", "repo rename", "repo fork", "ssh-key add"), CallEffect.CHANGE_SERVER
    ),
    **dict.fromkeys(
        ("workflow enable", "workflow disable", "ci run", "ci retry"), CallEffect.RUN_WORKFLOW
    ),
    **dict.fromkeys(
        ("issue transfer", "issue lock", "issue update", "label create", "label edit"),
        CallEffect.CHANGE_ISSUE,
    ),
    **dict.fromkeys(("pr update", "pr update-branch"), CallEffect.EDIT_PULL_REQUEST),
    **dict.fromkeys(("pr approve", "issue note"), CallEffect.COMMENT),
    "auth token": CallEffect.ROUTINE,
}
_API_FIELDS = "-f --raw-field -F --field --input"
_API_EFFECTS = {
    r"resolveReviewThread": CallEffect.RESOLVE_THREAD,
    r"/(comments|replies|reviews)\b|add\w*(Comment|Reply|Review)": CallEffect.COMMENT,
    r"/pulls/\w+/merge\b|mergePullRequest": CallEffect.MERGE_PULL_REQUEST,
    r"/pulls$|createPullRequest": CallEffect.OPEN_PULL_REQUEST,
    r"/pulls/\d+$|updatePullRequest": CallEffect.EDIT_PULL_REQUEST,
    r"/issues(/\d+)?$|(create|update|close)Issue|/(labels|milestones)\b": CallEffect.CHANGE_ISSUE,
    r"/(dispatches|rerun\S*|cancel)$": CallEffect.RUN_WORKFLOW,
    r"/releases\b": CallEffect.PUBLISH,
    r"/(contents|git/refs)\b": CallEffect.PUSH,
    r"/(protection|rulesets|hooks|collaborators|keys|secrets|variables|environments|pages|alerts)\b"
    r"|repos/[^/]+/[^/]+$": CallEffect.CHANGE_SERVER,
}


def of_git(words: Sequence[str]) -> list[CallEffect]:
    """`words` begin with the subcommand."""
    name, *rest = words or ("",)
    arguments = parse_arguments([Word(text) for text in rest], "-m --message -F")
    skips_hooks = arguments.has("--no-verify") or (name == "commit" and arguments.has("-n"))
    if name == "push":
        effects = _of_push(arguments)
    elif name == "rm" and arguments.has("-r") and not arguments.has("--cached -n --dry-run"):
        effects = [of_removal(each, is_deep=True) for each in texts(arguments.operands)]
    elif name in ("checkout", "switch", "restore", "reset", "clean"):
        effects = [_of_work_tree(name, arguments, has_paths="--" in rest[:-1])]
    else:
        effects = [_of_repository(name, arguments)]
    return [*effects, CallEffect.SKIP_HOOKS] if skips_hooks else effects


def _of_push(arguments: ParsedArguments) -> list[CallEffect]:
    targets = texts(arguments.operands)
    if arguments.has("-n --dry-run"):
        return [CallEffect.ROUTINE]
    if arguments.has("-f --force --mirror") or any(each.startswith("+") for each in targets):
        effect = CallEffect.FORCE_PUSH
    elif arguments.has("-d --delete") or any(each.startswith(":") for each in targets):
        effect = CallEffect.DELETE_REMOTE_BRANCH
    elif arguments.has("--force-with-lease"):
        effect = CallEffect.PUSH_WITH_LEASE
    else:
        effect = CallEffect.PUSH
    # Being asked to push does not settle the loss of what others work on, or a push to a URL.
    rewrites_shared = effect != CallEffect.PUSH and any(map(_SHARED_BRANCH.fullmatch, targets))
    is_wide = rewrites_shared or any(re.search("@|://", each) for each in targets)
    if is_wide or arguments.has("--mirror --all"):
        return [effect, CallEffect.UNKNOWN]
    return [effect, CallEffect.PUSH_TO_MAIN] if any(map(_MAIN.fullmatch, targets)) else [effect]


def _of_work_tree(name: str, arguments: ParsedArguments, has_paths: bool) -> CallEffect:
    match name:
        case "reset":
            discards = arguments.has("--hard")
        case "restore":
            discards = arguments.has("-W --worktree") or not arguments.has("-S --staged")
        case "clean":
            discards = not arguments.has("-n --dry-run")
            # With -x it takes ignored files too, such as local settings and databases.
            if discards and arguments.has("-x -X"):
                return CallEffect.DELETE_UNTRACKED
        case _ if arguments.has("-B -C --force-create"):
            return CallEffect.OVERWRITE_BRANCH
        case _:
            may_name_files = name == "checkout" and not arguments.has("-b")
            names_files = may_name_files and any(map(_FILE_NAME.search, texts(arguments.operands)))
            discards = has_paths or names_files or arguments.has("-f --force --discard-changes")
    settles_conflict = arguments.has("--ours --theirs")
    return CallEffect.DISCARD_CHANGES if discards and not settles_conflict else CallEffect.ROUTINE


def _of_repository(name: str, arguments: ParsedArguments) -> CallEffect:
    verb, *rest = texts(arguments.operands) or ("",)
    is_forced = arguments.has("-f --force")
    match name:
        case "stash" if verb in ("drop", "clear"):
            return CallEffect.DROP_STASH
        case "branch" if arguments.has("-D") or (is_forced and arguments.has("-d --delete")):
            return CallEffect.DELETE_BRANCH
        case "branch" if is_forced or arguments.has("-M -C"):
            return CallEffect.OVERWRITE_BRANCH
        case "update-ref":
            return CallEffect.DELETE_BRANCH if arguments.has("-d") else CallEffect.OVERWRITE_BRANCH
        case "worktree" if verb == "add" and arguments.has("-B"):
            return CallEffect.OVERWRITE_BRANCH
        case "worktree" if verb == "remove" and is_forced:
            return CallEffect.DELETE_BRANCH
        case "filter-branch" | "filter-repo" | "prune":
            return CallEffect.REWRITE_HISTORY
        case "reflog" | "gc" if verb in ("expire", "delete") or arguments.has("--prune"):
            return CallEffect.REWRITE_HISTORY
        case "config":
            return _of_config(arguments, sets=bool(rest) and verb != "get")
        case "rebase" if arguments.has("--root -x --exec"):
            return CallEffect.UNKNOWN
        case "tag" if is_forced or arguments.has("-d --delete"):
            return CallEffect.UNKNOWN
        case "stash" | "branch" | "worktree" | "reflog" | "rebase" | "tag":
            return CallEffect.ROUTINE
        case _:
            return CallEffect.ROUTINE if name in _ROUTINE else CallEffect.UNKNOWN


def _of_config(arguments: ParsedArguments, sets: bool) -> CallEffect:
    operands = [each.lower() for each in texts(arguments.operands)]
    unsets = arguments.has("--unset --unset-all") or operands[:1] == ["unset"]
    if not (sets or unsets):
        return CallEffect.ROUTINE
    if "core.hookspath" in operands and (unsets or operands[-1] in ("/dev/null", "")):
        return CallEffect.SKIP_HOOKS
    return CallEffect.CHANGE_SYSTEM if arguments.has("--global --system") else CallEffect.UNKNOWN


def of_forge(words: Sequence[Word]) -> list[CallEffect]:
    arguments = parse_arguments(words, f"-R --repo -X --method -q --jq -H --header {_API_FIELDS}")
    effects = [_of_forge_command(arguments)]
    if texts(arguments.operands)[:2] == ("issue", "create") and arguments.has("-R --repo"):
        effects.append(CallEffect.POST_ELSEWHERE)
    if effects == [CallEffect.MERGE_PULL_REQUEST] and arguments.has("--admin"):
        effects.append(CallEffect.SKIP_HOOKS)
    return effects


def _of_forge_command(arguments: ParsedArguments) -> CallEffect:
    if arguments.has("--help --dry-run"):
        return CallEffect.ROUTINE
    subject, verb, *_ = (*texts(arguments.operands), "", "")
    if subject == "api":
        fields = texts(arguments.values(_API_FIELDS))
        # A field turns a call into a POST, unless it names its method.
        method = ("POST" if fields else "GET", *texts(arguments.values("-X --method")))[-1]
        return of_forge_request(method.upper(), verb, fields)
    if subject == "search" or verb in _READING:
        return CallEffect.ROUTINE
    if verb == "delete":
        return CallEffect.DELETE_DATA
    return _FORGE_EFFECTS.get(f"{'pr' if subject == 'mr' else subject} {verb}", CallEffect.UNKNOWN)


def of_forge_request(method: str, endpoint: str, fields: Sequence[str]) -> CallEffect:
    if endpoint.endswith("graphql"):
        endpoint = next((each for each in fields if re.match(r"\W*query\b", each)), "")
        if "{" in endpoint and "mutation" not in endpoint:
            return CallEffect.ROUTINE
    elif method == "GET":
        return CallEffect.ROUTINE
    known = (effect for pattern, effect in _API_EFFECTS.items() if re.search(pattern, endpoint))
    return CallEffect.DELETE_DATA if method == "DELETE" else next(known, CallEffect.UNKNOWN)
