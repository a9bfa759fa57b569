"""A turn's plan, the edits that a user can make to it, and the todo list."""

from typing import Annotated, Literal

from pydantic import Field

from zengine_lsp.protocol.base import Value

StepStatus = Literal["pending", "running", "done", "failed", "skipped", "removed"]

ANY = "Any"
"""The tool of a step that the user wrote in plain words, until the model has picked one for it."""


class Step(Value):
    """One step of a turn's plan."""

    id: int
    """Stable for the turn. It is not the step's position."""
    label: str
    tool: str
    tool_label: str | None = None
    """Draw it in the place of `tool`, which is then a name that only a model should see."""
    target: str | None = None
    """A path, a glob or a command prefix. A step without one fits any."""
    status: StepStatus = "pending"
    author: Literal["model", "user", "engine"] = "model"
    """`user` also for a step that the user changed or moved."""
    note: str | None = None
    """Why the step failed or was skipped, or what removing it revoked."""
    removal_warning: str | None = None
    """What the user must confirm before removing this step."""


class AddStep(Value):
    """Insert a step."""

    type: Literal["add"] = "add"
    text: str
    """A line of the plan document, such as `Run the tests :: Bash pytest`."""
    before: int | None = None
    """The id of the step that it goes before. Without one it goes last."""


class RewordStep(Value):
    """Change a step's label."""

    type: Literal["reword"] = "reword"
    step: int
    label: str


class RetargetStep(Value):
    """Change what a step may touch."""

    type: Literal["retarget"] = "retarget"
    step: int
    target: str | None = None


class MoveStep(Value):
    """Reorder a step."""

    type: Literal["move"] = "move"
    step: int
    before: int | None = None
    """The id of the step that it goes before. Without one it goes last."""


class SkipStep(Value):
    """Keep a step from running, without revoking its target."""

    type: Literal["skip"] = "skip"
    step: int


class RemoveStep(Value):
    """Remove a step and revoke its effect for the rest of the turn."""

    type: Literal["remove"] = "remove"
    step: int


class RestoreStep(Value):
    """Make a skipped, removed or finished step pending again."""

    type: Literal["restore"] = "restore"
    step: int


PlanEdit = Annotated[
    AddStep | RewordStep | RetargetStep | MoveStep | SkipStep | RemoveStep | RestoreStep,
    Field(discriminator="type"),
]


class Todo(Value):
    """An item of the agent's checklist. Todos last across turns and bind nothing."""

    content: str
    status: Literal["pending", "in_progress", "completed"]
