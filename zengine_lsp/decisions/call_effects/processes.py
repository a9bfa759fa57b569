"""What a command does to running processes, and which of them a chat has started."""

import re
from collections.abc import Sequence

from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.syntax.shell.parsing import parse_line
from zengine_lsp.syntax.shell.words import texts
from zengine_lsp.text.regex import Regex

_FINDS_BY_NAME = Regex(r"\b(pgrep|pidof|ps)\b[^;\n]{0,200}(\)|`|\bxargs\b|\bwhile\b)")
_FINDS_BY_PORT = Regex(r"\b(lsof|fuser|ss|netstat)\b[^;\n]{0,200}(\)|`|\bxargs\b|\bwhile\b)")
_LOOKUP = Regex(r"\b(?:lsof|fuser|ss|netstat|kill-port|f?kill|taskkill)\b([^;&\n]*)")
_NUMBER = Regex(r"(?<![\w.-])\d{2,7}(?![\w.])")
_PORT = Regex(r"(?:(?:localhost|\d\.\d+|\]|\*|\s|tcp):|port\W{1,3}|-p ?)(\d{2,5})\b", re.IGNORECASE)
_IN_THE_BACKGROUND = Regex(
    r"(?<![&>|])& *(\n|$|\)|(sleep|echo|disown|curl|wait)\b|\w+=)|\b(setsid|pm2 start|tmux new)"
)
_TRIES_A_SERVER = Regex(r"\b(curl|wget|cat|tail|head|grep)\b")
_LISTS_PROCESSES = Regex(r"\b(ps|pgrep|top)\b")
_PORT_IS_TAKEN = Regex(r"^.*(EADDRINUSE|in use|already running).*$", re.IGNORECASE | re.MULTILINE)
_SCRIPT_ECHO = Regex(r"^[>$] (?!\S+@\S* )(\w.*)", re.MULTILINE)
"""A package manager prints the command that a script stands for."""
_BESIDE_A_SERVER = Regex(r"(cd|echo|sleep|curl|cat|tail|head|tee|grep|ps|pgrep|p?kill|killall)\b")
_THEN_LEFT_RUNNING = r"( *(\d?>>?|&>|<) ?&?[^\s&;]+)* *&(?![&>])"
_PLAIN_OPTION = Regex(r"-(f|x|\d+|(SIG)?(TERM|KILL|INT|HUP))|--full")
_SHARED_PROGRAM = Regex(
    r"(node|bun|deno|np[mx]|pnpm|yarn|python[\d.]*|uv|ruby|java|php|go|cargo|dotnet|(ba|z)?sh|make"
    r"|docker|sleep|tail|run|dev|start|serve|server|watch|-\w+| )+"
)
"""Such a name is also that of editors, agents and other projects' servers."""
_CALLS_OF_A_START = 4
"""A server's port shows when it starts, or in the next few calls, which read its log or try it."""


def of_kill(arguments: Sequence[str], line: str) -> CallEffect:
    """A job, or an id that the line has kept in a variable or a file, is the agent's own."""
    if {"-0", "-l"} & {*arguments[:1]}:
        return CallEffect.ROUTINE
    is_looked_up = any(each[:1] in "$`…" and each != "$!" for each in arguments)
    if "-1" in arguments[1:] or (is_looked_up and _FINDS_BY_NAME.search(line)):
        return CallEffect.KILL_BY_NAME
    if any(map(str.isdigit, arguments)) or (is_looked_up and _FINDS_BY_PORT.search(line)):
        return CallEffect.KILL_PROCESS
    return CallEffect.ROUTINE


class OwnProcesses:
    """The ports and ids of what a chat has started, as far as its commands have shown them."""

    def __init__(self) -> None:
        self._numbers: set[str] = set()
        self._taken: set[str] = set()
        self._started: list[str] = []
        self._calls_to_watch = 0

    def add_command(self, line: str, output: str, in_background: bool) -> None:
        starts = in_background or _IN_THE_BACKGROUND.search(line) is not None
        if starts:
            self._calls_to_watch = _CALLS_OF_A_START
            self._started += [*_started_by(line, in_background), *_SCRIPT_ECHO.findall(output)]
        if self._calls_to_watch:
            self._calls_to_watch -= 1
            # To look a port up, or to list all of them, does not show who opened it.
            if starts or (_TRIES_A_SERVER.search(line) and not _LOOKUP.search(line)):
                self.add_log(f"{line}\n{output}")
        shows_own_ids = (starts and "$!" in line) or self.include_targets_of(line)
        if shows_own_ids and not _LISTS_PROCESSES.search(line):
            self._numbers.update(_NUMBER.findall(output))

    def add_log(self, text: str) -> None:
        """A port that was in use before the chat had opened it belongs to somebody else."""
        for complaint in _PORT_IS_TAKEN.finditer(text):
            self._taken |= {*_NUMBER.findall(complaint[0])} - self._numbers
        self._numbers |= {*_PORT.findall(text)} - self._taken

    def add_job_output(self, output: str) -> None:
        self._started += _SCRIPT_ECHO.findall(output)
        self.add_log(output)

    def are_named_by(self, words: Sequence[str]) -> bool:
        """Whether `words` are a `pkill` or `killall` of a command that the chat has started.

        Once a port was found in use, somebody else's server may well have the same name.
        """
        if not words or words[0] not in ("pkill", "killall"):
            return False
        names = [each for each in words[1:] if not _PLAIN_OPTION.fullmatch(each)]
        if len(names) != 1 or self._taken or not re.search(r"\w{3}", names[0]):
            return False
        parts = names[0].replace("\\.", ".").split(".*")
        if _SHARED_PROGRAM.fullmatch(" ".join(parts)):
            return " " in names[0] and names[0] in self._started
        pattern = rf"(?<![\w-])(?=[\w./]){'.*'.join(map(re.escape, parts))}(?![\w-])"
        return any(re.search(pattern, each) for each in self._started)

    def add_targets_of(self, line: str) -> None:
        self._numbers |= _targets(line)

    def include_targets_of(self, line: str) -> bool:
        targets = _targets(line)
        return bool(targets) and targets <= self._numbers


def _targets(line: str) -> set[str]:
    return {number for each in _LOOKUP.findall(line) for number in _NUMBER.findall(each)}


def _started_by(line: str, in_background: bool) -> list[str]:
    """The commands that a line leaves running, as against those that prepare or try them."""
    return [
        " ".join(texts(command.words))
        for command in parse_line(line).commands
        if not _BESIDE_A_SERVER.match(command.written)
        and (in_background or re.search(re.escape(command.written) + _THEN_LEFT_RUNNING, line))
    ]
