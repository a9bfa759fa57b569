"""Finds the commands that a line hands to another program, or saves as a script and runs."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.words import Word, quoted_line, texts
from zengine_lsp.text.regex import Regex

_HERE_DOCUMENT = Regex(
    r"^([^\n]*?)<<-? ?['\"]?(\w+)['\"]?([^\n]*)\n(.*?)^\s*\2$", re.MULTILINE | re.DOTALL
)
_SAVED_AS = Regex(r"(?:>|\btee) ?['\"]?([\w./~$-]+)")
_WITH_SECRETS = Regex(
    r"(dotenv|dotenvx|env-cmd|doppler|op|infisical|railway|aws-vault|chamber|direnv|\S+ with-env)\b"
)
_REMOTE_SHELL = Regex(r"(gcloud compute|fly|flyctl|railway|vagrant) ssh|aws ecs execute-command")
_SSH_OPTIONS = "-i -p -l -o -F -J -L -R"
_EXEC_OPTIONS = "-e --env -u --user -w --workdir"
_COMMAND_OPTIONS = "--command -C -c"


def local_line(program: str, words: Sequence[Word]) -> str | None:
    """What it runs on this computer: in a container, or with secrets in the environment."""
    arguments = texts(words)
    if program in ("docker", "docker-compose", "podman") and "exec" in arguments[:6]:
        given = words[arguments.index("exec") + 1 :]
        return quoted_line(parse_arguments(given, _EXEC_OPTIONS, in_order=True).operands[1:])
    if program == "sshpass":
        return quoted_line(parse_arguments(words, "-p -f", in_order=True).operands)
    if "--" in arguments and _WITH_SECRETS.match(" ".join([program, *arguments])):
        return quoted_line(words[arguments.index("--") + 1 :])
    return None


def remote_line(program: str, words: Sequence[Word], line: str) -> str | None:
    """What it runs on another computer. Empty if the line does not say."""
    arguments = texts(words)
    if program == "ssh":
        given = " ".join(texts(parse_arguments(words, _SSH_OPTIONS, in_order=True).operands[1:]))
        reads_input = re.fullmatch(r"((sudo )?(ba)?sh( -\w+)*)?", given)
        return "\n".join(_input_of_ssh(line)) if reads_input else given
    if program in ("kubectl", "oc") and {"exec", "--"} <= {*arguments}:
        return quoted_line(words[arguments.index("--") + 1 :])
    if _REMOTE_SHELL.match(" ".join([program, *arguments])):
        return " ".join(texts(parse_arguments(words, _COMMAND_OPTIONS).values(_COMMAND_OPTIONS)))
    return None


def _input_of_ssh(line: str) -> Iterator[str]:
    for before, _, after, body in _here_documents(line):
        if re.search(r"\bssh\s", f"{before} {after}"):
            yield body


def script_saved_as(path: str, line: str) -> str | None:
    for before, _, after, body in _here_documents(line):
        if posixpath.normpath(path) in map(posixpath.normpath, _SAVED_AS.findall(before + after)):
            return body
    return None


@lru_cache(maxsize=4)
def _here_documents(line: str) -> list[tuple[str, str, str, str]]:
    return _HERE_DOCUMENT.findall(line) if "<<" in line else []
