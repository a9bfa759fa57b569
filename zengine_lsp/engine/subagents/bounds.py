"""What a subagent may do. It has no steps of its own, but the turn's vetoes bind it."""

from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.planning.binding import Binding, Bound, Refused, objection
from zengine_lsp.planning.plan import Plan, Veto
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.planning.vetoes import veto_in_doubt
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
    """Judges by the plan of whoever started the subagent, and by the vetoes of later turns."""

    def __init__(self, course: Course, lender: Executor, launch: Access) -> None:
        super().__init__(course, lender.plan)
        self._lender = lender
        self._launch = launch

    @property
    def plan(self) -> Plan:
        plans = self._binding_plans()
        vetoes = tuple(dict.fromkeys(veto for plan in plans for veto in plan.vetoes))
        return plans[0].but(stage="running", passes=0, vetoes=vetoes)

    def update(self, plan: Plan) -> None:
        """The plan is not the subagent's to change."""

    async def bind(self, access: Access, named: int | None) -> Binding:
        return self.objection(access, Bound()) or Bound()

    def bind_as_planned(self, access: Access, named: int | None) -> Bound:
        return Bound()

    def objection(self, access: Access, steps: Bound) -> Refused | None:
        lender = self._lender
        if access.effect == "change" and self._launch.effect == "read":
            return _READ_ONLY
        if access.effect == "change" and (refused := lender.objection(self._launch, Bound())):
            return refused
        found = (objection(plan, access, self._ground) for plan in self._binding_plans()[1:])
        return lender.objection(access, Bound()) or next(filter(None, found), None)

    def veto_in_doubt(self, access: Access) -> Veto | None:
        found = (veto_in_doubt(plan, access, self._ground) for plan in self._binding_plans())
        return next(filter(None, found), None)

    def _binding_plans(self) -> list[Plan]:
        return [self._lender.plan, *self._course.desk.vetoes.after(self._course.turn_id)]
