"""Turns that the tests of both editors review and rewind."""

from tests.support.model_server import reply, say
from tests.support.watching import bash, plan

LINES = "".join(f"line {number}\n" for number in range(1, 19))


def three_hunks_and_a_new_file(name):
    """One command. It asks first, in the default mode."""
    script = r"s/^line 1$/one\nand more/; s/^line 9$/nine/; s/^line 17$/seventeen/"
    command = f"sed -i '{script}' {name}; echo made > new_{name}"
    return reply(plan("Change them :: Bash"), bash(command)), say("Changed.")
