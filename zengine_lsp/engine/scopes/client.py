"""What the engine may ask an editor to show. A terminal has no front."""

from typing import Protocol


class ClientUi(Protocol):
    def show_review(self, chat_id: str, turn_id: str | None) -> None: ...

    def offer_text(self, text: str) -> None:
        """Put a message where the user can change it and send it again."""

    async def show_fork(self, chat_id: str, turn_id: str | None, cut_id: str | None) -> None:
        """Open a copy of the chat, which ends before that turn, or is as it was before that cut."""

    async def show_new_chat(self) -> None: ...
