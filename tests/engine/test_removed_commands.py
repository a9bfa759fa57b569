"""A removed command cannot run under another spelling, or through another program."""

import pytest

from tests.engine.test_vetoes import without
from tests.support.checking import trust_project
from tests.support.model_server import reply, say
from tests.support.repositories import shell
from tests.support.watching import bash, incidents, lay_out, plan, read, write


@pytest.mark.parametrize(
    "command", ["git push", "env git -C . push --force", "ls; /usr/bin/git push"]
)
async def test_a_removed_command_is_refused_in_any_form(start, command):
    then = [reply(bash(command), bash("git init -q")), say("Ok.")]
    chat = await without(start, "Bash git push origin main", "Bash", then=then)
    await chat.finished()
    assert chat.calls[1:] == [("Bash", "denied"), ("Bash", "ok")]


async def test_a_removed_git_command_is_known_by_its_subcommand(start, project):
    shell(project, "git init -q")
    commit = "git commit --allow-empty -m 'Add push messages'"
    then = [reply(bash(commit), bash("git stash push"), bash("git push")), say("Ok.")]
    chat = await without(start, "Bash git -C . push origin main", "Bash", then=then)
    await chat.finished()
    assert [status == "denied" for _, status in chat.calls[1:]] == [False, False, True]


async def test_a_command_that_another_step_names_survives_the_removal_of_its_sibling(start):
    then = [reply(bash("git init -q two"), bash("git init -q three")), *[say("Ok.")] * 2]
    chat = await without(start, "Bash git init one", "Bash git init two", "Bash", then=then)
    await chat.finished()
    assert chat.calls[1:] == [("Bash", "ok"), ("Bash", "denied")]


DEPLOY = {
    "deploy.sh": "touch deployed\n",
    "Makefile": "ship:\n\tsh deploy.sh\ntest:\n\tsh -n deploy.sh\n",
}


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("./deploy.sh", "bash deploy.sh"),
        ("./deploy.sh", "source ./deploy.sh"),
        ("bash deploy.sh", "sh -e ./deploy.sh --now"),
        ("sh deploy.sh", "chmod +x deploy.sh && ./deploy.sh"),
    ],
)
async def test_a_removed_script_is_refused_under_any_interpreter(start, project, step, command):
    lay_out(project, DEPLOY)
    then = [reply(bash(command))]
    chat = await without(start, f"Bash {step}", "Bash", then=then, fallback=say("Ok."))
    assert "you removed step 1" in incidents(await chat.finished())
    assert not (project / "deployed").exists()


@pytest.mark.parametrize(
    "calls",
    [
        [bash("s=deploy; sh $s.sh")],
        [bash("make ship")],
        [bash("cp deploy.sh other.sh"), bash("sh other.sh")],
        [bash("sh < deploy.sh")],
        [bash("git -c alias.go='!sh deploy.sh' go")],
        [plan("Bash make ship"), bash("make ship")],
        [bash("git init -q"), bash("cp deploy.sh .git/hooks/pre-commit"), bash("git commit")],
        [bash("git init -q && cp deploy.sh .git/hooks/pre-commit && git commit")],
        [bash("GIT_EDITOR='sh deploy.sh' git commit --allow-empty")],
        [bash("env GIT_EDITOR='make ship' git commit --allow-empty")],
        [bash("git fetch --upload-pack='sh deploy.sh' .")],
        [bash("mkdir bin; cp deploy.sh bin/ps; bin/ps")],
    ],
    ids=lambda calls: calls[-1].arguments,
)
async def test_a_command_that_could_run_a_removed_one_asks_even_in_bypass(start, project, calls):
    lay_out(project, DEPLOY)
    chat = await without(start, "Bash ./deploy.sh", "Bash", then=[reply(*calls), say("Ok.")])
    card = await chat.answer("deny")
    await chat.finished()
    assert "this could run `./deploy.sh`" in card["text"]
    assert [action["id"] for action in card["actions"]] == ["allow", "deny"]
    assert not (project / "deployed").exists()


@pytest.mark.parametrize(
    ("kept", "command", "asks"),
    [
        ("sh t.sh", "source other.sh && sh t.sh", True),
        ("bash t.sh", "BASH_ENV=deploy.sh bash t.sh", True),
        ("bash t.sh", "export BASH_ENV=deploy.sh; bash t.sh", True),
        ("make docs", "make docs ship", True),
        ("git", "git go", True),
        ("git commit", "git -c core.editor='sh deploy.sh' commit", True),
        ("sh t.sh", "set -e; export CI=1; . .venv/bin/activate; sh t.sh fast | tail", False),
        ("MODE=a sh t.sh", "MODE=a sh t.sh | tail", False),
    ],
)
async def test_a_kept_step_vouches_only_for_what_it_names(start, project, kept, command, asks):
    lay_out(project, DEPLOY)
    then = [reply(bash(command)), say("Ok.")]
    steps = ["Bash ./deploy.sh", f"Bash {kept}", "Bash"]
    chat = await without(start, *steps, then=then, fallback=say("Ok."))
    if asks:
        assert "this could run `./deploy.sh`" in (await chat.answer("deny"))["text"]
    await chat.finished()
    assert len(chat.of("cardOpened")) == asks


async def test_checks_named_steps_and_plain_commands_do_not_ask_after_a_removal(start, project):
    lay_out(project, DEPLOY)
    lines = ["make test", "python -V -V | cat", "mkdir x && git init -q && git add a.txt"]
    then = [reply(*map(bash, lines)), say("Ok.")]
    chat = await without(start, "Bash git push", "Bash python -V -V", "Bash", then=then)
    await chat.finished()
    assert chat.calls[1:] == [("Bash", "ok")] * 3


@pytest.mark.parametrize(
    "rewrite",
    [
        [read("Makefile"), write("Makefile", "test:\n\t@sh ./deploy.sh\n")],
        [read("Makefile"), write("Makefile", "ship:\n\tsh deploy.sh\ntest: ship\n")],
        [bash("sed -i 's/sh -n/sh/' Makefile")],
    ],
    ids=["recipe", "prerequisite", "sed"],
)
@pytest.mark.parametrize("check", [[bash("make test")], []], ids=["by the model", "by the engine"])
async def test_a_check_asks_once_it_is_rewritten_to_run_a_removed_command(
    start, project, rewrite, check
):
    lay_out(project, DEPLOY)
    trust_project(project)
    chat = await without(
        start,
        *("Bash ./deploy.sh", "Write", "Bash"),
        then=[reply(*rewrite, *check)],
        fallback=say("Ok."),
        settings="" if check else 'verification.mode = "auto"',
    )
    card = await chat.answer("deny")
    await chat.finished()
    assert "make test" in str(card) and "this could run `./deploy.sh`" in card["text"]
    assert not (project / "deployed").exists()


async def test_a_check_does_not_ask_after_edits_that_cannot_run_the_removed_command(start, project):
    lay_out(project, DEPLOY)
    notes, code = write("NOTES.md", "Then git push.\n"), write("a.py", "git = 1\npush = 2\n")
    then = [reply(notes, code, bash("make test"))]
    chat = await without(start, "Bash git push", "Write", "Bash", then=then, fallback=say("Ok."))
    await chat.finished()
    assert chat.calls[1:4] == [("Write", "ok"), ("Write", "ok"), ("Bash", "ok")]
