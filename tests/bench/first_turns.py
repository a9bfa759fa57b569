"""The first turn of each logged chat, with the commit that it began on.

It knows nothing of the engine. Git only reads objects here.
"""

import json
import re
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice, takewhile
from pathlib import PurePosixPath

from tests.bench.replay.logs import BRANCH, Clone, messages_in, read_turns, text_of

ROUNDS = 3
USING = ("Read", "Edit", "MultiEdit", "Write")

_OPENING_RECORDS = 30
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:\s*<command-args>(.*?)</)?", re.DOTALL)
_OPEN_FILE = re.compile(r"<ide_(?:opened_file>The user opened the file|selection>.*? from) (\S+)")
_TRAILER = re.compile(r"^\W*Entire-Checkpoint: (\w{12})", re.MULTILINE)


@dataclass
class FirstTurn:
    time: float
    root: str
    """Where the project was on its author's machine."""
    commit: str
    names: set[str]
    """Of that commit's files."""
    request: str
    template: str
    """What the request expanded to, if it was a slash command."""
    open_file: str | None
    read_early: set[str]
    used: set[str]
    """Read or changed in that turn."""


def git(folder, *words, given=None):
    command = ["git", "-C", folder, "-c", "protocol.allow=never", *words]
    done = subprocess.run(command, input=given, capture_output=True, text=True, errors="replace")
    return done.stdout.strip()


def first_turns(clone):
    """The oldest first. A chat that continues another, or has a log of another shape, has none."""
    found, commits = {}, Commits(clone)
    for transcript in Clone(clone).transcripts():
        with suppress(AttributeError, IndexError, KeyError, TypeError, ValueError):
            if turn := _first_turn(list(messages_in(transcript)), commits):
                found.setdefault((turn.time, turn.request), turn)
    return sorted(found.values(), key=lambda turn: turn.time)


def _first_turn(records, commits):
    template = _reword_command(records)
    turns = read_turns(b"\n".join(json.dumps(it).encode() for it in records))
    if not turns or turns[0].agent_last or not turns[0].replies:
        return None
    turn, replies = turns[0], turns[0].replies
    record = next(it for it in records if it["uuid"] == turn.id)
    if turn.request.startswith("/") and not template and replies[0][0].tool == "Skill":
        # Some clients leave it to the model to expand a command, which takes it a round.
        template, replies = _expansion(records[records.index(record) :]), replies[1:]
    if not template and re.match(r"/[\w:-]+(\s|$)", turn.request):
        return None
    time, branch = datetime.fromisoformat(turn.time).timestamp(), record.get("gitBranch") or ""
    if not (commit := commits.at(records[-1].get("sessionId"), branch, time)):
        return None
    names = commits.names(commit)
    root = _top(turn, names)

    def files(calls, tools):
        paths = (it.arguments.get("file_path") for it in calls if it.tool in tools)
        return {_name(path, root, names) for path in paths if path}

    early = [it for reply in replies[:ROUNDS] for it in reply if not it.is_error]
    opened = _OPEN_FILE.search(_text(record))
    return FirstTurn(
        time,
        root,
        commit,
        names,
        turn.request,
        template,
        opened and _name(opened[1].rstrip(":"), root, names),
        files(early, ("Read",)),
        files(turn.calls, USING),
    )


def _text(record):
    content = record["message"]["content"]
    return content if isinstance(content, str) else text_of(content)


def _reword_command(records):
    """Puts a first slash command as it was typed, and returns what it expanded to."""
    opening = list(takewhile(lambda it: it["type"] == "user", records))
    if (
        len(opening) > 1
        and opening[-1].get("isMeta")
        and (it := _COMMAND.search(_text(opening[-2])))
    ):
        opening[-2]["message"]["content"] = f"{it[1]} {it[2] or ''}".strip()
        return _text(opening[-1])
    return ""


def _expansion(records):
    return next((_text(it) for it in islice(records, _OPENING_RECORDS) if it.get("isMeta")), "")


def _top(turn, names):
    """A chat may have been started in a folder below the top of its checkout."""
    paths = [str(it.arguments.get("file_path")).replace("\\", "/") for it in turn.calls]
    start = PurePosixPath(turn.root.replace("\\", "/"))
    return max(
        map(str, [start, *start.parents]),
        key=lambda top: sum(path.removeprefix(f"{top}/") in names for path in paths),
    )


def _name(path, root, names):
    """A file of another checkout of the project, such as a worktree, is the same file."""
    parts = path.replace("\\", "/").removeprefix(f"{root}/").split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts) - 1))
    is_foreign = "node_modules" in parts
    return next((it for it in endings if it in names and not is_foreign), "/".join(parts))


class Commits:
    """Most chats begin on a branch, whose files the main branch got later or never.

    A commit's trailer names a checkpoint, and the checkpoint names the chats that made it.
    """

    def __init__(self, clone):
        self._clone = clone
        self.names = cache(
            lambda it: {*git(clone, "ls-tree", "-rz", "--name-only", it).split("\0")}
        )
        chats = self._chats_by_checkpoint()
        self._parent, self._time, self._made_by = {}, {}, defaultdict(list)
        log = git(clone, "log", "--exclude=*entire/*", "--all", "--format=%x00%H %at %P%n%B")
        for entry in log.split("\0")[1:]:
            heading, _, message = entry.partition("\n")
            commit, time, *parents = heading.split()
            self._parent[commit], self._time[commit] = parents[0] if parents else None, int(time)
            for chat in {chat for it in _TRAILER.findall(message) for chat in chats[it]}:
                self._made_by[chat].append(commit)

    def at(self, chat, branch, time):
        """The latest commit before that time, below the chat's first, its branch or the main one.

        It is never one that holds the chat's own work, as an amended commit may.
        """
        own = self._made_by[chat]
        later = [commit for commit in own if self._time[commit] >= time]
        tips = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}", "HEAD")
        known = (git(self._clone, "rev-parse", "--verify", "--quiet", tip) for tip in tips)
        commit = min(later, key=self._time.get) if later else next(filter(None, known))
        while commit in self._time and (self._time[commit] >= time or commit in own):
            commit = self._parent[commit]
        return commit

    def _chats_by_checkpoint(self):
        refs = git(self._clone, "for-each-ref", "--format=%(refname)", f"refs/**/{BRANCH}").split()
        listing = git(self._clone, "ls-tree", "-r", "--name-only", *refs[:1]).splitlines()
        names = [name for name in listing if name.endswith("/metadata.json")]
        asked = "".join(f"{refs[0]}:{name} {''.join(name.split('/')[:2])}\n" for name in names)
        chats = defaultdict(set)
        for entry in git(self._clone, "cat-file", "--batch=\x1e%(rest)", given=asked).split("\x1e"):
            checkpoint, _, text = entry.partition("\n")
            chats[checkpoint].update(re.findall(r'"session_id": ?"[^"]*?([\w-]{36})"', text))
        return chats
