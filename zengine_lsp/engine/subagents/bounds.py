"""What a subagent may do. It has no steps of its own, but the turn's vetoes bind it."""

from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.planning.binding import Binding, Bound, Refused
from zengine_lsp.planning.plan import Plan
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.protocol.access import Access

_MAIN_AGENT_ONLY = ("Plan", "AskUserQuestion", "ExitPlanMode")
_READ_ONLY = Refused(
    "Not run: you may only read. Say in your report what should be run or changed."
)


def may_use(definition: AgentDefinition, tool: str) -> bool:
    def is_among(names: tuple[str, ...]) -> bool:
        return any(name == tool or is_of_server(tool, name.removesuffix("__*")) for name in names)

    if tool in _MAIN_AGENT_ONLY or is_among(definition.disallowed_tools):
        return False
    if definition.tools is None:
        return True
    has_server = any(name.startswith("mcp__") for name in definition.tools)
    return is_among(definition.tools) or (tool == "LoadMcpTools" and has_server)


class LentExecutor(Executor):
    """Judges by the plan of whoever started the subagent, as the user has left it by now."""

    def __init__(self, course: Course, lender: Executor, launch: Access) -> None:
        super().__init__(course, lender.plan)
        self._lender = lender
        self._launch = launch

    @property
    def plan(self) -> Plan:
        return self._lender.plan.but(stage="running", passes=0)

    def update(self, plan: Plan) -> None:
        """The plan is not the subagent's to change."""

    def bind(self, access: Access, named: int | None, is_own_check: bool) -> Binding:
        return self.objection(access, Bound()) or Bound()

    def bind_as_planned(self, access: Access, named: int | None) -> Bound:
        return Bound()

    def objection(self, access: Access, steps: Bound) -> Refused | None:
        lender = self._lender
        if access.effect == "change" and self._launch.effect == "read":
            return _READ_ONLY
        if access.effect == "change" and (refused := lender.objection(self._launch, Bound())):
            return refused
        return lender.objection(access, Bound())
