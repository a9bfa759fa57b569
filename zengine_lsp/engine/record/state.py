"""A chat's state: a fold over its records. Nothing else changes it.

Records are matched by tag: matching pydantic classes is slow enough to delay opening a long chat.
"""

import time
from pathlib import Path

from msgspec import Struct, field
from pydantic import JsonValue

from zengine_lsp.context.history import History
from zengine_lsp.context.notes import tagged
from zengine_lsp.engine.record.check_history import CheckHistory
from zengine_lsp.engine.record.file_history import FileHistory
from zengine_lsp.engine.record.worktree_history import WorktreeHistory
from zengine_lsp.protocol import events
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.commands import Attachment
from zengine_lsp.protocol.items import Item, Outcome, TextItem, ToolItem
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.protocol.plan import Step, Todo
from zengine_lsp.protocol.status import QueuedMessage
from zengine_lsp.store import records
from zengine_lsp.store.card_records import CardPurpose
from zengine_lsp.store.check_records import CheckRan
from zengine_lsp.store.secret_records import Screened
from zengine_lsp.store.view_records import SetAside


class TurnTotals(Struct):
    """What the receipt of the open turn is made from."""

    turn_id: str
    carried_before: records.Carried | None = None
    usage: Usage = field(default_factory=Usage)
    changed: dict[str, None] = field(default_factory=dict)
    may_have_changed: bool = False
    runs: list[CheckRan] = field(default_factory=list)
    saved_plan: records.PlanSaved | None = None


