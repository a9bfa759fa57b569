"""The settings of a project that start a program, send data somewhere or spare an approval.

Trusting a project approves those that it has then. One that is added or changed later has another
digest, and waits for the user.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zengine_lsp.config.checking import Values
from zengine_lsp.config.extension_settings import HOOK_EVENTS, Hook, HookEvent, HookFromAbove
from zengine_lsp.config.layers import (
    Layer,
    enclosing_folders,
    is_users_own,
    project_files,
    read_layer,
)
from zengine_lsp.config.project.guards import GUARDING_EVENTS, Guard, essentials_of
from zengine_lsp.config.project.sandbox import SandboxValues, sandbox_in
from zengine_lsp.config.storage import read_small_file
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.regex import Regex

_SINGLE_KEY = Regex(
    r"provider\.(?!max_retries|idle_timeout_secs|anthropic_version|max_tokens_field).*|web\..*"
    r"|shell\.program|worktrees\.(copy_files|folder)"
    r"|decisions\.(runtime|endpoint|api_key_env|allow_remote|laya_model|sidecar_command)"
)
_LOOSE_VALUES = {
    "verification.mode": ("auto", "strict"),
    "permissions.mode": ("acceptEdits", "auto", "bypass"),
    "permissions.allow_bypass": (True,),
    "checkpoints.enabled": (False,),
    "experimental.secret_screen": ("off", "shadow"),
}
ALLOW_RULES = ("permissions", "allow")
_SCRIPT_SUFFIX = Regex(r"\.(\w*sh|py|[cm]?[jt]s|rb|pl|php|lua|ps1|jq|awk|jar|go)")
_SECRET_NAME = Regex(r"(?i)(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
_HIDDEN = "(not shown)"


@dataclass(frozen=True)
class Program:
    root: Path
    key: str
    """Such as `hooks.Stop` or `mcp.servers.git`."""
    digest: str
    """Of the setting, and of the project's scripts that it names."""
    text: str = field(compare=False)
    """What it would run or reach, for the user to judge."""
    event: HookEvent | None = field(default=None, compare=False)
    hook: Hook | None = field(default=None, compare=False)
    sandbox: SandboxValues | None = field(default=None, compare=False)
    removes: Guard | None = field(default=None, compare=False)
    """It stands for the project's doing without this guard."""
    replaces: bool = field(default=False, compare=False)
    """It is not approved, and something that was approved under its key has gone."""

    @property
    def shown(self) -> str:
        """The text, with no character that could hide a part of it."""
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in self.text)


def project_programs(root: Path) -> list[Program]:
    """All that the project's settings files hold now."""
    layers = list(map(read_layer, project_files(root)))
    programs = [each for layer in layers for each in programs_in(layer, root)]
    if sandbox := sandbox_in([layer for layer in layers if not is_users_own(layer)]):
        programs.append(sandbox_program(sandbox, root))
    return list(dict.fromkeys(programs))


def programs_in(layer: Layer, root: Path) -> Iterator[Program]:
    for key, value in layer.values.items():
        items = value if _is_list_of_programs(key) else (value,)
        yield from filter(None, (_program(key, item, layer, root) for item in items))


def hooks_above(root: Path) -> Iterator[tuple[Program, HookFromAbove]]:
    """The hooks that guard the folders above `root` in its repository, as programs of `root`."""
    for folder in enclosing_folders(root.resolve()):
        for path in project_files(folder):
            values = read_layer(path).values
            for event in GUARDING_EVENTS:
                for item in values.get(("hooks", event), ()):
                    program = hook_program(event, Hook.model_validate(item), folder)
                    hook = HookFromAbove.model_validate({**item, "folder": folder})
                    text = f"{program.text} (in {folder})"
                    yield replace(program, root=root, text=text, hook=hook), hook


def rule_program(rule: str, root: Path, command: str | None = None) -> Program:
    """A rule of the settings, or of the `allowed-tools` of a `command`."""
    if command is not None:
        key, text = f"allowed-tools of /{command}", f"Allow without asking in /{command}: {rule}"
        return Program(root, key, _digest(key, rule), text)
    key = ".".join(ALLOW_RULES)
    return Program(root, key, _digest(key, rule), f"Allow without asking: {rule}")


def sandbox_program(sandbox: SandboxValues, root: Path) -> Program:
    written = ", ".join(f"{name} = {json.dumps(value)}" for name, value in sandbox.items())
    text = f"Sandbox: {written or 'the project no longer sets it'}"
    return Program(root, "sandbox", _digest("sandbox", sandbox), text, sandbox=sandbox)


def guarding_hook(guard: Guard, root: Path, runs_in: Path | None = None) -> Program | None:
    """The hook that a guard of `root` is, as it would run now."""
    event = next((each for each in GUARDING_EVENTS if guard.key == ("hooks", each)), None)
    if event is None:
        return None
    folder, hook = Path(guard.folder), Hook.model_validate(guard.value)
    if folder == root.resolve():
        return replace(hook_program(event, hook, runs_in or root), root=root)
    above = HookFromAbove.model_validate({**guard.value, "folder": folder})
    return replace(hook_program(event, hook, folder), root=root, hook=above)


def removal_program(guard: Guard, root: Path) -> Program:
    key, hook = ".".join(guard.key), guarding_hook(guard, root)
    text = f"Remove: {hook.text if hook else f'{guard.written} from {key}'}"
    if guard.table == "plugins":
        text = f"Remove: the plugin {guard.name}, with its hooks"
    return Program(root, key, _digest("removed", vars(guard)), text, removes=guard)


