"""What the model must always know: the situation, the instructions, the project's state and map.

Each is told once, in the messages, and again only when it changes or a summary replaces them.
"""

import asyncio
import hashlib
import platform
from datetime import date
from pathlib import Path

import anyio

from zengine_lsp.context import notes
from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.engine.prompt.instruction_reader import LONGEST_FILE
from zengine_lsp.engine.prompt.instructions import instruction_reader
from zengine_lsp.engine.prompt.project_notes import checks_note, git_note
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.listing import agents_listing, skills_listing
from zengine_lsp.prompts import prompt
from zengine_lsp.store.records import Briefed
from zengine_lsp.workspace.git.status import head_of, uncommitted_in

MAP = "map"
_INSTRUCTIONS = "instructions:"
_SITUATION = "situation"
_RUN = "run"
_GIT = "git:"
_CHECKS = "checks"
_LOOKING_SECONDS = 1
"""For one call of git, and for the search for checks. Both take milliseconds in most projects."""
_SHARE_OF_A_FILE = 0.15

GitAnswers = dict[Path, asyncio.Future[tuple[str, str] | None]]


class Briefing:
    """For one turn."""

    def __init__(self, turn: TurnState) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._told = turn.agent.state.briefings
        self._instructions = instruction_reader(turn.agent.chat)
        self._calls_seen = 0

    def ask_git(self) -> GitAnswers:
        """Listing a large project's changes is the slowest part, so it runs beside the others."""
        loop, roots = asyncio.get_running_loop(), sorted(self._agent.workspace.roots)
        return {root: loop.run_in_executor(None, self._git_news, root) for root in roots}

    async def begin(self, git: GitAnswers) -> None:
        """Files that were told in earlier turns are read again, as they may have changed."""
        agent = self._agent
        known = list(agent.state.instruction_files.values())
        self._tell_situation()
        found = await self._instructions.standing(known)
        self._tell_instructions(found)
        agent.chat.trust_cards.offer_approval(self._instructions.waiting)
        for path in known:
            if path not in found:
                self._tell(
                    f"{_INSTRUCTIONS}{path}",
                    notes.instructions(agent.workspace.display(path), ""),
                    file=path,
                )
        library = agent.chat.setup.library
        room = agent.compactor.gauge().characters(0.04)
        if "Skill" in agent.offered:
            self._tell("skills", skills_listing(library, room))
        if "Agent" in agent.offered and (agents := agents_listing(library, room)):
            self._tell("agents", agents)
        await self._tell_project(git)

    async def catch_up(self) -> None:
        """Call it before each request."""
        calls = self._turn.done[self._calls_seen :]
        self._calls_seen += len(calls)
        touched = [use.real for access in calls for use in (*access.reads, *access.writes)]
        self._tell_situation()
        self._tell_instructions(await self._instructions.for_files(touched))
        if servers := self._agent.mcp.briefing():
            self._tell("mcp", servers)
        self._tell_checks()
        await self._tell_map()

    def _tell_situation(self) -> None:
        roots, mode = self._agent.workspace.roots, self._agent.chat.mode
        self._tell(_SITUATION, notes.situation(roots, platform.system(), date.today(), mode))
        if self._agent.chat.options.ends_with_turn:
            self._tell(_RUN, prompt("single_run"))
        elif _RUN in self._told:
            self._tell(_RUN, "The chat now stays open, so background jobs outlast a turn.")
        if (worktree := self._agent.project.worktree) is not None:
            facts = {"branch": worktree.branch, "checkout": worktree.checkout.top}
            self._tell("worktree", prompt("worktree").format_map(facts))

    async def _tell_project(self, git: GitAnswers) -> None:
        """These hold the project's own text, so they are kept apart from the situation."""
        with anyio.move_on_after(_LOOKING_SECONDS):
            await self._agent.chat.checks.find(self._agent.shell.environment)
        self._tell_checks()
        await self._tell_map()
        for root, answer in git.items():
            if news := await answer:
                self._tell(f"{_GIT}{root}", *news)

    def _git_news(self, root: Path) -> tuple[str, str] | None:
        """Blocking. The note and its source, if the branch or commit is not the one last told."""
        agent, environment = self._agent, self._agent.shell.environment
        if (head := head_of(root, environment, _LOOKING_SECONDS)) is None:
            return None
        source = f"{head.branch} {head.commit}"
        if not self._is_news(f"{_GIT}{root}", source):
            return None
        changes = uncommitted_in(root, environment, _LOOKING_SECONDS)
        return git_note(
            root, head, changes, agent.chat.permissions.may_read, agent.workspace.display
        ), source

    def _tell_checks(self) -> None:
        """Those that are known by now. If the search was slow, they join a later request."""
        agent = self._agent
        if text := checks_note(
            agent.chat.checks.known.checks, agent.chat.permissions.may_read, agent.workspace.display
        ):
            self._tell(_CHECKS, text)

    def _tell_instructions(self, found: dict[Path, str]) -> None:
        for path, text in found.items():
            name = self._agent.workspace.display(path)
            limit = min(LONGEST_FILE, self._agent.compactor.gauge().characters(_SHARE_OF_A_FILE))
            shown = middle_cut(text, limit, f" Read {name} for them.")
            is_news = self._tell(
                f"{_INSTRUCTIONS}{path}", notes.instructions(name, shown), text, path
            )
            if is_news and shown != text:
                warning = f"{name} is cut to {limit:,} characters for the model. Shorten it."
                self._agent.recorder.notice(warning, "warning")

    async def _tell_map(self) -> None:
        """A request never waits for the index. A map that is late joins a later one."""
        agent = self._agent
        budget = agent.settings.context.repo_map_chars
        if MAP in self._told or not budget or not agent.project.is_indexed:
            return
        budget = min(budget, agent.compactor.gauge().characters(0.08))
        request = " ".join(self._turn.requests)
        if text := await agent.project.index.repository_map(request, budget):
            self._tell(MAP, notes.repository_map(text))

    def _tell(
        self, key: str, text: str, source: str | None = None, file: Path | None = None
    ) -> bool:
        """Whether it was news. `source` is what the text was made from, if that is more."""
        is_news = self._is_news(key, source or text)
        if is_news:
            self._agent.recorder.record(
                Briefed(
                    key=key,
                    text=text,
                    source=_digest(source or text),
                    file=str(file) if file else None,
                )
            )
        return is_news

    def _is_news(self, key: str, source: str) -> bool:
        return self._agent.state.sources.get(key) != _digest(source)


def _digest(source: str) -> str:
    return hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
