"""Subagents: agents that the model starts. Each has its own history, and meets the same gate."""

from collections.abc import Callable
from functools import partial

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.routing import route_subagent
from zengine_lsp.engine.agent.loop import run_agent
from zengine_lsp.engine.agent.stopping import StopHooks
from zengine_lsp.engine.agent.subagent_recorder import SubagentRecorder
from zengine_lsp.engine.calls.scheduler import scheduler_for
from zengine_lsp.engine.plan.limits import InheritedLimits, PlanLimits
from zengine_lsp.engine.prompt.briefing import Briefing
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.state import ChatState, TurnTotals
from zengine_lsp.engine.scopes.agent import subagent
from zengine_lsp.engine.scopes.model_names import model_named
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.extensions.library import named
from zengine_lsp.extensions.listing import best_matches
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import TextPart
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.store.records import Briefed, Said
from zengine_lsp.text.wording import counted, tokens
from zengine_lsp.tools.chat.agent import AgentArguments, AgentTool
from zengine_lsp.tools.chat.skill import skill_text
from zengine_lsp.tools.tool import ToolContext, ToolError, ToolOutput

_MOST_NAMED = 30


class SubagentLauncher:
    """Starts one agent's subagents, within the limits on depth and number."""

    def __init__(self, turn: TurnState, limits: PlanLimits, depth: int = 0) -> None:
        """`depth` is that of the agent which starts them. The main agent's is 0."""
        self._turn = turn
        self._chat = turn.agent.chat
        self._limits = limits
        self._depth = depth
        self._tool = AgentTool(self)

    def tools(self) -> list[AgentTool]:
        return [self._tool] if self._depth < self._chat.settings.agents.max_depth else []

    def definition(self, name: str) -> AgentDefinition:
        library = self._chat.setup.library
        if (found := library.agent(name or "general")) is None:
            known = ", ".join(agent.name for agent in library.agents[-_MOST_NAMED:])
            close = best_matches(name, library.agents) if library.agents[_MOST_NAMED:] else []
            raise ToolError(
                "\n".join([f"There is no subagent named {name}. Use: {known}.", *close])
            )
        return found

    async def launch(
        self, arguments: AgentArguments, access: Access, context: ToolContext
    ) -> ToolOutput:
        chat, turn = self._chat, self._turn
        at_work, most = chat.subagents, chat.settings.agents.max_running
        if len(at_work) >= most:
            raise ToolError(
                f"{most} subagents are at work, which is the limit (`agents.max_running`). Wait "
                "for one, or do this yourself."
            )
        definition = self.definition(arguments.subagent_type)
        progress = (lambda _: None) if arguments.run_in_background else context.progress
        later_plans = partial(chat.vetoes.after, turn.turn_id)
        limits = InheritedLimits(self._limits, access, later_plans, turn.lookups)
        task = _Task(arguments, definition, turn, limits, progress, self._depth + 1)

        async def work() -> ToolOutput:
            try:
                return await task.run(await self._model(definition, arguments.prompt))
            finally:
                at_work.discard(task)

        if not arguments.run_in_background:
            at_work.add(task)
            return await work()

        async def report() -> str:
            return (await work()).text

        log = turn.agent.shell.new_log(chat.folder.new_artifact)
        job = chat.jobs.start_work(self._tool.title(arguments, context), log, report)
        at_work.add(task)
        text = f"Started as {job.id}. You are told when it ends, and JobOutput has its report."
        return ToolOutput(text, job.id)

    async def _model(self, definition: AgentDefinition, task: str) -> str | None:
        parent = self._turn.agent
        inherited = parent.recorder.live.turn_model or parent.state.model
        if definition.model is not None:
            return await model_named(self._chat, definition.model) or inherited
        return await route_subagent(self._turn, task) or inherited


