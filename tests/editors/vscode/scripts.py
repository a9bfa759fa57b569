"""Short ways to write what the scripted model says."""

from tests.support.model_server import call


def plan(*lines):
    """Steps as the plan document writes them: `Run the tests :: Bash pytest`."""
    steps = []
    for line in lines:
        label, _, effect = line.partition(" :: ")
        tool, _, target = effect.partition(" ")
        steps.append({"label": label, "tool": tool} | ({"target": target} if target else {}))
    return call("Plan", steps=steps)


def read(name):
    return call("Read", file_path=name)


def write(name, content="written\n"):
    return call("Write", file_path=name, content=content)


def edit(name, old, new):
    return call("Edit", file_path=name, old_string=old, new_string=new)
