"""`zengine run` shows the receipt, and its exit code follows the checks."""

import subprocess

import pytest

from tests.support.checking import BOTCH, FILES, FIX, trust_project, verification, work
from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import ScriptedModel, say
from tests.support.watching import lay_out


@pytest.mark.parametrize(
    ("settings", "change", "code", "shown"),
    [
        (verification("auto"), FIX, 0, "Completed | Verified | unit: passed"),
        (verification("auto"), BOTCH, 1, "Failed: The latest run of unit failed."),
        (verification("report"), FIX, 0, "Unverified: No test, build or typecheck check ran"),
        (verification("strict", "\n"), FIX, 3, "Incident: Not verified."),
    ],
    ids=["verified", "failed", "unverified", "strict"],
)
def test_the_exit_code_follows_the_badge(project, environment, settings, change, code, shown):
    lay_out(project, FILES)
    write_user_settings(settings)
    trust_project(project)
    with ScriptedModel([work(change)], fallback=say("Done.")) as model:
        done = subprocess.run(
            [*ZENGINE, "run", "Fix the total", "--mode", "acceptEdits"],
            cwd=project,
            env=environment | model.environment(),
            input="",
            capture_output=True,
            text=True,
        )
    assert (done.returncode, done.stdout.split()[0]) == (code, "Done.")
    assert shown in done.stderr
    assert "Changed: total.txt" in done.stderr
