"""A Claude Code set-up, from the command line."""

import json
import subprocess

from tests.support.environment import ZENGINE
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, lay_out, plan

GUARD = """#!/usr/bin/env python3
import json, sys
if "push" in json.load(sys.stdin)["tool_input"]["command"]:
    print("Pushing is for people.", file=sys.stderr)
    sys.exit(2)
"""
HOOK = {"type": "command", "command": 'python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.py'}
SETTINGS = {
    "permissions": {"allow": ["Bash(touch:*)"]},
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [HOOK]}],
        "SessionEnd": [{"hooks": [{"type": "command", "command": "touch ended"}]}],
    },
}
FILES = {
    ".claude/settings.json": json.dumps(SETTINGS),
    ".claude/hooks/guard.py": GUARD,
    ".claude/commands/ship.md": "---\ndescription: Ships\n---\nShip version $1.",
    ".claude/skills/loose.md": "Not in a folder.",
}


def test_its_commands_rules_and_hooks_work_once_trusted(project, environment):
    lay_out(project, FILES)
    script = [reply(plan("Bash"), bash("touch built"), bash("touch pushed")), say("Built.")]
    with ScriptedModel(script) as model:

        def zengine(*arguments):
            variables = environment | model.environment()
            command = [*ZENGINE, *arguments]
            return subprocess.run(
                command, cwd=project, env=variables, capture_output=True, text=True
            )

        zengine("trust")
        report = zengine("doctor").stdout
        done = zengine("run", "/ship 2.0")
    assert "2 hooks, 1 command, 0 skills" in report
    assert ".claude/skills/loose.md: A skill needs a folder of its own" in report
    assert "Ship version 2.0." in model.requests[0].last
    assert (done.returncode, "Pushing is for people." in done.stderr) == (3, True)
    assert {path.name for path in project.iterdir()} == {".claude", "built", "ended"}
