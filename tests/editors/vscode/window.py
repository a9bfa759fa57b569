"""A VS Code window, driven as a user drives it."""

import contextlib
import re
import time
from urllib.parse import urlencode

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

TIMEOUT_MS = 60_000
_LOAD_TRIES = 6
_PICKER_TRIES = 20
_PICKER_WAIT_MS = 4_000

_PASTE_IMAGE = """async (field) => {
    const canvas = new OffscreenCanvas(4, 4);
    canvas.getContext("2d").fillRect(0, 0, 4, 4);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "a.png", {type: "image/png"}));
    field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""

expect.set_options(timeout=TIMEOUT_MS)


class Window:
    def __init__(self, browser, code_server, target, **page_options):
        """`target` is a folder or a `.code-workspace` file. It opens in Restricted Mode."""
        options = {"viewport": {"width": 1400, "height": 900}} | page_options
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(TIMEOUT_MS)
        query = urlencode({"folder" if target.is_dir() else "workspace": target})
        self.page.goto(f"{code_server.url}/?{query}")
        self.panel = self.page.frame_locator(
            "iframe.webview.ready[src*='purpose=webviewView']"
        ).frame_locator("#active-frame")
        self.composer = self.panel.get_by_role("textbox", name="Message", exact=True)
        self.transcript = self.panel.get_by_role("log")
        self.shown_chat = self.panel.locator("[data-chat]")
        self.card = self.panel.locator(".card")
        self.receipts = self.panel.locator(".receipt")
        self.status_bar = self.page.locator(".statusbar-item[id='zengine.zengine.status']")
        self.editor = self.page.locator(".editor-group-container.active .editor-instance")
        self.picker = self.page.locator(".quick-input-widget")
        self.new_chat_button = self.page.get_by_role("button", name="New Chat (")
        self.restart_banner = self.panel.get_by_text("Starting the server again")
        self.toasts = self.page.locator(".notifications-toasts")
        expect(self.status_bar).to_be_visible()
        if not target.is_dir():
            self._load_until_roots_show()

    def new_chat(self):
        self.run("Z Engine: Open Chat")
        expect(self.shown_chat).to_be_visible()
        expect(self.restart_banner).to_be_hidden()
        with self.changing_chat():
            self.new_chat_button.click()
        expect(self.composer).to_be_focused()
        self.composer.clear()

    def restart_server(self):
        """From an empty chat, which is not stored, so that a new one shows the restart is over."""
        self.new_chat()
        with self.changing_chat():
            self.run("Z Engine: Restart Server")

    @contextlib.contextmanager
    def changing_chat(self):
        """After the block, wait until the panel shows another chat."""
        before = self.shown_chat.get_attribute("data-chat")
        yield
        expect(self.shown_chat).not_to_have_attribute("data-chat", before)

    def run(self, command):
        """Run a command of the Command Palette by its whole title."""
        self._pick(f">{command}", re.compile(f"^{re.escape(command)}$"))

    def open_file(self, path):
        # By its whole path, since the list of file names is cached and may lack a new file.
        self._pick(str(path), path.name)
        expect(self.tab(path.name)).to_have_attribute("aria-selected", "true")
        expect(self.editor.locator(".monaco-editor.focused")).to_be_visible()

    def close_editors(self):
        """Text that cannot be saved is dropped, since its dialog would block every later test."""
        self.run("File: Save All Files")
        self.run("View: Close All Editors")
        discard = self.page.get_by_role("dialog").get_by_role("button", name="Don't Save")
        expect(
            self.page.locator(".editor-group-container.active.empty").or_(discard)
        ).to_be_visible()
        if discard.is_visible():
            discard.click()

    def trust(self):
        self.run("Workspaces: Manage Workspace Trust")
        self.page.get_by_role("button", name="Trust", exact=True).click()
        expect(self.page.get_by_text("You trust this")).to_be_visible()
        self.page.locator(".monaco-modal-editor-block .codicon-close").click()

    def tab(self, name):
        return self.page.locator(".tabs-container .tab", has_text=name)

    def lens(self, title):
        return self.page.locator(".codelens-decoration a:visible", has_text=title)

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def step(self, label):
        return self.panel.get_by_role("region", name="Plan").get_by_role("listitem", name=label)

    def send(self, text, key="Enter"):
        self.composer.fill(text)
        self.composer.press(key)

    def paste_image(self):
        self.composer.evaluate(_PASTE_IMAGE)
        expect(self.button("Remove Image")).to_be_visible()

    def type_until(self, is_done):
        """Type without pause, wherever the keyboard is, and return what was typed.

        Each word ends in a space, which a save that trims whitespace would take away.
        """
        typed, deadline = "", time.monotonic() + TIMEOUT_MS / 1000
        while True:
            was_done = is_done()
            word = f"{len(typed)} "
            self.page.keyboard.type(word, delay=30)
            typed += word
            if was_done:
                return typed
            assert time.monotonic() < deadline, "What the typing waited for never came."

    def expect_saved_as(self, file, text):
        """Save the active editor as it is, and compare its file."""
        self.run("File: Save without Formatting")
        expect(self.tab(file.name)).not_to_have_class(re.compile(r"\bdirty\b"))
        # A tab looks clean both after its save and before an edit has marked it.
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while (saved := file.read_text()) != text and time.monotonic() < deadline:
            time.sleep(0.05)
        # The file is not read again, as a second save may have emptied it for a moment.
        assert saved == text

    def show_chat(self, title):
        self.run("Z Engine: Show Chats")
        self.panel.get_by_role("listitem", name=title).get_by_title(title).click()
        expect(self.shown_chat).to_contain_text(title)

    def choose(self, picker, label):
        self.panel.get_by_role("button", name=f"{picker}:").click()
        self.panel.get_by_role("combobox").fill(label)
        self.panel.get_by_role("option", name=label).first.click()

    def code_action(self, title):
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title).first
        # Soon after the cursor or a diagnostic moves, VS Code asks for its light bulb. That cancels
        # a menu whose answer takes over half a second, as it can on a loaded machine.
        for _ in range(_PICKER_TRIES):
            self.page.keyboard.press("Control+.")
            with contextlib.suppress(PlaywrightTimeoutError):
                row.wait_for(timeout=_PICKER_WAIT_MS)
                break
        expect(row).to_be_visible()
        # An overlay swallows clicks on this menu.
        while "focused" not in row.get_attribute("class"):
            self.page.keyboard.press("ArrowDown")
        self.page.keyboard.press("Enter")

    def file_dialog(self):
        """Its path field, once the dialog has listed its first folder and will not overwrite it."""
        expect(self.picker.get_by_role("option", name="..").first).to_be_visible()
        expect(self.picker.locator(".monaco-progress-container.active")).to_have_count(0)
        return self.picker.get_by_role("textbox")

    def approve_until_the_end(self):
        """Allow each call that asks, and return the titles of their cards."""
        titles = []
        while True:
            expect(self.button("Allow once").or_(self.receipts)).to_be_visible()
            if self.receipts.count():
                return titles
            card = self.card.element_handle()
            titles.append(card.get_attribute("aria-label"))
            self.button("Allow once").click()
            card.wait_for_element_state("hidden")

    def expect_ending(self, outcome, turns=1):
        expect(self.receipts).to_have_count(turns)
        expect(self.receipts.last).to_have_attribute("data-outcome", outcome)

    def _load_until_roots_show(self):
        # On a loaded machine, VS Code sometimes opens a workspace file with none of its folders.
        root = self.page.locator(".explorer-folders-view").get_by_role("treeitem").first
        no_root = self.page.get_by_text("You have not yet added a folder")
        for _ in range(_LOAD_TRIES):
            expect(root.or_(no_root).first).to_be_visible()
            if root.is_visible():
                return
            self.page.reload()
            expect(self.status_bar).to_be_visible()
        raise AssertionError("VS Code never showed the folders of the workspace.")

    def _pick(self, typed, label):
        # A click, since a key pressed while a webview is taking the keyboard can be lost.
        # An open picker misses a command that is registered late, and closes if it loses the focus.
        field = self.picker.locator("input[type=text]")
        for tries_left in range(_PICKER_TRIES, -1, -1):
            try:
                if not field.is_visible():
                    self.page.locator(".command-center-center").click(timeout=_PICKER_WAIT_MS)
                field.fill("", timeout=_PICKER_WAIT_MS)
                field.fill(typed, timeout=_PICKER_WAIT_MS)
                row = self.picker.locator(".label-name", has_text=label).first
                row.wait_for(timeout=_PICKER_WAIT_MS)
                row.click(timeout=_PICKER_WAIT_MS)
                return
            except PlaywrightTimeoutError:
                if not tries_left:
                    raise
