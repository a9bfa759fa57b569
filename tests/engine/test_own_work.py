"""Rewinds and reverts take only what is the agent's, and never the last copy of anything."""

import os
import subprocess

import pytest

from tests.engine.test_changes_review import decide, review
from tests.engine.test_rewind import LINES, choose, editing, names, open_card, running, turn
from tests.support.model_server import reply, say
from tests.support.watching import bash, incidents, lay_out, plan, until, write
from zengine_lsp.protocol.base import UserError
from zengine_lsp.system.paths import path_from_uri

SMALL = "[checkpoints]\nmax_file_mb = 0.001"
GENERATOR = {"gen.sh": "echo x > made; sed -i s/two/TWO/ a.txt", "a.txt": LINES}


def holding(name=""):
    return f"f=../began{name}; touch $f; until [ -e ../go{name} ]; do sleep 0.02; done"


async def begun(chat, project, name=""):
    await chat.submit("Change it")
    await until((project.parent / f"began{name}").exists)


async def ended(chat, project, name=""):
    (project.parent / f"go{name}").touch()
    return await chat.finished()


def on_receipt(finished):
    return [file["path"] for file in finished["item"]["files"]]


async def test_the_rewinds_own_card_lists_a_generators_files_and_one_click_takes_all(
    start, project
):
    chat = await start(*editing("line 2\n", "two\n"), *running("sh gen.sh"), files=GENERATOR)
    await turn(chat)
    assert on_receipt(await chat.run("Generate")) == ["a.txt", "made"]
    assert {file.note for file in (await review(chat)).files} == {"Probably changed by a command"}
    await chat.submit("/rewind 2")
    assert open_card(chat)["preview"]["text"] == "restore a.txt\ndelete  made"
    await choose(chat, "codeSparing")
    assert "made" in names(project)
    await chat.submit("/rewind 2")
    await choose(chat, "both")
    assert (names(project), (project / "a.txt").read_text()) == (["a.txt", "gen.sh"], LINES)
    assert chat.snapshot()["cards"] == []


@pytest.mark.parametrize("commands", [["/rewind both all"], ["/rewind both", "/rewind all"]])
async def test_unattended_a_probable_change_needs_a_further_word(start, project, commands):
    chat = await start(*running("sh gen.sh; touch named"), files=GENERATOR, attended=False)
    await turn(chat)
    for command in commands:
        assert "made" in names(project)
        await chat.submit(command)
        assert "named" not in names(project)
    assert "made" not in names(project)
    assert ("changed it: made. To take that back too" in chat.notices) == (len(commands) == 2)


async def test_an_edited_message_runs_at_once_and_a_card_asks_about_the_rest(start, project):
    chat = await start(*running("sh gen.sh"), say("Hi."), files=GENERATOR)
    await chat.send("chat/editMessage", turnId=await turn(chat), text="Say hi")
    await chat.finished()
    assert "Their changes remain in made" in chat.model.requests[-1].text
    await choose(chat, "restore")
    assert "made" not in names(project)


async def test_an_edit_goes_back_and_another_programs_line_in_that_file_stays(start, project):
    chat = await start(*editing("line 2\n", "two\n"), *running(holding()), files={"a.txt": LINES})
    first, path = await turn(chat), project / "a.txt"
    await begun(chat, project)
    path.write_text(path.read_text() + "mine\n")
    await ended(chat, project)
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert path.read_text() == LINES + "mine\n"
    await choose(chat, "keep")
    await decide(chat, "revert", await review(chat))
    assert path.read_text() == LINES + "mine\n"


async def test_what_an_editor_of_any_window_saves_or_renames_is_not_the_commands(start, project):
    chat = await start(*running(holding()), files={"a": "a", "d/b": "b", "c": "c"})
    other = (await start()).window.engine
    await begun(chat, project)
    (project / "d").rename(project / "e")
    chat.window.engine.files_moved([project / "d", project / "e"])
    (project / "a").write_text("mine")
    await other._project.checkpoints.saved_in_editor(project / "a")()
    (project / "c").unlink()
    await other._project.checkpoints.moved_in_editor([project / "c"])()
    assert on_receipt(await ended(chat, project)) == []


