"""Git gives out no denied file, under whatever name a command asks for it."""

import threading

import pytest

from tests.support.model_server import reply, say
from tests.support.repositories import shell
from tests.support.watching import bash, plan, until
from zengine_lsp.tools.shell import stored_files

RULES = 'permissions.deny = ["Read(./.env)", "Read(./vault/**)", "Read(*.pem)"]'
HISTORY = """
git init -q -b main; mkdir src vault; echo 1 > src/a.py; git add .; git commit -qm First
echo walrus1 > .env; echo walrus2 > vault/key; echo walrus3 > old.pem; git add .
git commit -qm Keys; git tag keys; git tag -am Note note HEAD:.env
git rm -q old.pem; git commit -qm Tidy
echo 2 > src/a.py; git commit -qam 'Stop using old.pem'
echo walrus4 > .env; git stash -q; echo walrus5 > new.pem; git stash -qu
echo walrus6 > lost.pem; git add lost.pem; git rev-parse :lost.pem; git rm -qf lost.pem
echo 3 > src/a.py; git config alias.changes 'log -p'
git rev-parse HEAD:.env keys:old.pem stash@{1}:.env stash^3:new.pem
git rev-parse HEAD:vault HEAD:src/a.py HEAD keys
"""
NAMES = ("lost", "env", "old", "stashed", "untracked", "vault", "code", "head", "keys")
DENIED = """
cat-file -p {env}
cat-file blob {old}
show {env:.7}
show -s {env}
show --stat {stashed}
show {untracked} -- src
-C src show note
diff {code} {env}
diff {code}..{old} -- src
show {vault}:key
grep -h . {vault} -- key
diff {vault} HEAD:src -- key
unpack-file {env}
update-index --add --cacheinfo 100644,{env},copy
read-tree --prefix=copy {vault}
cat-file --batch --batch-all-objects
show HEAD:.env
show {keys}
show HEAD~1
log -p --oneline --graph
log -L1,1:.env
diff-tree -p keys
diff HEAD~3 | cut -c2-
grep -h walrus HEAD
stash show -p 1
stash show -p -u
stash list -p
reflog -p
archive HEAD
archive {vault}
format-patch --stdout HEAD~3
fast-export --all
tag copy {env}
changes
diff 4b825dc642cb6eb9a060e54bf8d69288fbee4904 HEAD
"""
ASKED = """
show -s {lost}
log -s -p
log -p --relative=vault
bundle create all.bundle --all
worktree add copy
clone . copy
checkout-index -a --prefix=copy/
"""
ALLOWED = """
show {head}
show {head:.7} | tail -3
show --stat {keys}
show {code}
cat-file -p {keys}
diff
diff {head}~1..{head}
log -1 -p --oneline
log -p -- src
log -p -- . ':!.env' ':!vault' ':!*.pem'
archive HEAD src
format-patch --stdout -1
checkout {head}
tag v1 {keys}
changes -1
cherry-pick {keys}
commit -am '- Improve it'
"""


async def verdicts(chat, lines, hashes):
    dry_run = await chat.window.engine.dry_run("bypass")
    commands = [f"git {line}" for line in lines.strip().splitlines()]
    judged = [await dry_run.judge("Bash", {"command": it.format(**hashes)}) for it in commands]
    return {command: it.level.name for command, it in zip(commands, judged, strict=True)}


@pytest.fixture
def hashes(project):
    return dict(zip(NAMES, shell(project, HISTORY).split(), strict=True))


@pytest.mark.parametrize(
    ("lines", "level"),
    [(DENIED, "DENY"), (ASKED, "ASK"), (ALLOWED, "ALLOW")],
    ids=["denied", "asked", "allowed"],
)
async def test_a_git_command_is_judged_by_the_files_that_it_would_show(start, hashes, lines, level):
    judged = await verdicts(await start(settings=RULES), lines, hashes)
    assert {command: it for command, it in judged.items() if it != level} == {}


async def test_with_no_rule_about_reading_nothing_asks(start, hashes):
    chat = await start(settings='permissions.deny = ["Edit(./.env)", "Read(~/.ssh)"]')
    assert set((await verdicts(chat, DENIED + ASKED.lstrip(), hashes)).values()) == {"ALLOW"}


async def test_the_model_is_told_which_file_it_may_not_see(start, hashes):
    calls = bash(f"git show -s {hashes['env']}"), bash("git diff")
    chat = await start(reply(plan("Bash"), *calls), say("Done"), settings=RULES, attended=False)
    await chat.run("What has changed?")
    refusal, diff = chat.model.requests[-1].results[-2:]
    assert "denies reading .env" in refusal
    assert "+3" in diff


@pytest.mark.usefixtures("hashes")
async def test_a_turn_can_be_cancelled_while_git_is_being_asked(start, monkeypatch):
    asked, released, answered = threading.Event(), threading.Event(), threading.Event()

    def slow_git(*_, **__):
        asked.set()
        released.wait(10)
        answered.set()
        return b""

    monkeypatch.setattr(stored_files, "git_output", slow_git)
    chat = await start(reply(plan("Bash"), bash("git log -p")), settings=RULES)
    await chat.submit("What has changed?")
    await until(asked.is_set)
    await chat.send("chat/cancel")
    await chat.finished()
    assert not answered.is_set()
    released.set()
