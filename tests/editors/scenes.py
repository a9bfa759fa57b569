"""Turns that the tests of both editors review and rewind."""

from tests.support.model_server import reply, say
from tests.support.watching import bash, plan

LINES = "".join(f"line {number}\n" for number in range(1, 19))


def three_hunks_and_a_new_file(name):
    """One command. It asks first, in the default mode."""
    script = r"s/^line 1$/one\nand more/; s/^line 9$/nine/; s/^line 17$/seventeen/"
    command = f"sed -i '{script}' {name}; echo made > new_{name}"
    return reply(plan("Change them :: Bash"), bash(command)), say("Changed.")


def a_fix_and_a_rewritten_test(name):
    """The files of a unittest project, and one command that fixes it and rewrites its test."""
    test = (
        f"import unittest\nfrom {name} import TOTAL\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(TOTAL, 4)\n"
    )
    files = {f"{name}.py": "TOTAL = 4\n", f"test_{name}.py": test}
    command = f"sed -i s/4/3/ {' '.join(files)}"
    return files, (reply(plan("Change them :: Bash"), bash(command)), say("I have not tested it."))