async def test_chats_that_run_scripts_at_once_each_get_their_own_file(start, project):
    chats = []
    for name in "123":
        script = running(f"sh make.sh f{name}; {holding(name)}")
        chats.append(await start(*script, files={"make.sh": 'echo x > "$1"'}))
        await begun(chats[-1], project, name)
    ends = [await ended(chat, project, name) for chat, name in zip(chats, "123", strict=True)]
    assert list(map(on_receipt, ends)) == [["f1"], ["f2"], ["f3"]]


@pytest.mark.parametrize(
    "command",
    ["rm -rf svc", "git clean -qffdx", "mv svc x && rm -r x", "tar cf s.tar --remove-files svc"],
)
async def test_a_removed_folder_comes_back_with_ignored_files_and_its_repository(
    start, project, command
):
    files = {"svc/.gitignore": ".env\n", "svc/.env": "K=1\n", "svc/node_modules/p/i.js": "1"}
    chat = await start(*running(command), files=files)
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -qm first --allow-empty"
    subprocess.run(
        f"git init -q; cd svc; git init -q; {commit}", shell=True, cwd=project, check=True
    )
    before = names(project)
    finished = await chat.run("Clean up")
    assert not (project / "svc").exists()
    assert not any(".git/" in path for path in on_receipt(finished))
    await chat.send("chat/rewind", turnId=finished["turnId"], scope="code")
    assert names(project) == before
    assert subprocess.check_output(["git", "log", "--format=%s"], cwd=project / "svc") == b"first\n"


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("rm -r data", "data/big cannot be undone"),
        ("rm -r many", "many cannot be undone: it holds too much"),
        ('d=many; rm -r "$d"', "it cannot be undone"),
    ],
)
@pytest.mark.parametrize("mode", ["default", "bypass"])
async def test_a_loss_is_told_on_the_approval_or_else_on_the_receipt(start, command, told, mode):
    files = {".gitignore": "data/\nmany/\n", "data/big": "x" * 2000}
    files |= {f"many/{number}": "" for number in range(9)}
    settings = f"{SMALL}\nmax_files = 5"
    chat = await start(*running(command), files=files, settings=settings, mode=mode)
    await chat.submit("Clean up")
    text = incidents(await chat.finished()) if mode == "bypass" else (await chat.card())["text"]
    assert told in text


async def test_an_archive_of_a_file_with_no_copy_outlasts_a_rewind_of_everything(start, project):
    chat = await start(*running("gzip big.csv"), files={"big.csv": "x" * 2000}, settings=SMALL)
    await turn(chat)
    await chat.submit("/rewind code all")
    assert names(project) == ["big.csv.gz"]
    assert chat.snapshot()["cards"][-1]["title"] == "big.csv.gz may be the only copy of big.csv"


async def test_the_pieces_of_a_file_with_no_copy_are_not_deleted_unasked(start, project):
    command = "head -c 1000 big > one; tail -c 1000 big > two; rm big"
    chat = await start(*running(command), files={"big": "x" * 2000}, settings=SMALL)
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert names(project) == ["one", "two"]


@pytest.mark.parametrize("command", ["rm -rf link/", "rm -rf .git"])
async def test_what_no_scan_looks_into_comes_back_if_it_was_named(start, project, command):
    files = {".gitignore": "data/\n", "data/a": "a", ".git/HEAD": "h", ".git/refs/x": "x"}
    chat = await start(*running(command), files=files)
    (project / "link").symlink_to("data")
    before = names(project)
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert names(project) == before
    assert "Restored 1 file." in chat.notices


