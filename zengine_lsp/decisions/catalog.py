"""The one list of features, and the mode that each is in.

The feature `some_id` is the class `SomeId` of `features/some_id`, which is imported on first use.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from zengine_lsp.config.decision_settings import FeatureId, FeatureMode
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.feature import Feature


@dataclass(frozen=True)
class Entry:
    title: str
    has_graduated: bool = False
    """It met its bar in `docs/decision-results.md`, so it is On by default."""


FEATURES: Mapping[FeatureId, Entry] = {
    "compaction": Entry("Relevance-aware compaction"),
    "task_view": Entry("Task-scoped history"),
    "session_context": Entry("First-request context"),
    "prefetch": Entry("File prefetch"),
    "output_trim": Entry("Relevant output trimming"),
    "search_rank": Entry("Search ranking"),
    "routing": Entry("Per-task routing"),
    "risk": Entry("Risk review"),
    "secret_screen": Entry("Secret screening"),
    "custom_rules": Entry("Custom decision rules"),
    "loop_guard": Entry("Loop guard"),
    "completion_check": Entry("Completion check"),
    "check_select": Entry("Check selection"),
    "plan_suggest": Entry("Plan suggestion"),
    "memory_suggest": Entry("Standing-rule suggestions"),
    "review_suggest": Entry("Review suggestion"),
    "user_signal": Entry("Correction signal"),
    "hints": Entry("Skill and agent hints"),
    "question_check": Entry("Repeated-question check"),
    "pet_mood": Entry("Pet mood from turn tone"),
    "inbox_priority": Entry("Inbox priority"),
}


def modes_of(settings: Settings) -> dict[FeatureId, FeatureMode]:
    if not settings.decisions.enabled:
        return dict.fromkeys(FEATURES, "off")
    defaults: dict[FeatureId, FeatureMode] = {
        feature: "on" if entry.has_graduated else "off" for feature, entry in FEATURES.items()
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
