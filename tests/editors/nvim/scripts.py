"""Pieces of the scripted model's replies that many tests need."""

from tests.support.model_server import call


def plan(*steps):
    """Each step is written as in the plan document: `label :: Tool target`."""
    written = []
    for step in steps:
        label, _, effect = step.partition(" :: ")
        tool, _, target = effect.partition(" ")
        written.append({"label": label, "tool": tool, **({"target": target} if target else {})})
    return call("Plan", steps=written)


def read(path):
    return call("Read", file_path=path)


def write(path, content):
    return call("Write", file_path=path, content=content)


def edit(path, old, new):
    return call("Edit", file_path=path, old_string=old, new_string=new)
