"""An editor with no panel: it shows messages and documents, and a test answers its prompts."""

import asyncio
from dataclasses import dataclass

from lsprotocol import types
from pygls.exceptions import JsonRpcMethodNotFound
from pytest_lsp import client_capabilities

from tests.support.model_server import reply, say
from tests.support.watching import plan, until, write
from zengine_lsp.system.paths import path_from_uri

SOURCE = "# @z write notes.txt\nx = 1\n"
NO_WINDOW = types.ClientCapabilities(
    text_document=client_capabilities("neovim@v0.11.0").text_document
)


def writing(content="new\n"):
    """A turn with one approval."""
    return reply(plan("Take notes :: Write notes.txt"), write("notes.txt", content)), say("Done.")


@dataclass
class Prompt:
    message: str
    titles: list
    reply: asyncio.Future

    def choose(self, start):
        title = next(title for title in self.titles if title.startswith(start))
        self.reply.set_result(types.MessageActionItem(title))


class PlainEditor:
    def __init__(self, editor, project, can_ask):
        self.editor, self.client, self.model = editor, editor.client, editor.model
        self.source = project / "main.py"
        self.document = editor.open(self.source)
        self.prompts = []
        self._taken = 0

        @self.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        async def ask(params):
            if not can_ask:
                raise JsonRpcMethodNotFound
            titles = [action.title for action in params.actions]
            self.prompts.append(Prompt(params.message, titles, asyncio.Future()))
            return await self.prompts[-1].reply

    @classmethod
    async def start(cls, serve, project, *script, client="neovim@v0.11.0", can_ask=True):
        editor = await serve(*script, files={"main.py": SOURCE}, options={}, client=client)
        return cls(editor, project, can_ask)

    @property
    def shown(self):
        return [path_from_uri(each.uri) for each in self.client.shown_documents]

    async def opened(self, name):
        return await until(lambda: next((path for path in self.shown if path.name == name), None))

    async def prompt(self):
        """The first that this has not returned before."""
        await until(lambda: len(self.prompts) > self._taken)
        self._taken += 1
        return self.prompts[self._taken - 1]

    async def hear(self, text):
        """Wait for a message that holds this text, and take it."""
        messages = self.client.messages
        found = await until(lambda: next((each for each in messages if text in each.message), None))
        messages.remove(found)
        return found

    async def actions(self):
        return await self.editor.code_actions(self.document, (0, 0))

    async def do(self, text):
        """Run the first code action whose title holds this text."""
        actions = await self.actions()
        matching = [action for title, action in actions.items() if text in title]
        assert matching, list(actions)
        await self.editor.execute(matching[0].command)
        return matching[0].command

    async def say(self, words, action="Send to Z Engine:"):
        self.editor.type(self.source, f"# @z {words}\nx = 1\n")
        await self.do(action)
