"""Failing tests reach the editor as diagnostics."""

from tests.support.checking import verify, work
from tests.support.model_server import say
from tests.support.watching import edit, until

TESTS = (
    "import unittest\nclass Cart(unittest.TestCase):\n    def test_sum(self):\n        assert 0\n"
)


async def test_a_failing_test_is_marked_at_its_line_until_it_passes(serve, project):
    fix = edit("test_cart.py", "assert 0", "assert 1")
    script = work(verify("unittest")), say("Red."), work(fix, verify("unittest")), say("Green.")
    editor = await serve(*script, files={"test_cart.py": TESTS})
    chat = await editor.open_chat()
    await chat.send("chat/setMode", mode="bypass")
    uri = (project / "test_cart.py").as_uri()

    assert (await chat.run("Run the tests"))["badge"] == "failed"
    (shown,) = await until(lambda: editor.client.diagnostics.get(uri))
    assert (shown.range.start.line, shown.message) == (3, "test_sum failed: AssertionError")
    assert (await chat.run("Fix the test"))["badge"] == "verified"
    await until(lambda: not editor.client.diagnostics[uri])
