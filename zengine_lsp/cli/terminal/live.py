"""A run on a terminal: finished things scroll up, and the plan stays live below them."""

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from zengine_lsp.cli.terminal import drawing
from zengine_lsp.cli.terminal.prompting import ask_card
from zengine_lsp.protocol import events
from zengine_lsp.protocol.cards import Card, Preview
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.items import NoteItem, TextItem
from zengine_lsp.protocol.plan import Step
from zengine_lsp.text.display import harmless


class TerminalScreen:
    def __init__(self, can_ask: bool) -> None:
        self.can_ask = can_ask
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="cyan")
        self._steps: tuple[Step, ...] = ()
        self._version = self._printed_version = 0
        self._unprinted = ""
        self._streamed: set[str] = set()
        self._output = ""
        self._approved: Preview | None = None

    def show(self, chat_id: str, seq: int, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self._start_live()
            case events.StatusChanged():
                self._spinner.update(text=Text(harmless(event.status.activity or ""), "dim"))
            case events.PlanUpdated():
                self._steps, self._version = event.steps, event.version
            case events.Delta(type="textDelta"):
                self._streamed.add(event.item_id)
                self._stream(event.text)
            case events.Delta(type="outputDelta"):
                self._output = (self._output + event.text)[-4000:]
            case events.ItemUpdated(item=TextItem(kind="assistant" | "output") as item):
                rest = self._unprinted if item.id in self._streamed else item.text
                self._unprinted = ""
                if rest.strip() and not self._was_on_card(item.text):
                    self._print_prose(rest)
            case events.ItemRemoved():
                self._unprinted = ""
            case events.ToolFinished() if event.tool != "Plan" or event.status != "ok":
                self._output = ""
                self._console.print(drawing.tool(event.item, event.item.preview != self._approved))
            case events.Noted(item=note) | events.ItemUpdated(item=NoteItem() as note):
                words = " ".join([note.text, *(link.path for link in note.files)])
                self._console.print(Text(harmless(words), drawing.TONES[note.tone]))
            case events.TurnFinished():
                self.close()
                self._console.print(Group(drawing.plan(self._steps), drawing.receipt(event.item)))
            case _:
                pass

    async def ask(self, chat_id: str, card: Card) -> ResolveCard:
        self.close()
        self._approved = card.preview
        # The live plan makes way for the prompt, and the user should not approve without it.
        if card.waiting and self._printed_version != self._version:
            self._printed_version = self._version
            self._console.print(drawing.plan(self._steps))
        answer = await ask_card(self._console, chat_id, card)
        if card.waiting:
            self._start_live()
        return answer

    def close(self) -> None:
        if self._live is not None:
            self._live.stop()
        self._live = None

    def _start_live(self) -> None:
        self._live = Live(
            console=self._console, get_renderable=self._below, transient=True, refresh_per_second=12
        )
        self._live.start()

    def _below(self) -> RenderableType:
        writing = drawing.markdown(self._unprinted)
        return Group(writing, drawing.tail(self._output), drawing.plan(self._steps), self._spinner)

    def _stream(self, text: str) -> None:
        """Print each paragraph once it is whole. A blank line in a code block ends none."""
        self._unprinted += text
        if "\n" not in text:
            return
        whole, _, rest = self._unprinted.rpartition("\n\n")
        if whole.strip() and whole.count("```") % 2 == 0:
            self._unprinted = rest
            self._print_prose(whole)

    def _print_prose(self, text: str) -> None:
        self._console.print(Group(Text(), drawing.markdown(text)))

    def _was_on_card(self, text: str) -> bool:
        return getattr(self._approved, "text", "").strip() == text.strip()