async def test_a_large_file_that_was_moved_goes_back(start, project):
    chat = await start(*running("mv big other"), files={"big": "x" * 2000}, settings=SMALL)
    finished = await chat.run("Move it")
    assert "cannot be undone" not in incidents(finished)
    await chat.send("chat/rewind", turnId=finished["turnId"], scope="code")
    assert (names(project), (project / "big").read_text()) == (["big"], "x" * 2000)
    await chat.submit("/rewind undo")
    assert names(project) == ["other"]


async def test_a_file_too_large_for_memory_is_kept_until_it_lapses(start, project):
    chat = await start(*running("head -c 17000000 /dev/zero > big; echo end >> big"))
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert names(project) == []
    await chat.submit("/rewind undo")
    assert (project / "big").read_bytes() == bytes(17_000_000) + b"end\n"
    assert [file.path for file in (await review(chat)).files] == ["big"]
    storage = chat.window.project.checkpoints.storage
    [copy] = (storage.folder / "large").iterdir()
    storage.prune(0)
    assert not copy.exists()


@pytest.mark.parametrize("command", ["gzip a", "gzip d/b", "gzip -r d", "cp -r s d/new"])
async def test_what_a_command_makes_of_a_named_file_goes_back_unasked(start, project, command):
    files = {".gitignore": "d/\n", "a": "a", "d/b": "b", "s/c": "c"}
    chat = await start(*running(command), files=files)
    before, first = names(project), await turn(chat)
    assert names(project) != before
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert names(project) == before


async def test_a_removed_worktree_comes_back_with_its_uncommitted_files(start, project):
    chat = await start(*running("git worktree remove --force w"), files={".gitignore": "w/\n"})
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -qm first --allow-empty"
    line = f"git init -q; {commit}; git worktree add -q w; echo mine > w/notes"
    subprocess.run(line, shell=True, cwd=project, check=True)
    first = await turn(chat)
    assert not (project / "w").exists()
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert (project / "w/notes").read_text() == "mine\n"


async def test_a_large_file_is_kept_and_recovered_after_its_chat_is_deleted(start, project):
    chat = await start(*running("seq 2000 > big"), settings=SMALL)
    first, made = await turn(chat), (project / "big").read_text()
    await chat.send("chat/rewind", turnId=first, scope="both")
    assert names(project) == []
    await chat.window.engine.delete(chat.id)
    other = await chat.window.open()
    await other.submit("/recover")
    assert "**1**: Rewind" in other.snapshot()["items"][-1]["text"]
    with pytest.raises(UserError, match="/recover lists"):
        await other.submit("/recover 2")
    (project / "big").write_text("newer")
    await other.submit("/recover 1 big")
    assert [(project / name).read_text() for name in names(project)] == ["newer", made]


@pytest.mark.parametrize("target", ["review", "file"])
async def test_the_users_lines_in_a_new_file_are_not_drawn_as_the_agents_nor_taken_unasked(
    start, project, target
):
    chat = await start(reply(plan("Write"), write("n", "one\ntwo\n")), say("Ok."))
    await turn(chat)
    (project / "n").write_text("one\nmine\ntwo\n")
    shown = await review(chat)
    assert (shown.files[0].before, shown.files[0].added) == ("mine\n", 2)
    await decide(chat, "revert", shown if target == "review" else shown.files[0])
    assert (project / "n").read_text() == "one\nmine\ntwo\n"
    await choose(chat, "keep")
    await decide(chat, "revert", *(await review(chat)).files[0].hunks)
    assert (project / "n").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("command", "mine"), [("mv a b", ""), ("mv a b; sed -i s/e.2/x/ b", ""), ("mv a b", "mine\n")]
)
async def test_a_rename_is_one_change(start, project, command, mine):
    chat = await start(*running(command), files={"a": LINES})
    finished = await chat.run("Rename it")
    assert on_receipt(finished) == (["a", "b"] if "sed" in command else ["b"])
    with (project / "b").open("a") as file:
        file.write(mine)
    [file] = (await review(chat)).files
    assert (file.path, file.note.partition(".")[0]) == ("b", "Renamed from a")
    assert file.added == command.count("sed")
    await decide(chat, "revert", file)
    if mine:
        assert names(project) == ["b"]
        await choose(chat, "restore")
    assert (names(project), (project / "a").read_text()) == (["a"], LINES)


