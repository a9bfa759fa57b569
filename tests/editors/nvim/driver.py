"""A real Neovim with a screen attached, driven by keys as a user would drive it."""

import contextlib
import re
import time
from pathlib import Path

import psutil
import pynvim
import pytest

from tests.support.environment import REPOSITORY, ZENGINE

PLUGIN = REPOSITORY / "editors" / "nvim"
VERSIONS = ["nvim-0.11", "nvim"]
in_the_newest = pytest.mark.parametrize("program", VERSIONS[-1:])
_PATIENCE_SECONDS = 40
_FRAME_MS = 40
"""A little longer than the panel waits before it draws."""

# Stands in for a plugin that shows messages and pickers, so that none of them blocks Neovim.
_RECORDERS = """
_G.messages, _G.events = {}, {}
vim.notify = function(message) table.insert(messages, message) end
vim.ui.select = function(rows, options, choose)
  local labels = vim.tbl_map(options.format_item or tostring, rows)
  _G.picker = { prompt = options.prompt, labels = labels, rows = rows, choose = choose }
end
vim.api.nvim_create_autocmd("User", {
  pattern = "ZEngine*",
  callback = function(event) table.insert(events, event.match) end,
})
"""

_SCREEN = """
vim.cmd.redraw()
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do
    cells[column] = vim.fn.screenstring(row, column)
  end
  rows[row] = table.concat(cells)
end
return table.concat(rows, "\\n")
"""

_GO_TO = r"""
local name, text = ...
vim.api.nvim_set_current_win(vim.fn.bufwinid(name))
vim.cmd("normal! G$")
vim.fn.search("\\V" .. text, "bc")
"""


class Neovim:
    def __init__(self, program, folder, arguments=("--clean",), columns=160, lines=50):
        command = [program, "--embed", "-n", "-i", "NONE", *arguments]
        self.api = pynvim.attach("child", argv=command)
        self.api.ui_attach(columns, lines, ext_linegrid=True)
        self.api.api.set_current_dir(str(folder))
        self.lua(_RECORDERS)

    def close(self):
        self.api.input("<C-\\><C-n>")
        with contextlib.suppress(EOFError):
            self.api.quit()
        self.api.close()

    def kill(self):
        """End it as a crash would, and wait until its server has gone too."""
        process = psutil.Process(self.api.funcs.getpid())
        servers = process.children()
        process.kill()
        psutil.wait_procs([process, *servers], timeout=_PATIENCE_SECONDS)
        self.api.close()

    def kept(self):
        """All that the plugin has on disk of drafts and comments."""
        folder = Path(self.api.funcs.stdpath("state"), "zengine")
        with contextlib.suppress(FileNotFoundError):
            return "".join(file.read_text() for file in folder.glob("*.json"))
        return self.kept()

    def load_plugin(self, **options):
        self.lua("vim.opt.runtimepath:append(...)", str(PLUGIN))
        self.lua("require('zengine').setup(...)", {"cmd": [*ZENGINE, "lsp"], **options})

    def lua(self, code, *arguments):
        return self.api.exec_lua(code, *arguments)

    def keys(self, keys):
        self.api.input(keys)

    def run(self, command):
        self.keys(f"<C-\\><C-n>:{command.replace('<', '<lt>')}<CR>")

    def screen(self):
        return self.lua(_SCREEN)

    def lines(self, name):
        return self.lua("return vim.fn.getbufline(vim.fn.bufnr(...), 1, '$')", name)

    @property
    def filetype(self):
        """Of the buffer that the cursor is in."""
        return self.lua("return vim.bo.filetype")

    @property
    def draft(self):
        return "\n".join(self.lines("zengine://prompt"))

    @property
    def messages(self):
        return "\n".join(self.lua("return messages"))

    def until(self, is_true):
        """Poll until the function gives something true, and return that."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if not self.api.api.get_mode()["blocking"] and (found := is_true()):
                return found
            time.sleep(0.03)
        self.keys("<Esc>")
        raise AssertionError(f"It never happened.\n{self.screen()}\n{self.messages}")

    def until_lua(self, expression):
        return self.until(lambda: self.lua(f"return {expression}"))

    def see(self, text):
        self.until(lambda: text in self.screen())

    def hear(self, text):
        self.until(lambda: text in self.messages)

    def enter(self, filetype):
        """Wait for the cursor to arrive in a buffer of this filetype."""
        self.until(lambda: self.filetype == filetype)

    def go_to(self, name, text):
        """Put the cursor on the last place where this buffer of the plugin holds this text."""
        self.until(lambda: text in "\n".join(self.lines(f"zengine://{name}")))
        self._until_drawn()
        self.lua(_GO_TO, f"zengine://{name}", text)

    def finish(self, turns=1):
        self.until(lambda: self.lua("return events").count("ZEngineTurnFinished") >= turns)
        self._until_drawn()

    def _until_drawn(self):
        """A frame that is still due can move the cursor. Timers fire in order, ours after it."""
        self.lua("is_drawn = false; vim.defer_fn(function() is_drawn = true end, ...)", _FRAME_MS)
        self.until_lua("is_drawn")

    def card(self, text):
        """Go to the card that shows this text, and wait until its keys work."""
        self.until(
            lambda: text in "\n".join(self.lines("zengine://card")) and text in self.screen()
        )
        self.run("ZEngine card")
        self.until_keys_work()

    def until_keys_work(self):
        self.enter("zengine-card")
        self.until_lua("vim.fn.maparg('n', 'n', false, true).desc")

    def pick(self, label):
        """Choose the row that holds this text, and return the picker's prompt."""
        picker = self.until_lua("picker and { prompt = picker.prompt, labels = picker.labels }")
        index = next(place for place, row in enumerate(picker["labels"], 1) if label in row)
        self.lua("local shown = picker; picker = nil; shown.choose(shown.rows[...], ...)", index)
        return picker["prompt"]

    def errors(self):
        """Errors in scheduled callbacks fail nothing by themselves."""
        history = self.api.api.exec2("messages", {"output": True})["output"]
        return history if re.search(r"stack traceback|\bE\d+:", history) else ""
