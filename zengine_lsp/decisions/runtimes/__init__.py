"""The runtimes, and which of them the settings choose. Each is imported on first use."""

from zengine_lsp.config.decision_settings import DecisionSettings
from zengine_lsp.decisions.questions import DecisionQuestion
from zengine_lsp.decisions.runtime import Runtime, RuntimeContext


def uses_chat_model(settings: DecisionSettings, question: DecisionQuestion | None = None) -> bool:
    """Whether the chat model must answer, as for a custom question with the built-in runtime."""
    is_custom = question is not None and question.is_custom
    return settings.runtime == "llm" or (is_custom and settings.runtime == "builtin")


def identity_of(settings: DecisionSettings) -> str:
    """Equal for settings that one loaded runtime can serve."""
    chosen = (settings.runtime, settings.endpoint, settings.api_key_env, settings.laya_model)
    return repr((*chosen, settings.allow_remote, settings.sidecar_command))


def open_runtime(around: RuntimeContext) -> Runtime:
    match around.settings.decisions.runtime:
        case "builtin":
            from zengine_lsp.decisions.runtimes.builtin.runtime import Builtin

            return Builtin()
        case "laya":
            from zengine_lsp.decisions.runtimes.laya.runtime import Laya

            return Laya(around)
        case "endpoint":
            from zengine_lsp.decisions.runtimes.endpoint import EndpointRuntime

            return EndpointRuntime(around)
        case "sidecar":
            from zengine_lsp.decisions.runtimes.sidecar import Sidecar

            return Sidecar(around)
        case "llm":
            raise AssertionError("The chat model is asked through its chat, and is never loaded.")
