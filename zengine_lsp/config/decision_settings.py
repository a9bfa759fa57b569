"""The settings of the decision layer and its features."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from zengine_lsp.config.extension_settings import Matcher
from zengine_lsp.config.table import Table

FeatureMode = Literal["off", "shadow", "on"]
FeatureId = Literal[
    "compaction",
    "task_view",
    "session_context",
    "prefetch",
    "output_trim",
    "search_rank",
    "routing",
    "risk",
    "secret_screen",
    "custom_rules",
    "loop_guard",
    "completion_check",
    "check_select",
    "plan_suggest",
    "memory_suggest",
    "review_suggest",
    "user_signal",
    "hints",
    "question_check",
    "pet_mood",
    "inbox_priority",
]
FEATURE_IDS: tuple[FeatureId, ...] = get_args(FeatureId)
FEATURE_PREFIX = "decisions_"


def feature_id(written: str) -> str:
    """The id that a key of `[experimental]` stands for, which may be no feature's."""
    return written.strip().casefold().replace("-", "_").removeprefix(FEATURE_PREFIX)


class DecisionRule(Table):
    """A question of your own, and what follows from its answer."""

    name: str = Field(min_length=1)
    """Shown when the rule acts."""
    event: Literal["PreToolUse", "UserPromptSubmit"]
    """Whether it is asked about a call, or about your message."""
    matcher: Matcher = ""
    """For `PreToolUse`, a regular expression for the tool's whole name. Empty or `*` is any."""
    question: str = Field(min_length=1)
    """What the decision model is asked."""
    options: tuple[str, ...] = ("yes", "no")
    """The possible answers."""
    when: tuple[str, ...] = ("yes",)
    """The answers on which the rule acts."""
    action: Literal["ask", "notice", "remind"]
    """Ask you, post a notice, or add a note for the agent."""

    @model_validator(mode="after")
    def _can_act(self) -> Self:
        if len(set(self.options)) < 2:
            raise ValueError("needs at least two different options")
        if not self.when or not set(self.when) <= set(self.options):
            raise ValueError("needs one or more of its options in when")
        return self


class PrefetchSettings(Table):
    """Bounds of file prefetch."""

    max_files: int = Field(default=10, ge=0)
    """The most files attached to a message."""
    max_tokens: int = Field(default=24000, ge=0)
    """The most tokens that they take together."""
    guess: bool = True
    """Also attach likely files that a chat's first message does not name."""


class RoutingSettings(Table):
    """Per-task routing."""

    allow_model_switch: bool = False
    """Whether a simple task may run on `model.fast`."""


class TaskViewSettings(Table):
    """Task-scoped history."""

    keep_recent_exchanges: int = Field(default=1, ge=0)
    """The latest exchanges, which are never set aside."""


class LoopGuardSettings(Table):
    """The loop guard."""

    max_reminders: int = Field(default=3, ge=0)
    """After this many reminders in a turn, the next call asks you."""


class DecisionSettings(Table):
    """The small model that answers the decision features' questions."""

    enabled: bool = True
    """`false` turns every feature Off."""
    runtime: Literal["builtin", "laya", "endpoint", "sidecar", "llm"] = "builtin"
    """What answers."""
    endpoint: str | None = None
    """The address of a `/v1/systemone` server."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the endpoint's key."""
    allow_remote: bool = False
    """Whether the endpoint may be on another machine."""
    laya_model: str = "english"
    """`english`, `multilingual`, `typed-decisions`, or the absolute path of your own folder."""
    sidecar_command: str = "laya-serve"
    """The program that `sidecar` starts: a name on PATH, or an absolute path."""
    timeout_ms: int = Field(default=250, gt=0)
    """A later answer counts as no answer."""
    llm_timeout_ms: int = Field(default=8000, gt=0)
    """The same, where a chat model answers."""
    threshold: float = Field(default=0.8, ge=0, le=1)
    """A feature acts only on an answer with at least this confidence."""
    rules: tuple[DecisionRule, ...] = ()
    """One `[[decisions.rules]]` table for each. The rules of all settings files add up."""
    prefetch: PrefetchSettings = Field(default_factory=PrefetchSettings)
    routing: RoutingSettings = Field(default_factory=RoutingSettings)
    task_view: TaskViewSettings = Field(default_factory=TaskViewSettings)
    loop_guard: LoopGuardSettings = Field(default_factory=LoopGuardSettings)
