"""A chat's mode, model and effort, as the client's pickers."""

from contextlib import suppress

import anyio
from acp import schema

from zengine_lsp.acp.client import Peer
from zengine_lsp.engine import Chat
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import SetEffort, SetMode, SetModel
from zengine_lsp.protocol.queries import Choice, ChoicesParams, Picker
from zengine_lsp.providers.port import ProviderError

_Option = schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean

_CATEGORIES: dict[Picker, str] = {"mode": "mode", "model": "model", "effort": "thought_level"}
_LISTING_SECONDS = 3.0


class Options:
    def __init__(self, chat: Chat, peer: Peer) -> None:
        self._chat = chat
        self._peer = peer
        self._choices: dict[str, tuple[Choice, ...]] = {}
        self._shown: dict[str, str] = {}

    async def load(self) -> None:
        """A server that is slow to list its models must not keep a session from opening."""
        for picker in _CATEGORIES:
            params = ChoicesParams(chat_id=self._chat.id, picker=picker)
            with suppress(UserError, ProviderError), anyio.move_on_after(_LISTING_SECONDS):
                self._choices[picker] = (await self._chat.choices(params)).choices
        self._shown = self._current

    @property
    def modes(self) -> schema.SessionModeState:
        """For a client that knows modes, but not options."""
        modes = [
            schema.SessionMode(id=each.id, name=each.label, description=_description(each))
            for each in self._rows("mode")
        ]
        return schema.SessionModeState(
            current_mode_id=self._chat.status.mode, available_modes=modes
        )

    @property
    def listed(self) -> list[_Option]:
        return [
            schema.SessionConfigOptionSelect(
                type="select",
                id=picker,
                name=picker.capitalize(),
                category=category,
                current_value=self._current[picker],
                options=[
                    schema.SessionConfigSelectOption(
                        value=each.id, name=each.label, description=_description(each)
                    )
                    for each in self._rows(picker)
                ],
            )
            for picker, category in _CATEGORIES.items()
            if self._current[picker]
        ]

    async def choose(self, picker: str, value: str) -> None:
        chat = self._chat
        if picker not in _CATEGORIES:
            raise UserError(f"There is no option {picker!r}. Use one of: {', '.join(_CATEGORIES)}.")
        if picker == "model" and value.strip():
            # A server may have models that it does not list.
            await chat.send(SetModel(chat_id=chat.id, model=value))
        elif value not in (ids := [each.id for each in self._rows(picker)]):
            raise UserError(f"There is no {picker} {value!r}. Use one of: {', '.join(ids)}.")
        else:
            command = SetMode if picker == "mode" else SetEffort
            await chat.send(command.model_validate({"chat_id": chat.id, picker: value}))
        await self._peer.flush()

    def follow(self) -> None:
        """Tell the client of a choice that has changed, whoever changed it."""
        before, self._shown = self._shown, self._current
        mode = self._shown["mode"]
        if before.get("mode") != mode:
            self._peer.send(schema.CurrentModeUpdate(current_mode_id=mode))
        if before != self._shown:
            self._peer.send(schema.ConfigOptionUpdate(config_options=self.listed))

    @property
    def _current(self) -> dict[str, str]:
        status = self._chat.status
        return {"mode": status.mode, "model": status.model or "", "effort": status.effort or "auto"}

    def _rows(self, picker: str) -> tuple[Choice, ...]:
        rows, current = self._choices.get(picker, ()), self._current[picker]
        if not current or any(each.id == current for each in rows):
            return rows
        return (Choice(id=current, label=current), *rows)


def _description(choice: Choice) -> str | None:
    """A picker cannot ask for confirmation, so a warning stands in the row itself."""
    return choice.confirm or choice.description
