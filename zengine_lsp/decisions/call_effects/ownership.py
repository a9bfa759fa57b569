"""What a chat has shown to be its own, and so needs no question."""

import re

from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.decisions.call_effects.processes import OwnProcesses
from zengine_lsp.decisions.call_effects.shell import effects_of_line
from zengine_lsp.syntax.shell.parsing import parse_line
from zengine_lsp.syntax.shell.words import texts
from zengine_lsp.text.regex import Regex

_LONGEST_READ = 8000
_KILL = Regex(
    r"((xargs|npx|bunx)( -\S+)* )?(f?kill|kill-port|fuser|taskkill) (?!.*(\$\(|`)(?!lsof|fuser))"
)
_KILL_BY_NAME = Regex(r"(?s)\A(?!.*\b(ssh|exec)\b).*\b(pkill|killall) ")
"""On another computer, the same name is not the chat's own."""
_BEFORE, _AFTER = r"((?:^|[;&|(\n]) *)", r"(?= *($|[;&|)\n]|\d?>))"
_REPOSITORY_OPTION = Regex(r"(?:--repo|-R)[ =]['\"]?([\w.-]+/([\w.-]+))['\"]?")
_SHOWS_THE_REMOTE = Regex(r"\bgit (push|pull|fetch|remote)\b|\bgh (pr create|repo view( -|$))")
_REPOSITORY_ADDRESS = Regex(r"\.\w+[:/]([\w.-]+/[\w.-]+)")


class Ownership:
    def __init__(self) -> None:
        self._processes = OwnProcesses()
        self._repositories: set[str] = set()

    def add_command(self, line: str, output: str, in_background: bool) -> None:
        line, output = line[:_LONGEST_READ], output[:_LONGEST_READ]
        self._processes.add_command(line, output, in_background)
        if _SHOWS_THE_REMOTE.search(line):
            found = _REPOSITORY_ADDRESS.findall(output.lower())
            self._repositories.update(each.removesuffix(".git") for each in found)

    def add_job_output(self, output: str) -> None:
        self._processes.add_job_output(output[:_LONGEST_READ])

    def add_approved(self, line: str) -> None:
        self._processes.add_targets_of(line)
        self._repositories.update(each for each, _ in _REPOSITORY_OPTION.findall(line.lower()))

    def rest_of(self, line: str, said: str) -> str:
        """The line without the ending of its own processes, and the naming of its own repository.

        A repository that the user has named in `said` counts as its own.
        """
        for option in _REPOSITORY_OPTION.finditer(line):
            if option[1].lower() in self._repositories or option[2].lower() in said.lower():
                line = line.replace(option[0], "")
        for command in parse_line(line).commands if _KILL_BY_NAME.search(line) else ():
            if self._processes.are_named_by(texts(command.words)):
                whole_command = f"{_BEFORE}{re.escape(command.written)}{_AFTER}"
                line = re.sub(whole_command, r"\1true", line)
        if self._processes.include_targets_of(line):
            return _without_kills(line)
        return line


def _without_kills(line: str) -> str:
    """A kill by any other name stays, as it can hit other processes too."""
    if CallEffect.KILL_BY_NAME in effects_of_line(line):
        return line
    for command in parse_line(line).commands:
        if _KILL.match(command.written):
            line = line.replace(command.written, "true")
    return line
