"""Which values a chat withholds. The journal says which, and this remembers what they are."""

from collections.abc import Callable, Iterable, Sequence

from anyio import to_thread

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.secrets.detection import Finder, search
from zengine_lsp.secrets.fingerprints import digest_of, fingerprint_of, recall
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.secrets.matching import ValueIndex
from zengine_lsp.secrets.redactor import Redactor
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.store.secret_records import Fingerprint, Screened, Standing


class SecretLedger:
    def __init__(
        self, records: Callable[[], Sequence[Screened]], record: Callable[[Screened], None]
    ) -> None:
        self._records = records
        self._record = record
        self._values: dict[str, str] = {}
        self._searched: set[int] = set()
        """The hashes of texts that hold no value which is still to be recalled."""
        self._entries: dict[str, tuple[Standing, Fingerprint]] = {}
        self._folded = 0
        self._redactor: Redactor | None = None
        self._index = ValueIndex()

    @property
    def withholds(self) -> bool:
        return bool(self._withheld())

    @property
    def redactor(self) -> Redactor:
        """The same object until it changes. Have the ledger `learn` the texts before using it."""
        withheld = self._withheld()
        if self._redactor is None:
            known = (each for each in withheld if each.digest in self._values)
            self._redactor = Redactor({self._values[each.digest]: each.kind for each in known})
        return self._redactor

    def finder(self) -> Finder:
        """Finds the values that are or were withheld, also in part or encoded."""
        self._index.add(Secret(kind, (value,)) for value, kind in self.redactor.kinds.items())
        return self._index.find

    def standing(self, value: str) -> Standing | None:
        entry = self._current().get(digest_of(value))
        return entry[0] if entry else None

    def is_settled(self, value: str) -> bool:
        return self.standing(value) in ("withheld", "allowed")

    def enter(self, standing: Standing, secrets: Iterable[Secret]) -> None:
        pieces = {piece: secret.kind for secret in secrets for piece in secret.pieces}
        if pieces:
            self._values |= {digest_of(piece): piece for piece in pieces}
            fingerprints = tuple(fingerprint_of(piece, kind) for piece, kind in pieces.items())
            self._record(Screened(standing=standing, fingerprints=fingerprints))

    def inherit(self, secrets: Iterable[Secret]) -> None:
        """The user's word on a value also holds for a part of it, and for an encoding."""
        derived = [it for it in secrets if it.origin and set(it.origin) != set(it.pieces)]
        # One encoded line can hold several values, and is sent only if all of them may be.
        for standing in ("allowed", "withheld"):
            same = [it for it in derived if all(self.standing(v) == standing for v in it.origin)]
            self.enter(standing, same)

    async def learn(self, texts: Iterable[str]) -> None:
        """Recall the values that were withheld before the chat was reopened."""
        if unknown := self._unknown():
            new = [text for text in texts if hash(text) not in self._searched]
            self._take(await to_thread.run_sync(recall, unknown, new, abandon_on_cancel=True))
            self._searched.update(map(hash, new))

    async def redacted(self, texts: Sequence[str]) -> list[str]:
        await self.learn(texts)
        redactor = self.redactor
        return await to_thread.run_sync(lambda: [redactor.redact(text) for text in texts])

    def learn_at_once(self, short_text: str) -> None:
        if unknown := self._unknown():
            self._take(recall(unknown, [short_text]))

    def _take(self, values: dict[str, str]) -> None:
        if values:
            self._values |= values
            self._redactor = None

    def _unknown(self) -> Sequence[Fingerprint]:
        return [each for each in self._withheld() if each.digest not in self._values]

    def _withheld(self) -> Sequence[Fingerprint]:
        return [each for standing, each in self._current().values() if standing != "allowed"]

    def _current(self) -> dict[str, tuple[Standing, Fingerprint]]:
        # A rewind takes none of these records back, so the list only ever grows.
        records = self._records()
        for record in records[self._folded :]:
            self._entries |= {each.digest: (record.standing, each) for each in record.fingerprints}
            self._redactor = None
        self._folded = len(records)
        return self._entries


def typed_by_user(state: ChatState) -> str:
    """The user's messages, their answers to questions, and their notes on denials."""
    texts = []
    for item in state.items.values():
        if item.kind == "user" or (item.kind == "tool" and item.tool == "AskUserQuestion"):
            texts.append(item.text)
        elif item.kind == "tool" and item.status == "denied":
            texts.append(item.summary or "")
    return "\n".join(texts)


async def without_secrets(transcript: str, state: ChatState, known: KnownSecrets) -> str:
    """A chat's text with placeholders for all secrets but those that the user typed or allowed.

    A transcript also shows what no request has carried, such as the lines around an edit.
    """
    ledger = SecretLedger(lambda: state.screened, lambda _: None)
    await ledger.learn([transcript])
    await known.refresh()
    sighting = await to_thread.run_sync(search, transcript, (ledger.finder(), known.find))
    typed = typed_by_user(state)
    hidden = (
        secret
        for secret in sighting.secrets
        if not all(ledger.standing(it) == "allowed" or it in typed for it in secret.pieces)
    )
    return await to_thread.run_sync(ledger.redactor.including(hidden).redact, transcript)
