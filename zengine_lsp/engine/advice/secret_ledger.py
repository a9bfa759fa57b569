"""Which values a chat withholds. The journal says which, and this remembers what they are."""

from collections.abc import Iterable, Sequence

from anyio import to_thread

from zengine_lsp.context.veil import Secret, Veil
from zengine_lsp.engine.advice.fingerprints import digest_of, fingerprint_of, recall
from zengine_lsp.engine.recorder import Recorder
from zengine_lsp.store.secret_records import Fingerprint, Screened, Standing


class SecretLedger:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._values: dict[str, str] = {}
        self._searched: set[int] = set()
        """The hashes of texts that hold no value which is still to be recalled."""
        self._entries: dict[str, tuple[Standing, Fingerprint]] = {}
        self._folded = 0
        self._veil: Veil | None = None

    @property
    def withholds(self) -> bool:
        return bool(self._withheld())

    @property
    def veil(self) -> Veil:
        """The same object until it changes. Have the ledger `learn` the texts before using it."""
        withheld = self._withheld()
        if self._veil is None:
            known = (each for each in withheld if each.digest in self._values)
            self._veil = Veil({self._values[each.digest]: each.kind for each in known})
        return self._veil

    def digests(self, *standings: Standing) -> frozenset[str]:
        entries = self._current().items()
        return frozenset(digest for digest, (standing, _) in entries if standing in standings)

    def enter(self, standing: Standing, secrets: Iterable[Secret]) -> None:
        pieces = {piece: secret.kind for secret in secrets for piece in secret.pieces}
        if pieces:
            self._values |= {digest_of(piece): piece for piece in pieces}
            fingerprints = tuple(fingerprint_of(piece, kind) for piece, kind in pieces.items())
            self._recorder.record(Screened(standing=standing, fingerprints=fingerprints))

    async def learn(self, texts: Iterable[str]) -> None:
        """Recall the values that were withheld before the chat was reopened."""
        if unknown := self._unknown():
            new = [text for text in texts if hash(text) not in self._searched]
            self._take(await to_thread.run_sync(recall, unknown, new, abandon_on_cancel=True))
            self._searched.update(map(hash, new))

    def learn_at_once(self, short_text: str) -> None:
        if unknown := self._unknown():
            self._take(recall(unknown, [short_text]))

    def _take(self, values: dict[str, str]) -> None:
        if values:
            self._values |= values
            self._veil = None

    def _unknown(self) -> Sequence[Fingerprint]:
        return [each for each in self._withheld() if each.digest not in self._values]

    def _withheld(self) -> Sequence[Fingerprint]:
        return [each for standing, each in self._current().values() if standing != "allowed"]

    def _current(self) -> dict[str, tuple[Standing, Fingerprint]]:
        # A rewind takes none of these records back, so the list only ever grows.
        records = self._recorder.state.screened
        for record in records[self._folded :]:
            self._entries |= {each.digest: (record.standing, each) for each in record.fingerprints}
            self._veil = None
        self._folded = len(records)
        return self._entries
