"""The one list of features, and the mode that each is in.

The feature `some_id` is the class `SomeId` of `features/some_id`, which is imported on first use.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module

from msgspec import Struct

from zengine_lsp.config.decision_settings import FeatureId, FeatureMode
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.feature import Feature


class FeatureInfo(Struct, frozen=True):
    title: str
    purpose: str


FEATURES: Mapping[FeatureId, FeatureInfo] = {
    "compaction": FeatureInfo(
        "Cache-aware compaction",
        "Clears old results when that lowers the bill, as after a pause.",
    ),
    "task_view": FeatureInfo(
        "Task-scoped history", "Sets earlier work aside after a pause, or for another task."
    ),
    "session_context": FeatureInfo(
        "First-request context",
        "Loads the MCP tools that fit a chat's first request.",
    ),
    "prefetch": FeatureInfo("File prefetch", "Attaches the files that the agent would read first."),
    "output_trim": FeatureInfo(
        "Relevant output trimming", "Keeps the parts of long output that matter."
    ),
    "search_rank": FeatureInfo("Search ranking", "Puts useful matches first when a search is cut."),
    "routing": FeatureInfo(
        "Per-task routing", "Sets the reasoning effort by the size of the task."
    ),
    "risk": FeatureInfo(
        "Risk review", "Asks before an allowed call that looks harmful or off task."
    ),
    "secret_screen": FeatureInfo(
        "Secret screening", "Asks before credentials are sent to the model."
    ),
    "custom_rules": FeatureInfo(
        "Custom decision rules", "Asks your own questions about calls and messages."
    ),
    "loop_guard": FeatureInfo("Loop guard", "Reminds an agent that is going round in circles."),
    "completion_check": FeatureInfo(
        "Completion check", "Marks a claim of success that no check backs."
    ),
    "check_select": FeatureInfo(
        "Check selection", "Skips automatic checks that the changes cannot affect."
    ),
    "plan_suggest": FeatureInfo("Plan suggestion", "Offers Plan mode for a large change."),
    "memory_suggest": FeatureInfo(
        "Standing-rule suggestions", "Offers to save a rule that you set for the future."
    ),
    "review_suggest": FeatureInfo(
        "Review suggestion", "Offers a review after sensitive files have changed."
    ),
    "user_signal": FeatureInfo(
        "Correction signal", "Has the agent restate its plan when you correct it."
    ),
    "hints": FeatureInfo(
        "Skill and agent hints", "Names to the agent the skills and subagents that fit."
    ),
    "question_check": FeatureInfo(
        "Repeated-question check", "Turns back, once, a question that you have answered."
    ),
    "pet_mood": FeatureInfo(
        "Pet mood from turn tone", "Gives the pet a face for how the turn went."
    ),
    "inbox_priority": FeatureInfo(
        "Inbox priority", "Sorts the Inbox by urgency, and notifies only of what is urgent."
    ),
}

GRADUATED: frozenset[FeatureId] = frozenset(
    {
        "compaction",
        "task_view",
        "prefetch",
        "output_trim",
        "search_rank",
        "secret_screen",
        "completion_check",
        "check_select",
        "plan_suggest",
        "review_suggest",
        "hints",
        "pet_mood",
        "inbox_priority",
    }
)
"""These are On by default, on the results in `docs/measurements.md`."""


def modes_of(settings: Settings) -> dict[FeatureId, FeatureMode]:
    if not settings.decisions.enabled:
        return dict.fromkeys(FEATURES, "off")
    defaults: dict[FeatureId, FeatureMode] = {
        feature: "on" if feature in GRADUATED else "off" for feature in FEATURES
    }
    if settings.decisions.rules:
        defaults["custom_rules"] = "on"
    return defaults | settings.experimental


def is_any_in_use(settings: Settings) -> bool:
    return any(mode != "off" for mode in modes_of(settings).values())


@cache
def feature_class(feature: FeatureId) -> type[Feature]:
    module = import_module(f"zengine_lsp.decisions.features.{feature}")
    found: type[Feature] = getattr(module, feature.title().replace("_", ""))
    return found


def import_features(settings: Settings) -> None:
    """Imports the modules of the features that are not Off. It blocks."""
    for feature, mode in modes_of(settings).items():
        if mode != "off":
            feature_class(feature)
