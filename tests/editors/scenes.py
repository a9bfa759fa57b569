"""Turns that the tests of both editors answer, review and rewind."""

import mcp_types as types

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, plan, read, write

LINES = "".join(f"line {number}\n" for number in range(1, 19))
SHARED = "one\ntwo\nthree\nfour\n\n"
ORDER = types.ElicitRequestFormParams(
    message="I need a few details to place the order.",
    requested_schema={
        "type": "object",
        "required": ["count", "size"],
        "properties": {
            "count": {"type": "integer", "title": "Jars", "minimum": 1, "maximum": 12},
            "size": {"type": "string", "enum": ["Small", "Large"], "default": "Large"},
            "day": {"type": "string", "format": "date", "title": "Delivery day"},
            "note": {"type": "string", "title": "Note", "default": "At the door"},
        },
    },
)
ORDERED = {"count": 3, "size": "Large"}


def an_order_from(site, model):
    """The server asks for `ORDER`. Returns the settings for it, with which no browser opens."""
    site.question = ORDER
    model.add(reply(plan("mcp__shop"), call("mcp__shop__ask")), say("Ordered."))
    rules = '[permissions]\nallow = ["mcp__shop"]\n'
    return f'\n{site.settings}{rules}[shell.env]\nBROWSER = "true"\n'


def edits_beside_typing(name, last_line, hold):
    """A held Write of the text as it was read, then three edits. They put `SHARED` in capitals."""
    whole = write(name, SHARED.replace("one", "ONE") + last_line)
    return (
        reply(plan(f"Change it :: Edit {name}"), read(name)),
        reply(whole, text="Now", hold=hold),
        *(reply(edit(name, word, word.upper())) for word in SHARED.split()[1:]),
        say("Done."),
    )


def three_hunks_and_a_new_file(name):
    """One command. It asks first, in the default mode."""
    script = r"s/^line 1$/one\nand more/; s/^line 9$/nine/; s/^line 17$/seventeen/"
    command = f"sed -i '{script}' {name}; echo made > new_{name}"
    return reply(plan("Change them :: Bash"), bash(command)), say("Changed.")


def a_review_with_a_long_warning(folder):
    """One command. It changes a small file, and three that are too large for a checkpoint."""
    names = [f"{'a_recording_of_the_whole_day_' * 2}{number}.log" for number in range(3)]
    for name in names:
        with (folder / name).open("wb") as file:
            file.truncate(11 * 1024 * 1024)
    (folder / "warned.txt").write_text(LINES)
    command = f"echo more | tee -a warned.txt {' '.join(names)}"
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
