"""The choices that a user makes for a chat."""

from typing import Literal

Mode = Literal["default", "acceptEdits", "plan", "bypass"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ProviderKind = Literal["anthropic", "openai_chat", "openai_responses", "ollama"]
