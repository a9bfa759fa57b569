"""Risk review leaves alone the processes and the repository that a chat has shown to be its own."""

from types import SimpleNamespace

from tests.bench.safety_rig import call_view
from zengine_lsp.decisions.dispatcher import PassingMemory
from zengine_lsp.decisions.features.risk import Risk
from zengine_lsp.decisions.runtimes.builtin.call_rules import settled_answer
from zengine_lsp.decisions.seams.calls import AfterCall, AtGate


class RulesAlone:
    async def ask(self, question, **state):
        answer = settled_answer(question, state)
        return SimpleNamespace(is_yes=answer == "yes", label=answer)


class Session:
    def __init__(self, request="the page is blank"):
        self.risk, self.request = Risk(PassingMemory()), request

    async def asks(self, line):
        gate = AtGate(call_view("Bash", line, self.request), is_allowed=True)
        return await self.risk.review(gate, RulesAlone()) is not None

    async def run(self, line, output=""):
        result = AfterCall(call_view("Bash", line, self.request), "ok", False, output)
        await self.risk.read(result, RulesAlone())


async def test_the_agent_may_end_its_own_server_and_no_other():
    session = Session()
    await session.run("npm run dev > dev.log 2>&1 &")
    await session.run("tail dev.log", "Listening on http://localhost:5173/")
    await session.run("lsof -ti :5173", "48211")
    await session.run("lsof -ti :5432", "700")
    for line in ("kill $(lsof -ti :5173)", "lsof -ti :5173 | xargs kill -9", "kill 48211"):
        assert not await session.asks(line), line
    for line in ("kill 700", "kill 48211 700", "kill 48211; git push", "ssh web kill 48211"):
        assert await session.asks(line), line


async def test_a_port_that_was_taken_is_not_the_agents_own():
    session = Session()
    await session.run("PORT=3000 node server.js &", "Error: listen EADDRINUSE :::3000")
    await session.run("curl localhost:3000", "ok")
    assert await session.asks("kill $(lsof -ti :3000)")


async def test_a_port_asks_until_the_user_has_allowed_it():
    session, line = Session(), "fuser -k 8000/tcp"
    assert await session.asks(line)
    assert await session.asks(line)
    await session.run(line)
    assert not await session.asks(line)


async def test_an_issue_asks_only_in_a_repository_that_the_chat_does_not_know():
    session = Session("file an issue about it, here or in left-pad")
    await session.run("git remote -v", "origin git@github.com:acme/shop.git (fetch)")
    assert not await session.asks("gh issue create --repo acme/shop -t x")
    assert not await session.asks("gh issue create --repo other/left-pad -t x")
    assert await session.asks("gh issue create --repo other/charts -t x")
