"""The bundled sample project, and the model's side of fixing its failing test."""

import subprocess
import sys

from tests.support.model_server import call, reply
from zengine_lsp.cli.demo import copy_sample
from zengine_lsp.cli.recorded import load_recording

__all__ = ["REQUEST", "copy_sample", "fix_script", "sample_passes"]

REQUEST = load_recording().request


def fix_script():
    """In the default mode it meets three approvals: the tests, the edit of cart.py, the tests."""
    return [
        reply(*(call(each.name, **each.arguments) for each in recorded.calls), text=recorded.text)
        for recorded in load_recording().replies
    ]


def sample_passes(folder):
    command = [sys.executable, "-B", "-m", "unittest"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 0
