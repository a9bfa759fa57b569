"""The Markdown prompts that ship in the package."""

from functools import cache
from importlib.resources import files


@cache
def prompt(name: str) -> str:
    """Return the text of `prompts/<name>.md`, such as `prompt("tools/Read")`."""
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()
