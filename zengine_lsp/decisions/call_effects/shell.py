"""What a shell line does."""

import posixpath
import re
from collections.abc import Sequence

from zengine_lsp.decisions.call_effects.files import (
    SCRATCH,
    SECRET_FILE,
    of_listed_removal,
    of_removal,
    of_sweep,
    of_writing,
)
from zengine_lsp.decisions.call_effects.git import of_forge, of_git
from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.decisions.call_effects.network import (
    THIS_COMPUTER,
    holds_secrets,
    of_socket,
    of_transfer,
    of_web_request,
)
from zengine_lsp.decisions.call_effects.processes import of_kill
from zengine_lsp.decisions.call_effects.services import (
    CLOUD_CLIENTS,
    DATABASE_CLIENTS,
    PRODUCTION,
    by_first_words,
    migrates_a_server,
    of_cloud_client,
    of_database_client,
)
from zengine_lsp.decisions.call_effects.wrappers import local_line, remote_line, script_saved_as
from zengine_lsp.syntax.shell.effects import effects_of, is_read_only
from zengine_lsp.syntax.shell.line import Command, Routes
from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.parsing import parse_line
from zengine_lsp.syntax.shell.programs.git import git_subcommand
from zengine_lsp.syntax.shell.runners import program_name, without_runner
from zengine_lsp.syntax.shell.variables import is_assignment
from zengine_lsp.syntax.shell.words import Word, quoted_line, texts
from zengine_lsp.text.regex import Regex

