"""Which folders the user trusts, and which of their programs they have approved.

Trust is kept by real path, and does not extend to subfolders.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.project.guards import Guard, gone_from, shared_guards
from zengine_lsp.config.project.programs import (
    Program,
    guarding_hook,
    project_programs,
    removal_program,
    sandbox_program,
)
from zengine_lsp.config.project.sandbox import SandboxValues
from zengine_lsp.config.storage import read_small_file, updating
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.files import write_file

_VERSION = 2


@dataclass(frozen=True)
class Approvals:
    """The user's answers about one trusted folder's programs. Each maps digests to their keys."""

    approved: dict[str, str] = field(default_factory=dict)
    declined: dict[str, str] = field(default_factory=dict)
    sandbox: dict[str, object] = field(default_factory=dict)
    """The project's sandbox as last approved, which holds while a looser one waits."""
    guards: list[Guard] = field(default_factory=list)
    """All that the project has had, but for those that the user has let go."""
    knows_front_matter: bool = False
    """Until it does, the `allowed-tools` that the project has count as trusted with it."""

    def approve(self, programs: Iterable[Program]) -> "Approvals":
        for program in programs:
            if program.removes is not None:
                self.guards[:] = (guard for guard in self.guards if guard != program.removes)
                self.declined.pop(program.digest, None)
            elif program.sandbox is None:
                self.approved[program.digest] = program.key
            else:
                self.sandbox.clear()
                self.sandbox.update(program.sandbox)
        return self

    def unrecorded_guards(self, root: Path) -> list[Guard]:
        """A hook guards nothing until it is approved."""
        new = sorted(shared_guards(root).difference(self.guards))
        return [it for it in new if (hook := guarding_hook(it, root)) is None or self.allows(hook)]

    def allows(self, program: Program) -> bool:
        return program.digest in self.approved

    def awaits(self, program: Program) -> bool:
        return not self.allows(program) and program.digest not in self.declined

    def waiting_among(self, present: Sequence[Program]) -> list[Program]:
        gone = self.approved.keys() - {each.digest for each in present}
        replaced = {self.approved[digest] for digest in gone}
        waiting = filter(self.awaits, dict.fromkeys(present))
        return [replace(each, replaces=each.key in replaced) for each in waiting]


_Trusted = dict[str, Approvals]


def approvals_of(root: Path, folders: Folders) -> Approvals | None:
    """None for an untrusted folder. A store that cannot be read trusts nothing."""
    try:
        trusted, is_current = _read(_store(folders))
    except (OSError, UserError):
        return None
    if not is_current:
        with suppress(UserError), _editing(folders) as trusted:
            pass
    return trusted.get(str(root.resolve()))


def is_trusted(root: Path, folders: Folders) -> bool:
    return approvals_of(root, folders) is not None


def trust(root: Path, folders: Folders, programs: Iterable[Program] | None = None) -> None:
    """Trust a folder, and approve `programs`, which default to all that its settings hold now.

    Raises `UserError` if the store cannot be read or written.
    """
    with _editing(folders) as trusted:
        new = Approvals(knows_front_matter=programs is not None)
        approvals = trusted.setdefault(str(root.resolve()), new)
        approvals.approve(_present(root, approvals) if programs is None else programs)
        approvals.guards.extend(approvals.unrecorded_guards(root))


def record_guards(root: Path, folders: Folders, sandbox: SandboxValues | None) -> None:
    """Keep the guards that a trusted project has gained, and its `sandbox` if that is stricter.

    Where the store cannot be written, the next reading of the settings tries again.
    """
    with suppress(UserError), _editing(folders) as trusted:
        approvals = trusted.get(str(root.resolve()), Approvals())
        approvals.guards.extend(approvals.unrecorded_guards(root))
        approvals.approve([] if sandbox is None else [sandbox_program(sandbox, root)])


def record_front_matter(
    root: Path, folders: Folders, guards: Iterable[Guard], rules: Iterable[Program]
) -> None:
    """Keep the guards that its front matter has gained, and approve the `rules` that it began with.

    Where the store cannot be written, the next reading of the front matter tries again.
    """
    with suppress(UserError), _editing(folders) as trusted:
        if (approvals := trusted.get(key := str(root.resolve()))) is not None:
            approvals.guards.extend(it for it in guards if it not in approvals.guards)
            approvals.approve(() if approvals.knows_front_matter else rules)
            trusted[key] = replace(approvals, knows_front_matter=True)


def present_programs(root: Path, folders: Folders) -> list[Program]:
    """All that `trust` approves by default."""
    return _present(root, approvals_of(root, folders) or Approvals())


def _present(root: Path, approvals: Approvals) -> list[Program]:
    programs = project_programs(root)
    if approvals.sandbox and all(each.sandbox is None for each in programs):
        programs.append(sandbox_program({}, root))
    return [*programs, *(removal_program(it, root) for it in gone_from(root, approvals.guards))]


def decline(root: Path, folders: Folders, programs: Iterable[Program]) -> None:
    """Go on without these programs, and ask no more about them."""
    with _editing(folders) as trusted:
        trusted.get(str(root.resolve()), Approvals()).declined.update(_keys(programs))


def _keys(programs: Iterable[Program]) -> dict[str, str]:
    return {program.digest: program.key for program in programs}


def _store(folders: Folders) -> Path:
    return folders.data / "trust.json"


@contextmanager
def _editing(folders: Folders) -> Iterator[_Trusted]:
    store = _store(folders)
    with updating(store, folders):
        trusted, _ = _read(store)
        yield trusted
        document = {
            "version": _VERSION,
            "roots": sorted(trusted),
            "programs": {root: asdict(approvals) for root, approvals in trusted.items()},
        }
        write_file(store, f"{json.dumps(document, indent=2)}\n".encode(), private=True)


def _read(store: Path) -> tuple[_Trusted, bool]:
    """What the store holds, and whether it is in the current format."""
    content = read_small_file(store)
    if content is None:
        return {}, True
    try:
        document = json.loads(content)
    except ValueError:
        document = None
    match document:
        case {"version": int(version)} if version > _VERSION:
            raise UserError(f"{store} was written by a newer Z Engine. Upgrade this one.")
        case {"version": 1, "roots": list(roots)}:
            # That format approved whatever a folder held, so what each holds now stays approved.
            named = (root for root in roots if isinstance(root, str) and "\0" not in root)
            return {it: Approvals().approve(project_programs(Path(it))) for it in named}, False
        case {"version": 2, "roots": list(roots), "programs": dict(programs)}:
            named = (root for root in roots if isinstance(root, str))
            return {root: _approvals(programs.get(root)) for root in named}, True
        case _:
            raise UserError(f"{store} is damaged. Delete it, then trust the folder again.")


def _approvals(stored: object) -> Approvals:
    match stored:
        case {
            "approved": dict(approved),
            "declined": dict(declined),
            "sandbox": dict(sandbox),
            **rest,
        }:
            guards = list(_guards(rest.get("guards")))
            is_known = rest.get("knows_front_matter") is True
            return Approvals(approved, declined, sandbox, guards, is_known)
        case _:
            return Approvals()


def _guards(stored: object) -> Iterator[Guard]:
    for each in stored if isinstance(stored, list) else ():
        with suppress(TypeError, ValueError):
            guard = Guard(**each)
            json.loads(guard.written)
            yield guard
