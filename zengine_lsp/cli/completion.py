"""`zengine completion`: a shell's completion script, made from the command line's own parser."""

import argparse
from pathlib import Path

import shtab


def completion_script(parser: argparse.ArgumentParser, shell: str) -> str:
    _mark_paths(parser)
    return shtab.complete(parser, shell)


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    """argparse has no public way to list a parser's arguments."""
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = shtab.FILE
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command)