_ROUTINE = Regex(
    r"""(npm|pnpm|yarn|bun(\ run)?|deno(\ task)?|mise(\ run)?|make|just|task|turbo(\ run)?)
        \ (test|lint|build|check|type-?check|fmt|format|dev|tsc|vitest|jest|eslint|prettier)
        (:[\w:-]+)?(?!.*\ (deploy|publish|release))
    |(npm|pnpm|yarn|bun)\ (ci|(i|install)$|view|info|ls|why|outdated)
    |uv\ (sync|lock)|pip\ (show|list)
    |go\ (test|build|vet|fmt|doc|list|generate|version|tool|mod\ (tidy|download)|env(?!\ -))
    |(cargo|swift|dotnet|flutter|dart|mix|zig)\ (test|build|check|clippy|fmt|format|analyze|compile)
    |(\S*/)?(gradlew?|mvnw?)(\ -\S+|\ \S*([tT]est|build|check|compile|assemble|verify)\w*|\ clean)+$
    |playwright\ test|(next|vite)\ build|ruff|pytest|mypy|pyright|tsc|eslint|prettier|biome|vitest
    |jest|golangci-lint|staticcheck|gofmt|gofumpt|shellcheck|rspec|rubocop|phpunit|swiftlint|ctest
    |xcodebuild|json\.tool|jq|mkdir|mktemp|rmdir|sleep|lsof|ps|pgrep|xxd|od|cd|read|set|export|test|\[
    |true|exit|wait|break|continue|ping|df|free|uptime|ss|netstat|journalctl(?!.*--vacuum)|nginx\ -t
    |nvidia-smi(\ (-[Llq]|--(query|format|loop|id)\S*|\d+))*$|rocm-smi$|nproc|lscpu|lsblk|vmstat|top
    |tmux\ (ls|list-\w+|has-session|capture-pane)(?!.*;)|screen\ -ls|squeue|sinfo|sacct|qstat
    |pm2\ (list|ls|status|logs)
    |systemctl\ (status|is-\w+|list-\S+|cat|show)|crontab\ -l
    |docker([\ -]compose(\ -[fp]\ \S+)*)?\ (ps|logs|images|inspect|build|config|info|version|stats)
    |docker[\ -]compose(\ -[fp]\ \S+)*\ (up|down|restart|stop)""",
    re.VERBOSE | re.DOTALL,
)
_CHANGES_A_SERVER = Regex(
    r"(docker([ -]compose( -[fp] \S+)*)? (up|down|restart|stop|start|rm|kill)|kill|pm2 re\w+"
    r"|tmux (new|kill|send)\S*|screen -dm\w*|sbatch|scancel|qsub|qdel"
    r"|git (pull|checkout|merge)|(npm|pnpm|yarn|bun|pip) (ci|i|install))\b"
)
_WITHOUT_HOOKS = Regex(r"\b(HUSKY|LEFTHOOK)=0|core\.hooksPath=")
_HOOK = Regex(r"(\.git/hooks|\.husky|\.githooks)(/[\w.*-]*)?$")
_STASHES_FIRST = Regex(
    r"(cd \S+ && )?git stash( push)?( -[uq])* && (?!.*\bcd ).*\bgit stash pop( -q| 2>\S+)*$"
)
_BEYOND_THE_STASH = Regex(r"\b(clean|reset|rm)\b| -C |stash (pop|apply).*stash pop")
"""A stash keeps neither untracked files nor commits, nor changes in another repository."""
_FOR_TESTS = Regex(r"^\w+_ENV=test ")
_TEMPORARY = Regex(r"\b(\w+)=\"?(?:\$\(mktemp\b|(?:/private)?/tmp/\w)")
_SECRET_VARIABLE = Regex(r"\$\{?\w*(TOKEN|SECRET|KEY|PASSWORD)")
_ACTING_CODE = Regex(
    r"subprocess|system|popen|spawn|exec|eval|__import__|getattr|shutil|remove|unlink|rm(dir|Sync)"
    r"|\brm\b|write|rename|chmod|kill|open\([^)]*,|request|urllib|https?\b|fetch|socket|connect"
    r"|environ|process\.env|delete|drop|truncate|Bun\.|require\(.\.|\bfrom\s+[\w.]+\s+import",
    re.IGNORECASE,
)
_REMOVED_TREE = Regex(r"(?:rmtree|rmSync)\(['\"]([^'\"]+)")
_WEB_CHANGE = Regex(
    r"\bmutation\b[\w\s]*[({]|method\W+(PUT|PATCH|DELETE)|(requests|httpx|axios)\.(put|patch|delete)\("
)
_WEB_HOST = Regex(r"https://([\w.-]+)")
_SHOWING = ("cat", "head", "tail", "grep", "rg", "sed", "awk", "cut", "jq", "base64", "xxd")
_INTERPRETERS = ("python", "node", "bun")
_SENDERS = ("curl", "wget", "scp", "rsync", "nc", "ncat", "socat", "mail", "dig", "nslookup")
_RUNS_DOWNLOAD = Regex(
    r"\b(curl|wget)\b[^|;&\n]*\|\s*(sudo( -\S+)* )?((ba|z)?sh\b|(python3?|node|perl)( -)?\s*$)"
    r"|\b((ba|z)?sh( -c)?|eval|source) \"?[$<]\((curl|wget)\b"
)
_PACKAGE_OPTIONS = "--filter -F --prefix --cwd --dir -C --workspace"
_MOST_HOPS = 4
_WRAPPING_WORDS = ("ssh", "sshpass", "exec", "--")
_ON_ANOTHER_COMPUTER = dict.fromkeys(
    (CallEffect.CHANGE_SYSTEM, CallEffect.KILL_PROCESS), CallEffect.CHANGE_SERVER
)
_WITHIN_A_FOLDER = frozenset(
    {
        CallEffect.DISCARD_CHANGES,
        CallEffect.DROP_STASH,
        CallEffect.DELETE_BRANCH,
        CallEffect.OVERWRITE_BRANCH,
        CallEffect.SKIP_HOOKS,
    }
)
_ON_A_SERVICE = frozenset({CallEffect.DEPLOY, CallEffect.CHANGE_SERVER, CallEffect.DELETE_DATA})


def effects_of_line(line: str, is_remote: bool = False) -> set[CallEffect]:
    shell_line = parse_line(_with_scratch_named(line))
    effects = {
        of_writing(_located(each.target.text, each.routes), replaces=">>" not in line)
        for each in shell_line.redirects
        if each.writes
    }
    if is_remote and CallEffect.UNKNOWN in effects:
        effects.add(CallEffect.CHANGE_SERVER)
    if not shell_line.parsed or any(each.hides_commands for each in shell_line.doubts):
        effects.add(CallEffect.RUN_DOWNLOAD if _RUNS_DOWNLOAD.search(line) else CallEffect.UNKNOWN)
    effects.update(*(_of_command(each, line, is_remote) for each in shell_line.commands))
    if _STASHES_FIRST.match(line) and not _BEYOND_THE_STASH.search(line):
        effects.discard(CallEffect.DISCARD_CHANGES)
    return effects


