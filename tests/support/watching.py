"""A chat as a client sees it: the events on the wire, and the requests that it can send."""

import asyncio
from pathlib import Path

from tests.support.model_server import call
from zengine_lsp.system.paths import path_from_uri

PATIENCE = 30


def plan(*steps, **more):
    """A Plan call. Each step is `label :: Tool target`, or just `Tool target`."""
    written = []
    for step in steps:
        label, _, effect = step.rpartition(" :: ")
        tool, _, target = effect.partition(" ")
        written.append({"label": label or effect, "tool": tool, "target": target or None})
    return call("Plan", steps=written, **more)


def read(path, **more):
    return call("Read", file_path=path, **more)


def write(path, content="new\n", **more):
    return call("Write", file_path=path, content=content, **more)


def edit(path, old, new, **more):
    return call("Edit", file_path=path, old_string=old, new_string=new, **more)


def bash(command, **more):
    return call("Bash", command=command, **more)


def lay_out(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


async def reached(event):
    """Wait for a `threading.Event`, such as that of a `Hold`."""
    assert await asyncio.to_thread(event.wait, PATIENCE)


async def until(condition):
    """Wait for something that sends no event, such as a file that a command makes."""
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


def incidents(finished):
    return "\n".join(incident["text"] for incident in finished["incidents"])


class WatchedChat:
    """`request(method, params)` is a coroutine function that takes and returns wire forms."""

    def __init__(self, chat_id, request, events):
        self.id = chat_id
        self._request = request
        self._events = events
        self._taken = {}

    @property
    def events(self):
        return [event for event in self._events if event["chatId"] == self.id]

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def calls(self):
        """The tool and status of each finished call, Plan aside, in the order of their starts."""
        ids = [each["item"]["id"] for each in (*self.of("toolStarted"), *self.of("toolFinished"))]
        finished = sorted(self.of("toolFinished"), key=lambda it: ids.index(it["item"]["id"]))
        return [(each["tool"], each["status"]) for each in finished if each["tool"] != "Plan"]

    @property
    def steps(self):
        return self.of("planUpdated")[-1]["steps"]

    @property
    def statuses(self):
        return [step["status"] for step in self.steps]

    @property
    def notices(self):
        return "\n".join(event["text"] for event in self.of("notice"))

    async def send(self, method, **params):
        return await self._request(f"zengine/{method}", {"chatId": self.id, **params})

    async def next(self, kind):
        """The first event of a type that this has not returned before."""
        index = self._taken.get(kind, 0)
        await until(lambda: len(self.of(kind)) > index)
        self._taken[kind] = index + 1
        return self.of(kind)[index]

    async def submit(self, text, **more):
        await self.send("chat/submit", text=text, **more)

    async def finished(self):
        return await self.next("turnFinished")

    async def run(self, text, **more):
        await self.submit(text, **more)
        return await self.finished()

    async def card(self):
        return (await self.next("cardOpened"))["card"]

    async def answer(self, action, **more):
        card = await self.card()
        await self.send("card/resolve", cardId=card["id"], action=action, **more)
        return card

    async def paused(self):
        return path_from_uri((await self.next("planPaused"))["uri"])

    async def edit_plan(self, *edits):
        version = self.of("planUpdated")[-1]["version"]
        await self.send("plan/edit", version=version, edits=list(edits))
