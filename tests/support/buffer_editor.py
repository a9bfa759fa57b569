"""An editor in memory, with the habits of the real ones that matter to an edit."""

from zengine_lsp.protocol.editor import EditorDiagnostic
from zengine_lsp.text.lines import with_ending
from zengine_lsp.workspace.buffers import Buffers


class BufferEditor:
    """`evens_endings` is how VS Code loads a file, and `adds_final_newline` how Neovim does."""

    def __init__(self, *, can_save=True, evens_endings=False, adds_final_newline=False):
        self.buffers = Buffers()
        self.can_save = can_save
        self.has_language_features = False
        self.evens_endings = evens_endings
        self.adds_final_newline = adds_final_newline
        self.applied = []
        self.on_save = lambda text: text
        self.locations = ()
        self.asked = []
        self._encodings = {}

    def open(self, path, encoding="utf-8"):
        self._encodings[path] = encoding
        self.buffers.opened(path, self._load(path), 1)

    def reload(self, path):
        self.type(path, self._load(path))

    def type(self, path, text):
        self.buffers.changed(path, text, self.buffers.get(path).version + 1)

    def text(self, path):
        return self.buffers.get(path).text

    async def apply(self, path, version, text):
        if self.buffers.get(path).version != version:
            return False
        self.applied.append(text)
        self.type(path, text)
        return True

    async def save(self, path):
        self.type(path, self.on_save(self.text(path)))
        path.write_bytes(self.text(path).encode(self._encodings.get(path, "utf-8")))
        return True

    async def diagnostics(self, path, wait_ms):
        """Each line that holds `BAD` is an error, and each that holds `meh` a warning."""
        self.asked.append(path)
        return tuple(
            EditorDiagnostic(line=number, severity=severity, message=line, source="checker")
            for number, line in enumerate(path.read_text().splitlines(), 1)
            for word, severity in (("BAD", "error"), ("meh", "warning"))
            if word in line
        )

    async def locate(self, kind, path, line, prefix):
        self.asked.append((kind, path, line, prefix))
        return self.locations

    def _load(self, path):
        text = path.read_bytes().decode(self._encodings[path], "replace")
        ending = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        if self.evens_endings:
            text = with_ending(text, ending)
        if self.adds_final_newline and not text.endswith("\n"):
            text += ending
        return text
