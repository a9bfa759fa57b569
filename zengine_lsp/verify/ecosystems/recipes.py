"""The targets of a Makefile, and the recipes of a justfile, that are checks."""

import re
from collections.abc import Iterator

from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ecosystems.scripts import Script, check_scripts
from zengine_lsp.verify.folder import BuildFolder
from zengine_lsp.verify.ownership import language_of_command

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MAKE_RULE = re.compile(r"(?P<names>[^\s#=:][^#=:]*)::?(?![:=])(?P<calls>[^#=;]*)(?P<rest>[#;].*)?")
_MAKE_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]*=[ \t]*([^#\n]*)", re.MULTILINE)
_MAKE_DEFAULT = re.compile(r"^\.DEFAULT_GOAL\s*[:?]*=\s*(\S+)", re.MULTILINE)
_JUST_RULE = re.compile(
    r"""@?(?P<names>[A-Za-z][\w-]*)(?P<parameters>(?:"[^"]*"|'[^']*'|[^:"'])*+)"""
    r":(?!=)(?P<calls>[^#]*)(?P<rest>#.*)?"
)
_OPTIONAL_PARAMETER = re.compile(r"""\*\$?[\w-]+|\+?\$?[\w-]+=("[^"]*"|'[^']*'|\S+)""")
_NESTED_CALL = re.compile(r"(?:\bmake|\bjust|\$[({]MAKE[)}])((?: +[\w-]+)+)")


def make_checks(folder: BuildFolder) -> Iterator[Check]:
    name = next(filter(folder.has, _MAKEFILES), None)
    if name is None:
        return
    text = folder.text(name).replace("\\\n", " ")
    variables = {name: value.strip() for name, value in _MAKE_VARIABLE.findall(text)}
    expanded = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), text)
    scripts = _read_rules(expanded, _MAKE_RULE)
    first = next((target for target in scripts if not re.match(r"\.|.*%", target)), None)
    default = chosen[1] if (chosen := _MAKE_DEFAULT.search(text)) else first
    yield from _checks(folder, "make", scripts, default)


def just_checks(folder: BuildFolder) -> Iterator[Check]:
    names = sorted(name for name in folder.names if name.lower() in ("justfile", ".justfile"))
    if names:
        scripts = _read_rules(folder.text(names[0]).replace("\\\n", " "), _JUST_RULE)
        yield from _checks(folder, "just", scripts, next(iter(scripts), None))


def _checks(
    folder: BuildFolder, program: str, scripts: dict[str, Script], default: str | None
) -> Iterator[Check]:
    for script in check_scripts(scripts):
        aliases = [script.only_command] if script.only_command else []
        if script.name == default:
            aliases.append(program)
        yield Check(
            f"{program}:{script.name}",
            f"{program} {script.name}",
            script.kind,
            folder.path,
            aliases=tuple(aliases),
            is_spare=script.is_variant,
            wraps=language_of_command(script.body),
        )


def _read_rules(text: str, rule: re.Pattern[str]) -> dict[str, Script]:
    """A rule starts at the margin, and the indented lines below it are its recipe."""
    scripts: dict[str, Script] = {}
    current: list[str] = []
    for line in text.split("\n"):
        if not line.strip() or re.match(r"\s*#|(ifn?eq|ifn?def|else|endif)\b", line):
            continue
        if line[0] in " \t":
            _extend(scripts, current, line)
        elif (match := rule.fullmatch(line.rstrip())) and not _needs_arguments(match):
            current = match["names"].split()
            inline = (match["rest"] or "").partition("#")[0].removeprefix(";")
            _extend(scripts, current, inline, re.findall(r"[^\s()|&]+", match["calls"]))
        else:
            current = []
    return scripts


def _extend(
    scripts: dict[str, Script], names: list[str], line: str, calls: list[str] | None = None
) -> None:
    command = line.strip().lstrip("@+")
    nested = [name for call in _NESTED_CALL.findall(command) for name in call.split()]
    for name in names:
        script = scripts.get(name, Script(""))
        body = f"{script.body}\n{command}".strip()
        scripts[name] = Script(body, (*script.calls, *(calls or ()), *nested))


def _needs_arguments(rule: re.Match[str]) -> bool:
    return bool(_OPTIONAL_PARAMETER.sub("", rule.groupdict().get("parameters", "")).strip())