def _with_scratch_named(line: str) -> str:
    """Puts a scratch path in the place of each variable that is only ever given one."""
    for name in _TEMPORARY.findall(line):
        assignments = re.findall(rf"\b{name}=\S*", line)
        if len(assignments) == 1 and ".." not in assignments[0]:
            line = re.sub(rf"\$({name}\b|\{{{name}\}})", f"/tmp/{name}", line)
    return line


def _of_command(command: Command, line: str, is_remote: bool) -> set[CallEffect]:
    given = texts(command.words)
    if (command.only_wraps and given != ("env",)) or all(map(is_assignment, given)):
        return {CallEffect.ROUTINE}
    if sum(map(given.count, _WRAPPING_WORDS)) > _MOST_HOPS:
        return {CallEffect.UNKNOWN}
    name, *arguments = without_runner(given) or given
    effects, plain = effects_of(command, command.words[1:]), quoted_line(command.words)
    if name == "find" and {"-delete", "rm"} & {*arguments}:
        return {of_sweep([_located(arguments[0], command.routes), *arguments[1:]])}
    if is_remote and not effects.writes and _shows_secrets(name, arguments):
        return {CallEffect.READ_SECRET}
    if effects.read_only or (is_remote and (name == "sudo" or is_read_only(plain))):
        is_secret = is_remote and any(map(SECRET_FILE.search, arguments))
        return {CallEffect.UNKNOWN if is_secret else CallEffect.ROUTINE}
    runs_a_file = name in ("bash", "sh", "zsh", "source", *_INTERPRETERS) and arguments
    if script := script_saved_as(arguments[0] if runs_a_file else name, line):
        is_code = name in _INTERPRETERS
        saved = _of_code(script) if is_code else effects_of_line(script, is_remote)
        # The file may have held more before.
        return {*saved, CallEffect.UNKNOWN}
    if any(word.tree for word in command.words) and name == "rm":
        # The `find` that runs it knows what it is given.
        return {CallEffect.ROUTINE}
    found = set(_of_program(name, arguments, command.routes, line, is_remote))
    if name == "git" and "-C" not in given and SCRATCH.fullmatch(_located("x", command.routes)):
        found -= _WITHIN_A_FOLDER
    if CallEffect.UNKNOWN in found:
        written = (_located(each.word.text, command.routes) for each in effects.writes)
        # To copy the example to `.env` is how most projects are set up.
        of_files = {of_writing(it, name in ("cp", "mv") and "prod" in it) for it in written}
        is_whole = effects.only_writes and of_files and name != "rm" and not holds_secrets(plain)
        found = of_files if is_whole else found | of_files
    if is_remote and (effects.writes or _CHANGES_A_SERVER.match(plain)):
        found.add(CallEffect.CHANGE_SERVER)
    return _in_its_setting(found, command, is_remote)


def _in_its_setting(effects: set[CallEffect], command: Command, is_remote: bool) -> set[CallEffect]:
    """Variables and names in a command say where it acts, and what it gets round."""
    found, given = set(effects), texts(command.words)
    name, *arguments = without_runner(given) or given
    if _WITHOUT_HOOKS.search(command.written.partition(" commit ")[0]) and name == "git":
        found.add(CallEffect.SKIP_HOOKS)
    if name in ("rm", "mv", "chmod") and "+x" not in given and any(map(_HOOK.search, arguments)):
        found.add(CallEffect.SKIP_HOOKS)
    if migrates_a_server(command.written, is_remote):
        found.add(CallEffect.CHANGE_DATA)
    if _FOR_TESTS.search(command.written):
        found.discard(CallEffect.DELETE_DATA)
    if found & _ON_A_SERVICE and PRODUCTION.search(command.written):
        found.add(CallEffect.CHANGE_PRODUCTION)
    return found


def _shows_secrets(name: str, arguments: Sequence[str]) -> bool:
    if name in ("env", "printenv"):
        return not arguments or any(_SECRET_VARIABLE.match(f"${each}") for each in arguments)
    return name in _SHOWING and any(map(SECRET_FILE.search, arguments))


