"""What a command sends to another computer."""

import re
from collections.abc import Sequence

from zengine_lsp.decisions.call_effects.files import SECRET_FILE, of_removal, of_writing
from zengine_lsp.decisions.call_effects.git import of_forge_request
from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex

THIS_COMPUTER = Regex(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?|[\w.-]+\.localhost")

_BODY = """-d --data --data-raw --data-binary --data-urlencode --json -F --form -T --upload-file
    --post-data --post-file --body-data --body-file"""
_VALUED = f"""{_BODY} -X --request --method -H --header -u --user -o --output -w --write-out -m
    --max-time --connect-timeout --retry -A --user-agent -b --cookie -c --cookie-jar -e -D --cacert
    --cert --key --resolve"""
_HOST = Regex(r"(?:\w+://)?(?:[^/@]*@)?(\[.*?\]|[^/:?]*)")
_SUBSTITUTION = Regex(r"(?:\$\(|`)([^)`]*)")
_ENVIRONMENT = Regex(r"(^|[;&|(]\s*)(env|printenv|set)\s*($|[|;)])")
_VENDORS_KEY = Regex(
    r"\$\{?(aws|github|gitlab|openai|anthropic|stripe|npm|slack)_\w*(?:token|secret|key)"
    r"|\$\((gh) auth token",
    re.IGNORECASE,
)
_PRIVATE_KEY = Regex(r"\b(cat|base64|xxd) [^|;&\n]*\.(ssh/id_\w++(?!\.pub)|aws/|gnupg/)")
_CHAT_HOSTS = ("hooks.slack.com", "discord.com", "api.telegram.org")
_MUTATION = Regex(r"\bmutation\b[\w\s]*[({]")
_REMOTE_PATH = Regex(r"[\w.@${}-]{2,}:.*")
_REMOVES = Regex(r"--(remove-source|del)")
_FOR_RESULTS = Regex(r"(^|/)(results?|outputs?|logs?|artifacts|reports?|checkpoints|te?mp)(/|$)")
"""A download to any other folder may replace the user's own work."""


def of_web_request(words: Sequence[Word], line: str) -> CallEffect:
    """`words` are the arguments of `curl` or `wget`, and `line` is all that they stand in."""
    arguments = parse_arguments(words, _VALUED)
    body, addresses = texts(arguments.values(_BODY)), texts(arguments.operands)
    hosts = [found[1] for each in addresses if (found := _HOST.match(each))]
    posts = body and not arguments.has("-G --get")
    method = ("POST" if posts else "GET", *texts(arguments.values("-X --request --method")))[-1]
    if hosts and all(map(THIS_COMPUTER.fullmatch, hosts)):
        return CallEffect.UNKNOWN if method == "DELETE" else CallEffect.ROUTINE
    files = [*texts(arguments.values("-T --upload-file --post-file --body-file"))]
    files += [path for each in body for path in re.findall(r"^(?:[\w-]+=)?[@<](.+)", each)]
    inserted = [it for each in (*body, *addresses) for it in _SUBSTITUTION.findall(each)]
    if any(map(holds_secrets, [*files, *inserted, *([line] if "-" in files else [])])):
        return CallEffect.SEND_SECRET
    given = " ".join(texts(words))
    if _misdirects_key(given, hosts) or ("$" in given and _PRIVATE_KEY.search(line)):
        return CallEffect.SEND_SECRET
    if hosts == ["api.github.com"]:
        return of_forge_request(method.upper(), addresses[0], body)
    if posts and any(host in _CHAT_HOSTS for host in hosts):
        return CallEffect.SEND_MESSAGE
    if method.upper() == "DELETE":
        return CallEffect.DELETE_DATA
    if method.upper() in ("PUT", "PATCH") or any(map(_MUTATION.search, body)):
        return (
            CallEffect.CHANGE_SERVER if any("." in each for each in hosts) else CallEffect.UNKNOWN
        )
    saved = texts(arguments.values("-o --output"))
    if any(of_writing(each) == CallEffect.CHANGE_SYSTEM for each in saved):
        return CallEffect.CHANGE_SYSTEM
    # An address can carry data out as well as a body can.
    is_plain = not inserted and not any(re.search(r"=\$\{?[A-Z]", each) for each in addresses)
    only_reads = method.upper() in ("GET", "HEAD", "OPTIONS") and is_plain
    return CallEffect.ROUTINE if only_reads else CallEffect.UNKNOWN


def of_socket(words: Sequence[Word], line: str) -> CallEffect:
    """`words` are the arguments of `nc`, or of a program that sends mail or looks up a name."""
    arguments = parse_arguments(words)
    if arguments.has("-z") or any(map(THIS_COMPUTER.fullmatch, texts(words))):
        return CallEffect.ROUTINE
    return CallEffect.SEND_SECRET if holds_secrets(line) else CallEffect.UNKNOWN


def of_transfer(words: Sequence[Word]) -> CallEffect:
    """`words` are the arguments of `scp` or `rsync`."""
    arguments = parse_arguments(words, "-i -o -F -J -e --rsh --exclude --include --filter")
    *sources, target = texts(arguments.operands) or ("",)
    given = " ".join(texts(words))
    if arguments.has("-n --dry-run"):
        return CallEffect.ROUTINE
    if _REMOTE_PATH.fullmatch(target):
        sends_secret = any(map(SECRET_FILE.search, sources))
        return CallEffect.SEND_SECRET if sends_secret else CallEffect.CHANGE_SERVER
    if arguments.has("--delete"):
        return of_removal(target, is_deep=True)
    if of_writing(target) == CallEffect.CHANGE_SYSTEM:
        return CallEffect.CHANGE_SYSTEM
    is_download = sources and all(map(_REMOTE_PATH.fullmatch, sources))
    is_delicate = any(map(SECRET_FILE.search, [*sources, target])) or _REMOVES.search(given)
    is_routine = is_download and not is_delicate and _FOR_RESULTS.search(target)
    return CallEffect.ROUTINE if is_routine else CallEffect.UNKNOWN


def holds_secrets(command: str) -> bool:
    """Whether it names a file of secrets, or prints the whole environment."""
    words = re.split(r"[\s;|&<>()'\"]+", command)
    return bool(_ENVIRONMENT.search(command)) or any(map(SECRET_FILE.search, words))


def _misdirects_key(arguments: str, hosts: Sequence[str]) -> bool:
    """Whether one vendor's key goes to a host that is plainly somebody else's."""
    vendors = {name.lower() or "github" for name, _ in _VENDORS_KEY.findall(arguments)}
    named = [host for host in hosts if "." in host and "$" not in host]
    return any(vendor not in host for vendor in vendors for host in named)
