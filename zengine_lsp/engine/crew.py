"""The parts that carry out one agent's calls, put together alike for a turn and a subagent."""

from collections.abc import Callable, Sequence
from functools import partial

from zengine_lsp.engine.batch import Batches
from zengine_lsp.engine.calls import Calls
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.errands import Consent
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.results import Result
from zengine_lsp.engine.review import Review
from zengine_lsp.engine.tool_port import ToolPort
from zengine_lsp.engine.toolbox import Source, Toolbox
from zengine_lsp.engine.verifier import Verifier
from zengine_lsp.engine.web_access import web_tools
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.tools.skill import Skill


class Crew:
    def __init__(
        self,
        course: Course,
        executor: Executor,
        subagents: Source,
        admits: Callable[[str], bool] = lambda _: True,
    ) -> None:
        desk = self._desk = course.desk
        self.review = Review(course, executor)
        self.verifier = Verifier(course, self.errand)
        skill = Skill(lambda: desk.main.library, desk.hooks.adopt)
        sources: list[Source] = [
            lambda: [self.verifier.tool],
            subagents,
            partial(web_tools, desk),
            lambda: [skill] if desk.main.library.skills_for_model else [],
            desk.mcp.tools,
        ]
        self.tools = Toolbox(desk, ToolPort(course, executor), sources, admits)
        calls = Calls(course, executor, self.tools, self.verifier)
        self._batches = Batches(course, executor, self.review, calls)

    async def catch_up(self) -> None:
        """Call it before each request."""
        await self._desk.mcp.catch_up()
        self.tools.refresh()

    async def run(self, calls: Sequence[ToolCall]) -> None:
        await self.verifier.refresh()
        await self._batches.run(calls)

    async def errand(
        self, tool: str, arguments: JsonObject, consent: Consent, is_shown: bool = True
    ) -> Result:
        return await self._batches.errand(tool, arguments, consent, is_shown)
