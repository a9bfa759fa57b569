"""An environment that holds no key, proxy or setting of the machine that runs the tests."""

import os
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
ZENGINE = [sys.executable, "-m", "zengine_lsp"]

_PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), str(REPOSITORY / ".tools" / "bin"), os.environ["PATH"]]
)

PATIENT = {"ZENGINE_DECISIONS_TIMEOUT_MS": "60000"}
"""Features then wait for the decision model and the index, however busy the machine is."""


def clean_environment(home):
    return {
        "PATH": _PATH,
        "HOME": str(home),
        # An account with no login shell, so that the machine's /etc/profile adds nothing.
        "SHELL": "/bin/false",
        "LANG": "C.UTF-8",
        "ZENGINE_CONFIG_DIR": str(home / "config"),
        "ZENGINE_DATA_DIR": str(home / "data"),
        "ZENGINE_MANAGED_DIR": str(home / "managed"),
        # Empty, so that the search for a model never tries the usual ports.
        "ZENGINE_LOCAL_SERVERS": "",
    }
