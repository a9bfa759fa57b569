"""The choices that a user makes for a chat."""

from typing import Literal, get_args

Mode = Literal["default", "acceptEdits", "auto", "plan", "bypass"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ProviderKind = Literal["anthropic", "openai_chat", "openai_responses", "ollama"]

EFFORTS = ("auto", *get_args(Effort))
"""What the user can choose."""
