"""What becomes of standard output once it cannot be written."""

import os
import sys


def discard_output() -> None:
    """What is still buffered must go nowhere, or Python fails on it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
