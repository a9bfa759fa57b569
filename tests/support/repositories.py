"""Real repositories that name a program in each of the ways that git offers."""

import os
import subprocess

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.com" for who in ("AUTHOR", "COMMITTER")},
}

_COMMITTED = """
git init -q; echo 'x = 1' > a.py; echo '*.py filter=f diff=d' > .gitattributes
git add .; git commit -qm First
"""
_SUBMODULE = f"mkdir sub; (cd sub; {_COMMITTED}); git add sub; git commit -qm Second\n"
_SIGNED = r"""
signed=$(git cat-file commit HEAD | awk '{ print } /^committer/ {
  print "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----" }' |
  git hash-object -t commit -w --stdin)
git update-ref HEAD $signed
"""
_PARTIAL = """
git config core.repositoryformatversion 1; git config extensions.partialClone origin
git config remote.origin.url ../nowhere; git config remote.origin.uploadpack $PROGRAM
rm -f .git/objects/$(git rev-parse HEAD:a.py | sed 's,..,&/,')
"""

PROGRAMS = {
    "clean filter": "git config filter.f.clean $PROGRAM; git config filter.f.required true",
    "process filter": "git config filter.f.process $PROGRAM",
    "odd filter": "echo '* filter=a=b' > .gitattributes; git config filter.a=b.clean $PROGRAM",
    "monitor": "git config core.fsmonitor $PROGRAM",
    "text converter": "git config diff.d.textconv $PROGRAM",
    "diff driver": "git config diff.d.command $PROGRAM",
    "external diff": "git config diff.external $PROGRAM",
    "hook": "mkdir -p .git/hooks; cp $PROGRAM .git/hooks/post-index-change",
    "hook folder": "mkdir h; cp $PROGRAM h/post-index-change; git config core.hooksPath h",
    "include": "git config -f more filter.f.clean $PROGRAM; git config include.path ../more",
    "worktree settings": "git config extensions.worktreeConfig true; "
    "git config --worktree filter.f.clean $PROGRAM",
    "git file": "git config filter.f.clean $PROGRAM; mv .git store; echo 'gitdir: store' > .git",
    "submodule": f"{_SUBMODULE} git -C sub config filter.f.clean $PROGRAM; touch -t 200101010000 "
    "sub/a.py; git config -f .gitmodules submodule.s.path sub; git config submodule.s.ignore none",
    "signature": f"{_SIGNED} git config gpg.program $PROGRAM; git config log.showSignature true",
    "partial clone": _PARTIAL,
}
LOOKING = ("status --porcelain", "diff HEAD", "log -p")
"""Plain git starts each of the programs for one of these at least."""


def repository(folder, script=""):
    """Commits a file in `folder` and runs `script`. Gives the file that its $PROGRAM makes."""
    folder.mkdir(parents=True, exist_ok=True)
    program, marker = folder.parent / "program.sh", folder.parent / "marker"
    program.write_text(f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    subprocess.run(
        ["sh", "-ec", f"{_COMMITTED}\n{script}\necho 'x = 2' > a.py"],
        cwd=folder,
        env=ENVIRONMENT | {"PROGRAM": str(program)},
        capture_output=True,
        check=True,
    )
    return marker


def shell(folder, script):
    """Runs a script with the user's own git, and gives what it printed."""
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def commit_all(folder):
    shell(
        folder,
        "git init -q; git config user.name Tester; git config user.email tester@example.com; "
        "git add .; git commit -q --allow-empty -m First",
    )