class _Task:
    """One subagent, from its task to its report. It is that agent's `AgentPolicy`."""

    def __init__(
        self,
        arguments: AgentArguments,
        definition: AgentDefinition,
        parent: TurnState,
        limits: PlanLimits,
        progress: Callable[[str], None],
        depth: int,
    ) -> None:
        text = self._text = arguments.prompt
        self._name = definition.name
        self._skills = definition.skills
        self._plugin = definition.guards.origin.plugin
        self._parent = parent
        # As a briefing, the task is repeated word for word after a summary.
        state = ChatState(
            effort=parent.agent.state.effort,
            turn=TurnTotals(parent.turn_id),
            briefings={"task": notes.subagent_task(text)},
        )
        self._recorder = SubagentRecorder(parent.agent.chat.recorder, state, self._name, progress)
        agent = subagent(parent.agent, definition, self._recorder)
        turn = self._turn = TurnState(
            parent.turn_id, agent, parent.lookups, list(parent.words), [text]
        )
        turn.is_background = parent.is_background or arguments.run_in_background
        self._scheduler = scheduler_for(
            turn, limits, None, SubagentLauncher(turn, limits, depth).tools
        )
        self._stop_hooks = StopHooks(turn, self._name)

    async def run(self, model: str | None) -> ToolOutput:
        recorder, agent = self._recorder, self._turn.agent
        recorder.live.turn_model = model
        try:
            connection = await agent.connect(lambda: self._turn.holds_up_steering)
            briefing = Briefing(self._turn)
            await briefing.begin(briefing.ask_git())
            await self._tell_own_context()
            recorder.record(Said(content=(TextPart(text=self._text),)))
            ending = await run_agent(self._turn, connection, self._scheduler, briefing, self)
        except ProviderError as error:
            ending = endings.failed(str(error))
        finally:
            self._hand_over()
            await agent.shell.aclose()
        if ending.reason == "hook":
            self._parent.end(ending)
        usage = recorder.state.usage
        spent = tokens(usage.prompt_tokens + usage.output_tokens)
        summary = f"{counted(recorder.calls, 'call')}, {spent} tokens"
        if ending.incident is None:
            return ToolOutput(recorder.last_words or "The subagent made no report.", summary)
        text = f"The subagent did not finish. {ending.incident.text}\n\n{recorder.last_words}"
        return ToolOutput(text.rstrip(), f"not finished, {summary}", went_badly=True)

    async def _tell_own_context(self) -> None:
        """The skills that its definition names, and what the `SubagentStart` hooks say."""
        agent, chat = self._turn.agent, self._turn.agent.chat
        prefix = f"{self._plugin.name}:" if self._plugin else ""
        texts = []
        for name in self._skills:
            skill = chat.setup.library.skill(prefix + name) or chat.setup.library.skill(name)
            access = Access("Skill", "read", subject=skill.name if skill else name)
            if skill is None or chat.permissions.judge_as_user(access).level != Level.ALLOW:
                chat.recorder.warn_once(
                    f"The subagent {self._name} starts without the skill {name}, which is not "
                    "there or is kept from the model."
                )
                # Its guards hold all the same.
                if kept_back := skill or named(name, chat.setup.library.skills):
                    agent.hooks.front_matter.adopt(kept_back.guards)
                continue
            agent.hooks.front_matter.adopt(skill.guards)
            texts.append(skill_text(skill, agent.workspace.root, chat.folder.chat_id))
        texts += map(notes.from_hook, await agent.hooks.subagent_started(self._name))
        if texts:
            self._recorder.record(Briefed(key="own", text="\n\n".join(texts), source=self._name))

    async def before_request(self) -> None:
        if told := self._turn.notes:
            self._recorder.record(Said(content=(notes.tagged("\n\n".join(told)),)))
            told.clear()

    async def after_calls(self) -> None:
        """Only the main agent can take in the user's new words, so it gets the work back."""
        if self._turn.has_given_way:
            self._turn.end(endings.GAVE_WAY)

    async def after_answer(self, answer: str) -> Ending | None:
        return None if await self._stop_hooks.object_to(answer) else endings.COMPLETED

    def _hand_over(self) -> None:
        """Its incidents go on the turn's receipt, or, if that is written already, after it."""
        parent = self._parent
        running = parent.agent.chat.state.turn
        parent.done += self._turn.done
        parent.uncredited += self._turn.uncredited
        for incident in self._turn.incidents:
            text = f"{incident.text} ({self._name} subagent)"
            if running is not None and running.turn_id == parent.turn_id:
                parent.incidents.append(incident.model_copy(update={"text": text}))
            else:
                self._recorder.notice(incident.text, "warning")