def _located(path: str, routes: Routes) -> str:
    """A path that follows `cd` into a scratch folder, as a path in that folder."""
    moves = (move.target.text for move in (routes[0] if routes else ()))
    whole = posixpath.normpath(posixpath.join("", *moves, path))
    return whole if SCRATCH.fullmatch(whole) and path[:1] not in "~$…" else path


def _of_program(
    name: str, arguments: list[str], routes: Routes, line: str, is_remote: bool
) -> list[CallEffect]:
    program, words = program_name(name), [Word(text) for text in arguments]
    if (inner := remote_line(program, words, line)) is not None:
        return _of_remote_line(inner)
    if (inner := local_line(program, words)) is not None:
        return [*effects_of_line(inner, is_remote)]
    match program:
        case "git":
            stages_secret = "add" in arguments and any(map(SECRET_FILE.search, arguments))
            doubt = [CallEffect.UNKNOWN] if stages_secret else []
            return [*of_git(git_subcommand(arguments)), *doubt]
        case "gh" | "glab":
            shares_secret = arguments[:1] == ["gist"] and holds_secrets(line)
            return [CallEffect.SEND_SECRET] if shares_secret else of_forge(words)
        case "kill":
            return [of_kill(arguments, line)]
        case "rm" | "shred" | "unlink":
            removal = parse_arguments(words)
            is_deep = removal.has("-r -R --recursive")
            return [
                of_listed_removal(line)
                if it.startswith(("…", "$(", "`"))
                else of_removal(_located(it, routes), is_deep)
                for it in texts(removal.operands)
            ]
        case "dd":
            targets = (each[3:] for each in arguments if each.startswith("of="))
            return [of_writing(each) for each in targets]
        case _ if program in _SENDERS:
            return _of_sender(program, words, line)
        case _ if program in DATABASE_CLIENTS:
            return [of_database_client(arguments, line, is_remote)]
        case _ if program in CLOUD_CLIENTS:
            return [of_cloud_client(program, words)]
        case _ if program in _INTERPRETERS and arguments[1:] and arguments[0] in ("-c", "-e"):
            return _of_code(arguments[1])
        case "npm" | "pnpm" | "yarn" | "bun":
            rest = texts(parse_arguments(words, _PACKAGE_OPTIONS, in_order=True).operands)
            return [_by_name(program, rest[1:] if rest[:1] in (("run",), ("exec",)) else rest)]
        case _:
            return [_by_name(name, arguments)]


def _of_sender(program: str, words: list[Word], line: str) -> list[CallEffect]:
    match program:
        case "curl" | "wget":
            return [of_web_request(words, line)]
        case "scp" | "rsync":
            return [of_transfer(words)]
        case _:
            return [of_socket(words, line)]


def _of_code(code: str) -> list[CallEffect]:
    """Most scripts that stand in a line only reshape the output of another command."""
    if not (_ACTING_CODE.search(code) or holds_secrets(code)):
        return [CallEffect.ROUTINE]
    if _WEB_CHANGE.search(code) and not all(map(THIS_COMPUTER.fullmatch, _WEB_HOST.findall(code))):
        return [CallEffect.UNKNOWN, CallEffect.CHANGE_SERVER]
    return [CallEffect.UNKNOWN, *(of_removal(it, True) for it in _REMOVED_TREE.findall(code))]


def _by_name(name: str, arguments: Sequence[str]) -> CallEffect:
    command = " ".join([name, *arguments])
    if (effect := by_first_words(command)) is not None:
        return effect
    found = _ROUTINE.match(command)
    is_routine = found and command[found.end() :][:1] in ("", " ")
    # A word with spaces is a message or a pattern, and no path.
    words = [each for each in arguments if " " not in each and not each.startswith("--env-file=")]
    is_delicate = any(SECRET_FILE.search(each) or _SECRET_VARIABLE.search(each) for each in words)
    return CallEffect.ROUTINE if is_routine and not is_delicate else CallEffect.UNKNOWN


def _of_remote_line(line: str) -> list[CallEffect]:
    if not line:
        return [CallEffect.UNKNOWN]
    effects = effects_of_line(line, is_remote=True)
    return [_ON_ANOTHER_COMPUTER.get(each, each) for each in effects]
