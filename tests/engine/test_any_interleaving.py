"""However chats, windows, an editor and another program take turns, nobody's work is lost.

Each writer adds a line of its own to a file. After every rewind, revert and veto, a line that is
not that chat's may be missing only if a card named its file and was accepted. And each version that
was replaced can be brought back, even once the chats are deleted.
"""

import random
from itertools import count

import pytest

from tests.engine.test_changes_review import decide, review
from tests.engine.test_revoked_files import no_sandbox
from tests.support.model_server import reply, say
from tests.support.watching import bash, lay_out, plan, read, until, write
from zengine_lsp.workspace.checkpoints.replaced import replacements

__all__ = ["no_sandbox"]

NAMES = ["a.txt", "b.txt", "c.txt", "d.txt"]


class World:
    def __init__(self, project, chats, seed):
        self.project, self.chats, self.dice = project, chats, random.Random(seed)
        self.numbers = count()
        self.authors = {}
        self.held = {}
        """The gate of each chat's running command."""
        self.revoked = {}
        self.turns = {chat: [] for chat in chats}
        self.replaced = set()

    def files(self):
        paths = (self.project / name for name in NAMES)
        return {path.name: path.read_text() for path in paths if path.exists()}

    def line(self, author):
        line = f"line{next(self.numbers)}"
        self.authors[line] = author
        return line

    def longer(self, name, author):
        lines = self.files().get(name, "").splitlines()
        lines.insert(self.dice.randint(0, len(lines)), self.line(author))
        return "\n".join([*lines, ""])

    async def outside_write(self, _chat, name):
        (self.project / name).write_text(self.longer(name, "program"))

    async def editor_save(self, chat, name):
        path, text, project = self.project / name, self.longer(name, "user"), chat.window.project
        project.workspace.buffers.opened(path, text, 1)
        path.write_text(text)
        project.workspace.buffers.saved(path)
        await project.checkpoints.saved_in_editor(path)()
        project.workspace.buffers.closed(path)

    async def edit(self, chat, name):
        calls = plan("Read", "Write"), read(name), write(name, self.longer(name, chat))
        chat.model.add(reply(*calls))
        self.turns[chat].append((await chat.run("Change the files"))["turnId"])

    async def named_command(self, chat, name):
        chat.model.add(reply(plan("Bash"), bash(f"echo {self.line(chat)} >> {name}")))
        self.turns[chat].append((await chat.run("Change the files"))["turnId"])

    async def script(self, chat, name):
        """It adds a line to a file that it does not name, and runs until it is released."""
        gate = self.held[chat] = self.project.parent / f"gate{next(self.numbers)}"
        adding = f'echo {self.line(chat)} >> "$(echo {name[0]}).txt"; touch {gate}.began'
        gate.with_suffix(".sh").write_text(f"{adding}; until [ -e {gate} ]; do sleep 0.02; done")
        self.revoked[chat] = self.dice.choice(NAMES)
        steps = plan("Bash", f"Write {self.revoked[chat]}")
        chat.model.add(reply(steps, bash(f"sh {gate}.sh")))
        await chat.submit("Change the files")
        await until(gate.with_suffix(".began").exists)

    async def release(self, chat):
        if self.dice.random() < 0.6:
            await chat.edit_plan({"type": "remove", "step": chat.steps[-1]["id"]})
        before, ends = self.files(), len(chat.of("turnFinished"))
        self.held.pop(chat).touch()
        await until(lambda: len(chat.of("turnFinished")) > ends or self.cards(chat))
        self.check(chat, before)
        if cards := self.cards(chat):
            action = self.dice.choice(["restore", "keep"])
            await chat.send("card/resolve", cardId=cards[0]["id"], action=action)
        self.turns[chat].append((await chat.finished())["turnId"])
        self.check(chat, before, cards[0] if cards and action == "restore" else None)

    async def rewind(self, chat, _name):
        if self.turns[chat]:
            turn_id = self.dice.choice(self.turns[chat])
            await self.undoing(chat, chat.send("chat/rewind", turnId=turn_id, scope="code"))

    async def revert(self, chat, _name):
        await self.undoing(chat, decide(chat, "revert", await review(chat)))

    async def undoing(self, chat, work):
        before = self.files()
        await work
        self.check(chat, before)
        while cards := self.cards(chat):
            before, action = self.files(), self.dice.choice(["restore", "keep"])
            await chat.send("card/resolve", cardId=cards[0]["id"], action=action)
            self.check(chat, before, cards[0] if action == "restore" else None)

    def cards(self, chat):
        return [card for card in chat.snapshot()["cards"] if card["kind"] == "rewindConflict"]

    def check(self, chat, before, accepted=None):
        now = self.files()
        for name, text in before.items():
            if now.get(name) != text:
                self.replaced.add((name, text))
            lost = set(text.split()) - set(now.get(name, "").split())
            if any(self.authors.get(line) is not chat for line in lost):
                assert accepted is not None, f"{lost} went from {name} with no card"
                assert name in accepted["title"] + accepted["text"]

    async def step(self):
        chat, name = self.dice.choice(self.chats), self.dice.choice(NAMES)
        others = [self.outside_write, self.editor_save]
        own = [self.edit, self.named_command, self.script, self.script, self.rewind, self.revert]
        if chat in self.held and self.dice.random() < 0.5:
            await self.release(chat)
        else:
            await self.dice.choice(others if chat in self.held else others + own)(chat, name)


async def play(start, project, seed, steps):
    lay_out(project, {"a.txt": "first\n", "b.txt": "second\n"})
    first, far = [await start(fallback=say("Done.")) for _ in range(2)]
    second = await first.window.open()
    second.model = first.model
    await second.send("chat/setMode", mode="bypass")
    world = World(project, [first, second, far], seed)
    for _ in range(steps):
        await world.step()
    for chat in world.chats:
        if chat in world.held:
            await world.release(chat)
    for chat in world.chats:
        await world.rewind(chat, None)
        await chat.window.engine.delete(chat.id)

    last, recovered = await far.window.open(), set()
    for each in replacements(far.window.project.checkpoints.storage):
        for name in NAMES:
            (project / name).unlink(missing_ok=True)
        await last.submit(f"/recover {each.number}")
        recovered |= set(world.files().items())
    assert world.replaced <= recovered
    return world


@pytest.mark.parametrize("seed", range(4))
async def test_nobody_elses_line_goes_without_a_card_and_all_can_be_recovered(
    no_sandbox, start, project, seed
):
    assert (await play(start, project, seed, steps=40)).replaced
