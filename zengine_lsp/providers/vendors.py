"""The hosted providers that a key alone connects."""

import re
from collections.abc import Mapping

from msgspec import Struct

from zengine_lsp.protocol.options import ProviderKind


class Vendor(Struct, frozen=True):
    label: str
    base_url: str
    kinds: tuple[ProviderKind, ...]
    """The APIs at `base_url`, the best first."""
    default_model: str
    key_variables: tuple[str, ...]
    model_pattern: str
    key_pattern: str | None = None
    """How its keys begin, if no other vendor's do."""
    base_url_variable: str | None = None
    gateway_key_variable: str | None = None
    """The one of `key_variables` that comes first for a gateway."""

    def key_variable_in(self, environment: Mapping[str, str]) -> str | None:
        filled = (name for name in self.key_variables if environment.get(name, "").strip())
        return next(filled, None)

    def other_url_in(self, environment: Mapping[str, str]) -> str | None:
        """The server that the user's environment has in place of the vendor's own."""
        return environment.get(self.base_url_variable or "", "").strip() or None

    def names_model(self, model: str) -> bool:
        return re.fullmatch(self.model_pattern, model) is not None

    def issued(self, key: str) -> bool:
        return self.key_pattern is not None and re.match(self.key_pattern, key) is not None


ANTHROPIC = Vendor(
    label="Anthropic",
    base_url="https://api.anthropic.com",
    kinds=("anthropic",),
    default_model="claude-sonnet-5-5",
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    model_pattern=r"claude-.+",
    key_pattern=r"sk-ant-",
    base_url_variable="ANTHROPIC_BASE_URL",
    gateway_key_variable="ANTHROPIC_AUTH_TOKEN",
)
OPENAI = Vendor(
    label="OpenAI",
    base_url="https://api.openai.com/v1",
    kinds=("openai_responses", "openai_chat"),
    default_model="gpt-6.2-sol",
    key_variables=("OPENAI_API_KEY",),
    model_pattern=r"(gpt-(?!oss)|o\d|ft:).*",
    key_pattern=r"sk-(proj|svcacct)-",
    base_url_variable="OPENAI_BASE_URL",
)
OPENROUTER = Vendor(
    label="OpenRouter",
    base_url="https://openrouter.ai/api/v1",
    kinds=("openai_chat",),
    default_model="anthropic/claude-sonnet-5.5",
    key_variables=("OPENROUTER_API_KEY",),
    model_pattern=r"[^/.]+/[^/]+",
    key_pattern=r"sk-or-",
)
DEEPSEEK = Vendor(
    label="DeepSeek",
    base_url="https://api.deepseek.com/v1",
    kinds=("openai_chat",),
    default_model="deepseek-v4-pro",
    key_variables=("DEEPSEEK_API_KEY",),
    model_pattern=r"deepseek-[^:]+",
)
GEMINI = Vendor(
    label="Gemini",
    base_url="https://generativelanguage.googleapis.com/v1beta/openai",
    kinds=("openai_chat",),
    default_model="gemini-3.8-flash",
    key_variables=("GEMINI_API_KEY",),
    model_pattern=r"gemini-[^:]+",
    key_pattern=r"AIza",
)

VENDORS = (ANTHROPIC, OPENAI, OPENROUTER, DEEPSEEK, GEMINI)
"""In the order in which their keys are looked for."""