async def test_a_folder_that_is_moved_to_where_a_file_was_is_the_commands_own(start, project):
    chat = await start(*running("rm out; mv build out"), files={"out": "old", "build/a": "a"})
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert ((project / "out").read_text(), chat.snapshot()["cards"]) == ("old", [])


async def test_a_scan_copies_neither_keys_in_the_home_folder_nor_what_git_ignores_globally(
    start, project, monkeypatch
):
    monkeypatch.setenv("HOME", str(project))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    private = {".ssh/id_ed25519": "k", ".aws/credentials": "k", ".netrc": "k", "x.private": "k"}
    chat = await start(files={**private, ".config/git/ignore": "*.private\n", "notes": "n"})
    snapshot = await chat.window.project.checkpoints.snapshot(chat.context.settings.checkpoints)
    copied = {os.path.relpath(path, project) for path in snapshot.versions}
    assert "notes" in copied
    assert copied.isdisjoint(private)


async def test_hooks_commands_and_edits_follow_a_new_first_folder(start, project, tmp_path):
    hook = '[[hooks.PreToolUse]]\nmatcher = "Write"\ncommand = "touch hooked"'
    calls = reply(plan("Bash", "Write"), bash("touch ran"), write("written"))
    chat = await start(calls, say("Ok."), settings=hook)
    lay_out(tmp_path, {"second/there": ""})
    chat.window.engine.set_roots([tmp_path / "second"])
    await turn(chat)
    assert names(tmp_path / "second") == ["hooked", "ran", "there", "written"]
    assert names(project) == []


async def test_a_project_that_is_renamed_is_not_made_again_by_an_edit_or_a_rewind(start, project):
    calls = reply(plan("Bash", "Write"), bash(f"rm a; {holding()}"), write("n"))
    chat = await start(calls, say("Ok."), files={"a": "a", "b": "b"})
    await begun(chat, project)
    project.rename(project.with_name("moved"))
    finished = await ended(chat, project)
    await chat.submit("/rewind code all")
    assert (project.exists(), on_receipt(finished)) == (False, [])
    assert "was renamed or removed" in chat.model.requests[-1].last


async def test_a_fork_keeps_its_saved_output_when_its_parent_is_deleted(start):
    chat = await start(*running("seq 100000"))
    await turn(chat)
    fork = chat.window.watch(await chat.window.engine.fork(chat.id))
    await chat.window.engine.delete(chat.id)
    [link] = [item["link"] for item in fork.snapshot()["items"] if item.get("link")]
    assert path_from_uri(link["uri"]).read_text().endswith("100000\n")


async def test_a_script_that_a_kill_cut_short_can_be_rewound(start, project):
    files = {"s.sh": "rm u.txt; echo x > made", "u.txt": "untracked\n"}
    chat = await start(*running("touch first"), *running("sh s.sh"), files=files)
    await turn(chat)
    second, journal = await turn(chat), chat.context.folder.journal
    await chat.window.engine.close(chat.id)
    text = journal.read_text()
    journal.write_text(text[: text.index('{"type":"filesChanged"', text.rindex('"watchBegan"'))])
    again = await chat.window.open(chat.id)
    await again.submit("/rewind 1")
    await again.send("card/resolve", cardId=again.snapshot()["cards"][-1]["id"], action="code")
    assert names(project) == ["first", "s.sh", "u.txt"]
    assert not again.context.state.file_history.gaps([second])
