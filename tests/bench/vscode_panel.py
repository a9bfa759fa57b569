"""How the VS Code panel copes with a chat of 1,000 turns: `python -m tests.bench.vscode_panel`.

It runs the packaged extension in code-server, with the real server. Both figures are taken
inside the panel's page, so that Playwright's own delays are not in them.
"""

import re
import statistics
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.editors.vscode.code_server import CodeServer, chromium
from tests.editors.vscode.window import Window
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.model_server.wire import data
from tests.support.watching import plan, read

TURNS = 1000
RUNS = 5
PIECE_CHARACTERS = 8
PIECES_PER_SECOND = 100
TITLE = "Why is the total off?"
ANSWER = """\
Each line is **rounded** before the sum, in `cart.py:2`, so the errors add up:

```python
def total(lines):
    return round(sum(line.price * line.count for line in lines), 2)
```

- Round once, at the end.
- Keep prices exact until then.

"""
LONG_ANSWER = ANSWER * 40

TIME_OPENING = """(button) => new Promise((resolve) => {
    const start = performance.now();
    const look = () => document.querySelector(".receipt")
        ? setTimeout(() => resolve(performance.now() - start))
        : requestAnimationFrame(look);
    button.click();
    requestAnimationFrame(look);
})"""

TIME_FRAMES = """(field) => new Promise((resolve) => {
    const gaps = [];
    let last;
    const frame = () => {
        const now = performance.now();
        const streaming = document.querySelector(".activity");
        const hasText = document.querySelector(".single:nth-last-child(2) .assistant");
        if (last !== undefined) gaps.push(now - last);
        if (last !== undefined || (streaming && hasText)) last = now;
        last !== undefined && !streaming ? resolve(gaps) : requestAnimationFrame(frame);
    };
    field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
    requestAnimationFrame(frame);
})"""


class PacedModel(BaseHTTPRequestHandler):
    """Streams the long answer in small pieces, as a fast model does."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for start in range(0, len(LONG_ANSWER), PIECE_CHARACTERS):
            delta = {"content": LONG_ANSWER[start : start + PIECE_CHARACTERS]}
            self.wfile.write(data({"choices": [{"index": 0, "delta": delta}]}))
            time.sleep(1 / PIECES_PER_SECOND)
        self.wfile.write(data({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}))
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format, *arguments):
        pass


def record_long_chat(window, code_server):
    """Run one real turn, and repeat its records in the journal under new ids."""
    script = [reply(plan("Read the cart :: Read"), read("cart.py"), read("README.md")), say(ANSWER)]
    with ScriptedModel(script) as model:
        code_server.use_model(model)
        window.new_chat()
        window.send(TITLE)
        window.expect_ending("completed")
    window.new_chat()
    journals = Path(code_server.environment["ZENGINE_DATA_DIR"]).rglob("journal.jsonl")
    journal = max(journals, key=lambda path: path.stat().st_size)
    turn = journal.read_text().partition("\n")[2]
    with journal.open("a") as file:
        for number in range(1, TURNS):
            file.write(re.sub(r'(-[0-9a-f]{10}|call_\d+_\d+)"', rf'\1-{number}"', turn))
    return journal.stat().st_size


def time_opening(window):
    window.new_chat()
    window.run("Z Engine: Show Chats")
    return window.panel.get_by_title(TITLE).evaluate(TIME_OPENING)


def report(name, times):
    print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def main(folder):
    project = folder / "project"
    project.mkdir()
    (project / "cart.py").write_text("def total(lines):\n    return sum(lines)\n")
    (project / "README.md").write_text("A cart.\n")
    paced = ThreadingHTTPServer(("127.0.0.1", 0), PacedModel)
    threading.Thread(target=paced.serve_forever, daemon=True).start()

    with CodeServer(folder / "home") as code_server, chromium() as browser:
        window = Window(browser, code_server, project)
        size = record_long_chat(window, code_server)
        print(f"{TURNS} turns, a journal of {size / 1e6:.1f} MB")
        code_server.use_model(SimpleNamespace(url=f"http://127.0.0.1:{paced.server_port}"))

        from_disk, switches = [], []
        for _ in range(RUNS):
            # So that the next opening reads the journal.
            window.restart_server()
            from_disk.append(time_opening(window))
            switches.append(time_opening(window))
        report("Opening it from disk", from_disk)
        report("Switching back to it", switches)

        # The earlier turns follow the end of the chat, and must all be there before streaming.
        window.page.wait_for_timeout(1000)
        window.composer.fill("Explain it at length")
        gaps = window.composer.evaluate(TIME_FRAMES)
        expect(window.receipts.last).to_have_attribute("data-outcome", "completed")
        slow = sum(gap > 50 for gap in gaps)
        report(f"Streaming {len(LONG_ANSWER)} characters in {len(gaps)} frames", gaps)
        print(f"Frames over 50 ms: {slow}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())