class ChatState(Struct):
    title: str | None = None
    mode: Mode | None = None
    model: str | None = None
    effort: Effort | None = None
    review: bool = False
    items: dict[str, Item] = field(default_factory=dict)
    cards: dict[str, Card] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    plan_version: int = 0
    todos: tuple[Todo, ...] = ()
    queue: tuple[QueuedMessage, ...] = ()
    draft: Path | None = None
    grants: tuple[str, ...] = ()
    hook_files: set[Path] = field(default_factory=set)
    """The skills and commands whose hooks are in force."""
    history: History = field(default_factory=History)
    aside: SetAside | None = None
    """Present while exchanges are out of the model's view."""
    refused_tools: dict[str, str] = field(default_factory=dict)
    """The digests of the definitions that this model's server does not take, by name."""
    refused_turns: set[str] = field(default_factory=set)
    briefings: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    instruction_files: dict[str, Path] = field(default_factory=dict)
    """By the key of their briefing."""
    seen: dict[str, str] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    context_tokens: int = 0
    """As the provider last counted, when the history was `counted_size` characters long."""
    counted_size: int = 0
    turn: TurnTotals | None = None
    """Present from a turn's start to its end, so also after a crash in between."""
    replied_at: float = 0
    last_turn_id: str | None = None
    last_outcome: Outcome | None = None
    unsent: set[str] = field(default_factory=set)
    """The turns whose message has not been told to the model, as when a hook blocked it."""
    carried: records.Carried | None = None
    file_history: FileHistory = field(default_factory=FileHistory)
    worktree: WorktreeHistory | None = None
    checks: CheckHistory = field(default_factory=CheckHistory)
    purposes: dict[str, CardPurpose] = field(default_factory=dict)
    attachments: dict[str, tuple[Attachment, ...]] = field(default_factory=dict)
    """By the id of a queued message or of a user's item."""
    memories: dict[tuple[str, str], JsonValue] = field(default_factory=dict)
    screened: list[Screened] = field(default_factory=list)

    @property
    def idle_seconds(self) -> float | None:
        """Since the model's latest reply, and so the age of the provider's prompt cache."""
        return time.time() - self.replied_at if self.replied_at else None

    @property
    def briefing_texts(self) -> set[str]:
        """As they stand in the history."""
        return {tagged(text).text for text in self.briefings.values()}

    def apply(self, record: records.Record) -> None:
        if records.is_fact(record):
            self._apply_fact(record)
        else:
            self._apply_event(record)

    def _apply_event(self, event: events.Event) -> None:
        match event.type:
            case "turnStarted":
                self.turn, self.carried = TurnTotals(event.turn_id, self.carried), None
                self.file_history.begin_turn(event.turn_id)
                self.history.add_turn(event.turn_id, event.item.text)
                self.unsent.add(event.turn_id)
                self.items[event.item.id] = event.item
            case "turnFinished":
                self._finish_turn(event)
            case "itemUpdated" | "toolStarted" | "toolFinished":
                self.items[event.item.id] = event.item
            case "notice" | "chip":
                self.items[event.item.id] = event.item
            case "itemRemoved":
                self.items.pop(event.item_id, None)
            case "textDelta" | "reasoningDelta" | "outputDelta":
                item = self.items.get(event.item_id)
                if isinstance(item, TextItem | ToolItem):
                    self.items[item.id] = item.model_copy(update={"text": item.text + event.text})
            case "planUpdated":
                self.steps, self.plan_version = event.steps, event.version
            case "cardOpened":
                self.cards[event.card.id] = event.card
            case "cardClosed":
                self.cards.pop(event.card_id, None)
            case "queueChanged":
                self.queue = event.queue
            case "todosUpdated":
                self.todos = event.todos
            case (
                "planPaused" | "planResumed" | "statusChanged" | "changesOutdated" | "jobsOutdated"
            ):
                pass

    def _apply_fact(self, fact: records.Fact) -> None:  # noqa: C901 (one case a type)
        match fact.type:
            case "said":
                self.history.add_content(fact.content)
                if self.turn is not None:
                    self.unsent.discard(self.turn.turn_id)
            case "briefed":
                self.briefings[fact.key], self.sources[fact.key] = fact.text, fact.source
                self.history.add_content((tagged(fact.text),))
                if fact.file is not None:
                    self.instruction_files[fact.key] = Path(fact.file)
            case "cleared":
                self.history.clear_results(fact.markers, fact.arguments)
            case "summarised":
                self.briefings |= fact.briefings
                opening = tuple(map(tagged, [*self.briefings.values(), fact.text]))
                self.history.summarise(opening, fact.kept)
                self.aside = None
            case "setAside":
                index = tagged(fact.index)
                self.history.set_aside(fact.turn_ids, index, self.briefing_texts, fact.in_order)
                self.aside = fact if fact.turn_ids else None
            case "replied":
                # Output is left out of the count: hidden reasoning has tokens and no characters.
                if fact.usage.prompt_tokens:
                    self.context_tokens = fact.usage.prompt_tokens
                    self.counted_size = self.history.size
                self.replied_at = fact.at or self.replied_at
                self.history.add_reply(fact.message)
                self._spend(fact.usage)
            case "resulted":
                self.history.add_result(fact.result)
                self._note_changes(fact)
            case "spent":
                self._spend(fact.usage)
            case "reasoningDropped":
                self.history.drop_reasoning()
            case "refused":
                self._set_aside(fact)
            case "seen":
                self.seen[fact.path] = fact.digest
            case "titled":
                self.title = fact.title
            case "chosen":
                self._choose(fact)
            case "granted":
                self.grants += fact.rules
            case "hooksAdopted":
                self.hook_files.add(Path(fact.path))
            case "hooksDropped":
                self.hook_files.discard(Path(fact.path))
            case "drafted":
                self.draft = Path(fact.path) if fact.path else None
            case "carried":
                self.carried = fact
            case "planSaved":
                if self.turn is not None:
                    self.turn.saved_plan = fact
            case "remembered":
                self.memories[fact.feature, fact.key] = fact.value
            case "cardMeant":
                self.purposes[fact.card_id] = fact.purpose
            case "attached":
                self.attachments[fact.message_id] = fact.attachments
            case "screened":
                self.screened.append(fact)
            case "checkRan":
                if self.turn is not None:
                    self.turn.runs.append(fact)
            case "failuresListed" | "changeJudged":
                self.checks.apply(fact)
            case "watchBegan" | "filesChanged" | "filesRestored" | "changesKept":
                self.file_history.apply(fact)
            case "chatCut" | "cutUndone":
                self.file_history.apply(fact)
            case "header":
                self.worktree = WorktreeHistory(fact.worktree) if fact.worktree else None
            case "worktreeApplied" | "worktreeRemoved" | "worktreeReopened":
                if self.worktree is not None:
                    self.worktree.apply(fact)
            case "offered":
                pass

    def _finish_turn(self, event: events.TurnFinished) -> None:
        judged = self.checks.judged.get(event.turn_id)
        if self.turn is not None and judged is not None and judged.subject != event.turn_id:
            # `/checks` and `/prove` leave a stopped request, and its vetoes, as they were.
            self.carried = self.turn.carried_before
        else:
            self.last_outcome = event.outcome
        self.turn = None
        self.last_turn_id = event.turn_id
        self.items[event.item.id] = event.item
        if event.turn_id in self.unsent:
            self.history.drop_turn(event.turn_id)

    def _note_changes(self, fact: records.Resulted) -> None:
        """A call that was cut short reports nothing, but its changes are on record all the same."""
        if (turn := self.turn) is not None:
            turn.changed |= dict.fromkeys(fact.changed)
            if fact.may_have_changed:
                turn.may_have_changed = True
                turn.changed |= dict.fromkeys(self.file_history.files_of_turn(turn.turn_id))

    def _set_aside(self, refused: records.ProviderRefused) -> None:
        self.history.withdraw(frozenset(refused.pieces))
        self.refused_tools |= refused.tools
        if refused.is_request and self.turn is not None:
            self.refused_turns.add(self.turn.turn_id)

    def _spend(self, usage: Usage) -> None:
        self.usage += usage
        if self.turn is not None:
            self.turn.usage += usage

    def _choose(self, chosen: records.Chosen) -> None:
        self.mode = chosen.mode or self.mode
        if chosen.model not in (None, self.model):
            self.model, self.refused_tools = chosen.model, {}
        if chosen.effort is not None:
            self.effort = None if chosen.effort == "auto" else chosen.effort
        if chosen.review is not None:
            self.review = chosen.review
