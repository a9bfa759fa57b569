"""pyproject.toml lists exactly the libraries that the package imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.environment import REPOSITORY


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules():
    """The top-level names, also of modules that are loaded by a name in quotes."""
    certain, quoted = set(), set()
    for path in (REPOSITORY / "zengine_lsp").rglob("*.py"):
        for node in () if "sample" in path.parts[-2:] else ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=names):
                    certain |= {each.name.partition(".")[0] for each in names}
                case ast.ImportFrom(module=str(module), level=0):
                    certain.add(module.partition(".")[0])
                case ast.Constant(value=str(text)):
                    quoted.add(text)
    return certain - sys.stdlib_module_names - {"zengine_lsp"}, quoted


def test_every_imported_library_is_declared_and_every_declared_one_is_used():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    declared = {normalised(re.match(r"[\w.-]+", each)[0]) for each in project["dependencies"]}
    providers = packages_distributions()

    def libraries(modules):
        return {normalised(name) for module in modules for name in providers.get(module, [module])}

    certain, quoted = imported_modules()
    assert libraries(certain) - declared == set(), "Add these to dependencies in pyproject.toml."
    unused = declared - libraries(certain | quoted)
    assert unused == set(), "Nothing imports these. Remove them from pyproject.toml."