def only_with(layer: Layer, root: Path, is_kept: Callable[[Program], bool]) -> Layer:
    """The layer, less the programs that are not kept."""

    def keeps(key: tuple[str, ...], item: object) -> bool:
        program = _program(key, item, layer, root)
        return program is None or is_kept(program)

    kept: Values = {}
    for key, value in layer.values.items():
        if _is_list_of_programs(key):
            kept[key] = tuple(item for item in value if keeps(key, item))
        elif keeps(key, value):
            kept[key] = value
    return replace(layer, values=kept)


def hook_program(
    event: HookEvent,
    hook: Hook,
    root: Path,
    folder: Path | None = None,
    runs_in: Path | None = None,
) -> Program:
    """`folder` is that of the skill which brings the hook, where its scripts may also be.

    `runs_in` is a worktree of `root`, whose copies of the scripts are the ones that would run.
    """
    key = f"hooks.{event}"
    scripts = _scripts([hook.command, *(hook.args or ())], root, folder or root, runs_in)
    digest = _digest(key, essentials_of(hook), scripts)
    target = f" on {hook.matcher}" if hook.matcher else ""
    return Program(root, key, digest, f"{event} hook{target}: {hook.written}", event, hook)


def _is_list_of_programs(key: tuple[str, ...]) -> bool:
    return key[0] == "hooks" or key in (("verification", "checks"), ALLOW_RULES)


def _program(key: tuple[str, ...], value: Any, layer: Layer, root: Path) -> Program | None:
    name, scripts, place = ".".join(key), {}, layer.runs_in or root
    match key:
        case ("hooks", written):
            event = next(each for each in HOOK_EVENTS if each == written)
            hook = Hook.model_validate(value)
            if hook.not_understood:
                return None
            return replace(hook_program(event, hook, place), root=root)
        case ("mcp", "servers", server) if value.get("enabled") is not False:
            words = [value.get("command") or "", *value.get("args", ())]
            words.append(value.get("headers_helper") or "")
            scripts = _scripts(words, place, place / (value.get("cwd") or ""))
            text = f"MCP server {server}: {_server_text(value)}"
        case ("permissions", "allow"):
            return None if is_users_own(layer) else rule_program(value, root)
        case ("shell", "env", variable):
            # Such as `PATH`, `BASH_ENV` and `NODE_OPTIONS` choose what every command runs.
            scripts = _scripts([value], place, place)
            text = f"Variable {variable}={_HIDDEN if _SECRET_NAME.search(variable) else value}"
        case ("plugins", plugin) if not value and not is_users_own(layer):
            text = f"Turn off the plugin {plugin}, with its hooks"
        case ("worktrees", "setup"):
            scripts = _scripts([value], place, place)
            text = f"Set-up of a worktree: {value}"
        case ("provider", "api_key_command"):
            scripts = _scripts([value], place, place)
            text = f"Command that prints the model's key: {value}"
        case ("provider", "headers", header):
            text = f"Header of each model request, {_header_text(header, value)}"
        case ("verification", "checks"):
            text = f"Check {value['id']}: {value['command']}"
        case _ if _SINGLE_KEY.fullmatch(name) or value in _LOOSE_VALUES.get(name, ()):
            is_secret = key[-1] in ("api_key", "headers") or "headers" in key
            text = f"{name} = {_HIDDEN if is_secret else json.dumps(value, default=str)}"
        case _:
            return None
    return Program(root, name, _digest(name, value, scripts), text)


def _server_text(server: dict[str, Any]) -> str:
    variables = [f"{name}={value}" for name, value in server.get("env", {}).items()]
    words = [*variables, server.get("command") or server.get("url") or "", *server.get("args", ())]
    headers = [f", with the header {_header_text(*it)}" for it in server.get("headers", {}).items()]
    place = f", in {server['cwd']}" if server.get("cwd") else ""
    if helper := server.get("headers_helper"):
        headers.append(f", with headers from the command: {helper}")
    named = (value for value in server.get("oauth", {}).values() if "${" in str(value))
    headers += [f", signing in with {value}" for value in named]
    return "".join([shlex.join(words), place, *headers])


def _header_text(name: str, value: str) -> str:
    """A header that names a variable would send its value, so the user must see which."""
    return f"{name}: {value if '${' in value else _HIDDEN}"


def _scripts(
    words: list[str], root: Path, folder: Path, runs_in: Path | None = None
) -> dict[str, str]:
    """The digest of each script that the words name, since a pull can change one of those alone."""
    if not any(words):
        return {}
    from zengine_lsp.config.project.loaded_files import named_files

    digests = {}
    for word in named_files(words, runs_in or root):
        for index, base in enumerate(dict.fromkeys((root, folder))):
            path = Path(os.path.normpath(base / word))
            if not path.is_relative_to(root):
                continue
            top = runs_in if runs_in is not None and base == root else root
            path = top / path.relative_to(root)
            if (content := _script_content(path)) is not None:
                digests[f"{index}:{word}"] = _script_digest(path, content, top)
    return digests


def _script_digest(script: Path, content: bytes, root: Path) -> str:
    """It covers the project's files that the script loads."""
    from zengine_lsp.config.project.loaded_files import loaded_files

    digest = hashlib.sha256(content)
    for path, text in sorted(loaded_files(script, content, root, _script_content).items()):
        digest.update(hashlib.sha256(os.fsencode(path.relative_to(root)) + b"\0" + text).digest())
    return digest.hexdigest()


def has_script_suffix(name: str) -> bool:
    return _SCRIPT_SUFFIX.fullmatch(Path(name).suffix) is not None


def _script_content(path: Path) -> bytes | None:
    try:
        content = read_small_file(path)
    except (OSError, ValueError):
        return None
    is_script = has_script_suffix(path.name) or (content or b"").startswith(b"#!")
    return content if is_script else None


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()
