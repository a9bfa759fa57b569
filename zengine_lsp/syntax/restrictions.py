"""What the author of a deny or ask rule meant by it.

Such a rule holds under every likely reading, since one reading too many only makes it stricter. An
allow rule has just its literal reading, and never comes here.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from zengine_lsp.protocol.tools import FILE_TOOLS, TOOL_NAMES, tool_info
from zengine_lsp.syntax.braces import expand_braces
from zengine_lsp.syntax.permission_rules import Rule, RuleError, parse_rule
from zengine_lsp.syntax.shell.programs.git import git_subcommand
from zengine_lsp.text.regex import Regex

_BASH_SWITCHES = ("run_in_background", "dangerouslyDisableSandbox")
_HAVE_SUBCOMMANDS = frozenset({"git", "docker", "kubectl", "terraform", "aws"})
"""A rule for a bare subcommand of one of these is meant for any use of that subcommand."""
_NEED_OPERANDS = _HAVE_SUBCOMMANDS.union(
    {"rm", "rmdir", "mv", "cp", "dd", "shred", "chmod", "chown", "kill", "pkill", "killall", "sudo"}
    | {"curl", "wget", "nc", "ssh", "scp", "rsync"}
)
"""Programs that do nothing without an operand, so a rule for the bare name is meant for any use."""
_SAME_OPTIONS = {
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
    "git": {"--force": "-f"},
    "git commit": {"--no-verify": "-n"},
    "git push": {"--force": "-f", "--delete": "-d"},
    **{program: {"--recursive": "-R"} for program in ("chmod", "chown")},
}
_REFSPEC_OPTIONS = {"+": "-f", ":": "-d"}
"""`git push origin +main` forces, and `git push origin :old` deletes."""

_RUNS_A_SCRIPT = Regex(r"(?:ba|da|z)?sh|source|\.|python[\d.]*|node|ruby|perl")
_SCRIPT_FOLDER = Regex(r"^[\w./~-]*/(?=[\w-]+\.[a-z]+(?:[: *]|$))")
_AND_SO_ON = Regex(r"(?<=\w)(?:\.\*|:| \.{3}| \u2026)$")

_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_INVISIBLE = Regex("[\u200b-\u200f\u2060\ufeff]")
_UNESCAPED = str.maketrans({"\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r"})
"""TOML and JSON read the `\\n` of `"secrets\\notes.txt"` as a line break."""
_HOME = Regex(r"(?i)\$(?:HOME\b|\{(?:HOME|userHome)\}|env:USERPROFILE\b)|%USERPROFILE%")
_PROJECT = Regex(r"\$(?:(?:CLAUDE_PROJECT_DIR|PWD)\b|\{(?:CLAUDE_PROJECT_DIR|PWD|workspace\w+)\})")
_VARIABLE = Regex(r"(?<!\\)\$(?:[A-Z_]{2}|\{|env:)|%[A-Z_]{2,}%|^~[A-Za-z]\w*/")
_EXPRESSION = Regex(r"^\^|(?<!\\)\$$|\.[*+]\\\.|[@+!]\(.*\)|\([^()]*\|[^()]*\)")
_PARAMETER = Regex(r"([A-Za-z_]\w*)\s*:\s*(.+)", re.DOTALL)
_PATH_PARAMETER = Regex(r"(?:(?:file_?|notebook_)?path|file|glob)\s*[:=]\s*(?://(?=/))?")


def parse_restrictions(text: str) -> list[Rule]:
    """The rules in one item of a deny or ask list. Raises `RuleError` if one could not hold."""
    text = _unquoted(_INVISIBLE.sub("", text))
    pieces = rules_in(text)
    rules = [parse_rule(_unquoted(piece)) for piece in pieces]
    for rule in rules:
        if rule.specifier is not None:
            _check(rule.tool, rule.specifier)
    return rules


def parameter_in(tool: str, specifier: str) -> tuple[str, str] | None:
    """The name and the pattern of `Tool(name:pattern)`. `Bash(timeout:*)` names a program."""
    found = _PARAMETER.fullmatch(specifier)
    if found is None or (tool == "Bash" and found[2] == "*" and found[1] not in _BASH_SWITCHES):
        return None
    return found[1], _unquoted(found[2])


def path_readings(specifier: str) -> list[str]:
    """The path patterns that the specifier could mean, each in the documented syntax."""
    written = _HOME.sub("~", _PROJECT.sub(".", specifier.translate(_UNESCAPED)))
    if named := _PATH_PARAMETER.match(written):
        written = written[named.end() :]
    readings = [specifier]
    for each in _without_braces(written) or ():
        for path in filter(None, map(_unquoted, (each, *_listed_paths(each)))):
            readings += _spellings(path)
    return list(dict.fromkeys(readings))


def command_readings(specifier: str) -> list[str]:
    """The command patterns that the specifier could mean, each in the documented syntax."""
    written = specifier.removeprefix("command:") if specifier != "command:*" else specifier
    readings = [specifier, specifier.translate(_UNESCAPED)]
    for expanded in expand_braces(written) or [written]:
        for each in (expanded, *_listed_commands(expanded)):
            command = re.sub(r"\s*:\s*\*+$", ":*", " ".join(_unquoted(each).split()))
            command = _AND_SO_ON.sub("*" if command.endswith("*") else ":*", command)
            command = re.sub(r"\\s[+*]?", " ", command)
            # A colon stands for a space in `git:push:*` and in `curl:* | sh`.
            spaced = re.sub(r"^([\w.-]+):(?!\*$)|:(?=\*.)", r"\1 ", command)
            spaced = " | ".join(part.strip() for part in spaced.split("|"))
            program, *words = spaced.split() or [""]
            operands = sum(not word.startswith("-") for word in words)
            if program in _NEED_OPERANDS and operands <= (1 if program in _HAVE_SUBCOMMANDS else 0):
                spaced = spaced if spaced.endswith("*") else f"{spaced} *"
            readings += [command, spaced, _HOME.sub("~", spaced), spaced.replace(" ~", " $HOME")]
            readings.append(_SCRIPT_FOLDER.sub("", spaced))
    return list(dict.fromkeys(filter(None, readings)))


def script_line(words: Sequence[str]) -> str | None:
    """`deploy.sh prod` for `bash -x bin/deploy.sh prod`."""
    if not words or not _RUNS_A_SCRIPT.fullmatch(words[0].rpartition("/")[2]):
        return None
    script, *arguments = [it for it in words[1:] if not re.fullmatch("-[eux]+", it)] or [""]
    name = script.rpartition("/")[2]
    return " ".join([name, *arguments]) if "." in name and not script.startswith("-") else None


def matches_in_any_order(pattern: str, words: Sequence[str]) -> bool:
    """Whether a command has a pattern's options, however they are ordered, joined or spelt.

    `rm -rf:*` matches `rm -f -R a`, and `git push --force:*` matches `git push origin -f`. Other
    options may come between its words, so `kubectl delete:*` matches `kubectl -n shop delete pod`.
    """
    ending = re.search(r"[: ]\*$|(?<=\w)\*$", pattern)
    is_open, wanted = ending is not None, pattern[: ending.start() if ending else None].split()
    options, operands = _options_and_operands(wanted)
    if not (options or is_open) or any("*" in word for word in wanted):
        return False
    # Git's own options are known, so nothing has to be guessed about its words.
    is_git = words[0] == "git"
    for form in (words, ("git", *git_subcommand(words[1:]))) if is_git else (words,):
        given_options, given = _options_and_operands(form)
        is_same = given[: len(operands)] == operands if is_open else given == operands
        if options <= given_options and (
            is_same or (is_open and not is_git and _begins_with(operands, form))
        ):
            return True
    return False


def _begins_with(operands: Sequence[str], words: Sequence[str]) -> bool:
    """The word after an option may be its value, and `NAME=value` is a setting, as for Make."""
    found = 0
    for before, word in zip(("", *words), words, strict=False):
        may_be_value = before.startswith("-") and "=" not in before and before != "--"
        if found < len(operands) and word == operands[found]:
            found += 1
        elif not (may_be_value or word.startswith("-") or "=" in word):
            break
    return found == len(operands)


def _options_and_operands(words: Sequence[str]) -> tuple[set[str], list[str]]:
    options: set[str] = set()
    operands: list[str] = []
    for place, word in enumerate(words):
        if word == "--":
            operands += words[place + 1 :]
            break
        if re.fullmatch(r"-[A-Za-z]{1,4}", word):
            options.update(f"-{letter}" for letter in word[1:])
        elif word.startswith("-"):
            options.add(word)
        else:
            operands.append(word)
    if operands[:2] == ["git", "push"]:
        marks = {word[0] for word in operands[2:] if len(word) > 1}
        options.update(option for mark, option in _REFSPEC_OPTIONS.items() if mark in marks)
    same = _SAME_OPTIONS.get(" ".join(operands[:2])) or _SAME_OPTIONS.get("".join(operands[:1]), {})
    return {same.get(option, option) for option in options}, operands


def domain_readings(specifier: str) -> list[str]:
    """The hosts of `domain:HOST`, each without a port."""
    written = specifier.partition(":")[2].strip()
    hosts = (
        re.sub(r"^([^:]+):(\d+|\*)$", r"\1", _unquoted(host)).lstrip(".")
        for expanded in expand_braces(written) or [written]
        for host in re.split(r"[,|;](?:domain:)?", expanded)
    )
    return list(dict.fromkeys([written, *filter(None, hosts)]))


def name_readings(specifier: str) -> list[str]:
    """The names of skills, subagents or checks."""
    names = (
        _unquoted(name)
        for expanded in expand_braces(specifier) or [specifier]
        for name in re.split(r"[,|]", expanded)
    )
    return list(dict.fromkeys([specifier, *filter(None, names)]))


def _check(tool: str, specifier: str) -> None:
    parameter = parameter_in(tool, specifier)
    is_real = tool in TOOL_NAMES or "*" in tool
    if is_real and tool_info(tool).subject is None and parameter is None:
        raise RuleError("gives a pattern to a tool that takes none. Leave out the brackets")
    if tool == "Bash" and specifier.startswith("^"):
        raise RuleError("is a regular expression. Write a command, such as Bash(git push:*)")
    is_switch = parameter is not None and parameter[1].lower() in ("true", "false")
    if tool == "Bash" and parameter and is_switch and parameter[0] not in _BASH_SWITCHES:
        raise RuleError(f"names no parameter of Bash. Use {' or '.join(_BASH_SWITCHES)}")
    if tool not in FILE_TOOLS:
        return
    if _VARIABLE.search(_HOME.sub("~", _PROJECT.sub(".", specifier))):
        raise RuleError(
            "has a variable, which rules do not fill in. Write the path out, as ~/folder or "
            "//absolute/folder"
        )
    if _EXPRESSION.search(specifier):
        raise RuleError("is a regular expression. Write a glob, such as Read(**/*.{pem,key})")
    if _without_braces(specifier) is None:
        raise RuleError("has braces that cannot be expanded. Give each path its own rule")


def _without_braces(path: str) -> list[str] | None:
    return expand_braces(re.sub(r"\s*,\s*", ",", path)) if "{" in path else [path]


def rules_in(text: str) -> list[str]:
    """`Read(a), Edit(b)` is two rules. A bracket inside a command does not end its rule."""
    pieces, depth, start = [], 0, 0
    for mark in re.finditer(r"[(),;|\n]", text):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth < 0:
            return [text]
        if depth == 0:
            pieces.append(text[start : mark.end() if mark[0] == ")" else mark.start()])
            start = mark.end()
    pieces.append(text[start:])
    pieces = [piece for piece in pieces if piece.strip(f"{_QUOTES} \t")]
    with suppress(RuleError):
        if depth == 0 and pieces and all(parse_rule(_unquoted(piece)) for piece in pieces):
            return pieces
    if len(pieces) > 1 and re.search(r"\)[\s,;|].*\b[A-Z]\w+\(", text):
        raise RuleError("holds several rules. Put each in quotes of its own, with commas between")
    return [text]


def _listed_paths(text: str) -> list[str]:
    """`.env, .env.local` is two paths. A space separates only what looks like patterns."""
    pieces = re.split(r"[,|;]", text)
    words = text.split()
    pieces += words if all(word[0] in "./~*" for word in words) else []
    return [piece for piece in pieces if piece.strip("*./~ ")]


def _listed_commands(text: str) -> list[str]:
    """`rm:*, mv:*` and `rm|mv` are two commands each, and `curl:* | sh` is one."""
    if re.fullmatch(r"[\w-]+(\s*,\s*[\w-]+)+|[\w-]+(\|[\w-]+)+", text):
        pieces = re.split(r"\s*[,|]\s*", text)
        return pieces if _NEED_OPERANDS.issuperset(pieces) else []
    pieces = re.split(r"(?<=\*)\s*,\s*", text)
    if len(pieces) == 1 and all(piece.strip().endswith(":*") for piece in text.split("|")):
        return text.split("|")
    return pieces


def _spellings(path: str) -> list[str]:
    spellings = [path]
    # A backslash at the very start escapes a character, as in `\\#notes`.
    if "\\" in path and not re.match(r"\\[^\w.]", path):
        path = path.replace("\\", "/")
    path = re.sub(r"^([A-Za-z]):/", r"//\1/", path)
    path = re.sub(r":\*$", "*", path)
    path = re.sub(r"(?<=/)\*\*(?=[^/*])", "**/*", path)
    spellings.append(path)
    if re.fullmatch(r"(?!\.\.?/|~/)[^/]+(/\*+)+/?", path):
        spellings.append(f"**/{path}")
    return spellings


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] in _QUOTES and text[-1] in _QUOTES
    return text[1:-1].strip() if is_quoted and not set(text[1:-1]) & set(_QUOTES) else text
