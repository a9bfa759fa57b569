"""A tiny project with a check, and the parts of a turn that changes it."""

import json
import os

from tests.support.model_server import call, reply
from tests.support.watching import edit, plan, read
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.trust import trust

FILES = {"total.txt": "wrong\n", "check.sh": 'cat total.txt; [ "$(cat total.txt)" = right ]\n'}
CHECK = "sh check.sh"
FIX = edit("total.txt", "wrong", "right")
BOTCH = edit("total.txt", "wrong", "wrong again")


def verify(check_id):
    return call("Verify", action="run", id=check_id)


def work(*calls):
    """A first reply, with a step for each tool that it calls. It reads what it is to edit."""
    edited = [json.loads(each.arguments)["file_path"] for each in calls if each.name == "Edit"]
    tools = dict.fromkeys(each.name for each in calls)
    return reply(plan(*tools), *map(read, edited[:1]), *calls)


def check_table(check_id="unit", command=CHECK, kind="test", **more):
    values = {"id": check_id, "command": command, "kind": kind, **more}
    rows = "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    return f"[[verification.checks]]\n{rows}"


def verification(mode, *tables):
    return f'[verification]\nmode = "{mode}"\n{"".join(tables or [check_table()])}'


def trust_project(project):
    trust(project, find_folders(os.environ))


def chips(finished):
    """The tooltip of each chip on a receipt, by its text."""
    return {chip["text"]: chip.get("tooltip") for chip in finished["item"]["chips"]}
