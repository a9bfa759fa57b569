"""A chat in its own worktree: what it starts with, what it shares, Apply and Discard."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from tests.engine.test_receipts import GOOD
from tests.support.buffer_editor import BufferEditor
from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.repositories import PROGRAMS, commit_all, repository, shell
from tests.support.watching import bash, edit, lay_out, plan, read, until, write
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.trust import trust
from zengine_lsp.extensions.library import all_programs
from zengine_lsp.index.updating import contents
from zengine_lsp.protocol.base import UserError

LINES = "".join(f"line {number}\n" for number in range(12))
IN_GIT = "git worktree list --porcelain; git for-each-ref; ls .git/worktrees 2>/dev/null || true"
SETTINGS = ".z-engine/settings.toml"


class Chats:
    def __init__(self, stack, model, project):
        self.model, self._stack, self._project = model, stack, project

    async def open_window(self, folder=None, indexed=False, **options):
        opening = open_window(folder or self._project, self.model.environment(), indexed, **options)
        self.window = await self._stack.enter_async_context(opening)

    async def new(self, mode="bypass"):
        chat = self.window.watch(await self.window.engine.open(in_worktree=True))
        chat.root = chat.context.workspace.root
        if mode:
            await chat.send("chat/setMode", mode=mode)
        return chat

    async def work(self, chat, *calls):
        tools = dict.fromkeys(each.name for each in calls)
        self.model.add(reply(plan(*tools), *calls), say("Done."))
        return await chat.run("Change the files")

    async def after(self, command):
        chat = await self.new()
        await self.work(chat, bash(command))
        # Any suggestion or offer of trust is beside the point here.
        for _ in chat.of("cardOpened"):
            await chat.card()
        assert chat.calls == [("Bash", "ok")]
        return chat

    async def row(self, chat):
        return next(it for it in await self.window.engine.summaries() if it.chat_id == chat.id)


@pytest.fixture
async def chats(project):
    lay_out(project, {"a.txt": LINES, "src/b.py": "def total(): ...\n", ".gitignore": ".env\n"})
    commit_all(project)
    async with AsyncExitStack() as stack:
        made = Chats(stack, stack.enter_context(ScriptedModel()), project)
        await made.open_window()
        yield made


def trust_project(project):
    trust(project, find_folders(os.environ))


def text(folder, name="a.txt"):
    return (folder / name).read_text()


async def test_it_starts_from_the_checkout_as_it_is_and_leaves_that_alone(chats, project):
    shell(
        project,
        "echo stashed >> a.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo more >> "
        "a.txt; rm src/b.py; echo new > 'n é.txt'; chmod +x n*; ln -s a.txt link; echo K > .env",
    )
    state = "git status --porcelain; git diff; git diff --cached; git stash list; git rev-parse @"
    before, index = shell(project, state), (project / ".git/index").read_bytes()
    chat = await chats.new("acceptEdits")
    assert (project / ".git/index").read_bytes() == index
    assert shell(chat.root, state) == before
    assert (chat.root / "link").is_symlink()
    assert not (chat.root / ".env").exists()
    await chats.work(chat, read("a.txt"), edit("a.txt", "line 3", "three"))
    assert not chat.of("cardOpened")
    assert "three" in text(chat.root)
    assert shell(project, state) == before
    assert chats.window.engine.plan_environment(chat.face).root == chat.root
    assert chat.face.status.branch in chats.model.requests[0].text
    assert [each.path for each in (await chat.face.review(None)).files] == ["a.txt"]


async def test_three_chats_that_change_one_file_are_applied_with_nothing_lost(chats, project):
    (project / "a.txt").write_text(mine := LINES.replace("line 0", "mine"))
    before = shell(project, IN_GIT)
    three = [await chats.new() for _ in range(3)]
    for number, chat in enumerate(three):
        command = (
            f"sed -i 's/line {3 * number + 2}$/chat {number}/' a.txt; echo end {number} >> a.txt"
        )
        await chats.work(chat, bash(command))
    assert text(project) == mine
    assert (await chats.row(three[0])).detail.startswith(f"{three[0].face.status.branch} · Not app")
    await three[0].submit("/apply")
    for chat in three[1:]:
        await chat.submit("/apply")
        assert (await chat.answer("both"))["kind"] == "rewindConflict"
    wanted = (
        mine.replace("line 2", "chat 0").replace("line 5", "chat 1").replace("line 8", "chat 2")
    )
    assert text(project) == f"{wanted}end 0\nend 1\nend 2\n"
    assert shell(project, IN_GIT) == before
    assert [(await chats.row(chat)).worktree for chat in three] == ["applied"] * 3


async def test_every_kind_of_change_is_applied_undone_and_applied_again(chats, project):
    lay_out(project, {"doc/old.md": "old\n", "thing": "a file\n", "b.bin": b"\0\1"})
    shell(project, "git add .; git commit -qm Second")
    tree = "find . -name .git -prune -o -printf '%p %y %m %s %l\\n' | grep -v ' d ' | sort; ls -R"
    before, refs = shell(project, tree), shell(project, IN_GIT)
    chat = await chats.after(
        "git mv doc/old.md new.md; git commit -qm 'Move the page'; rmdir doc; chmod +x a.txt; "
        "rm thing; mkdir -p thing/in env; echo x > thing/in/x; ln -s a.txt link; "
        "printf '\\0\\2' > b.bin; head -c 11000000 /dev/zero > big; echo 1 > env/pyvenv.cfg"
    )
    wanted = shell(chat.root, f"mv env ../aside; {tree}; mv ../aside env")
    await chat.submit("/apply")
    assert (shell(project, tree), shell(project, IN_GIT)) == (wanted, refs)
    assert "1 commit" in chat.notices
    assert "Move the page" in chat.notices
    await chat.submit("/rewind undo")
    assert shell(project, tree) == before
    assert shell(chat.root, tree) == wanted
    assert shell(chat.root, "git log -1 --format=%s") == "Move the page\n"
    await chat.submit("/apply")
    assert (shell(project, tree), shell(project, IN_GIT)) == (wanted, refs)


async def test_apply_goes_through_the_buffer_and_keeps_unsaved_typing(chats, project):
    editor, workspace = BufferEditor(can_save=False), chats.window.engine.workspace
    workspace.editor, workspace.buffers = editor, editor.buffers
    chat = await chats.after("sed -i 's/line 9/nine/' a.txt")
    editor.open(chat.root / "a.txt")
    editor.type(chat.root / "a.txt", "half typed")
    with pytest.raises(UserError, match=r"unsaved changes in a\.txt"):
        await chat.submit("/apply")
    editor.buffers.closed(chat.root / "a.txt")
    editor.open(project / "a.txt")
    editor.type(project / "a.txt", f"typed\n{LINES}")
    await chat.submit("/apply")
    assert editor.text(project / "a.txt") == f"typed\n{LINES}".replace("line 9", "nine")
    assert "not saved yet" in chat.notices


@pytest.mark.parametrize(
    ("earlier", "theirs", "mine"),
    [
        ("", "echo theirs > a.txt", "echo mine > a.txt"),
        ("", "rm a.txt", "echo mine > a.txt"),
        ("", "printf '\\0' > a.txt", "echo mine > a.txt"),
        ("echo mine > a.txt", "git checkout a.txt", ""),
    ],
)
async def test_a_file_that_is_left_keeps_both_versions(chats, project, earlier, theirs, mine):
    shell(project, earlier)
    chat = await chats.after(f"{theirs}; echo c > c.txt")
    shell(project, mine)
    await chat.submit("/apply")
    await chat.answer("keep")
    assert (text(project), text(project, "c.txt")) == ("mine\n", "c\n")
    assert "still in the worktree: a.txt" in chat.notices
    version = shell(chat.root, "cat a.txt || true")
    await chat.submit("/apply")
    await chat.answer("restore")
    assert shell(project, "cat a.txt || true") == version
    await chat.submit("/apply undo")
    assert (text(project), text(project, "c.txt")) == ("mine\n", "c\n")


async def test_a_file_that_changes_while_its_card_is_open_is_asked_about_again(chats, project):
    chat = await chats.after("echo theirs > a.txt")
    (project / "a.txt").write_text("mine\n")
    await chat.submit("/apply")
    (project / "a.txt").write_text("newer\n")
    await chat.answer("restore")
    assert text(project) == "newer\n"
    assert "-newer" in (await chat.card())["preview"]["text"]


async def test_a_chat_goes_on_after_an_apply_which_can_still_be_undone(chats, project):
    chat = await chats.after("echo one >> a.txt")
    await chat.submit("/apply")
    (project / "mine.txt").write_text("mine\n")
    await chats.work(chat, bash("cp mine.txt copy.txt"))
    await chat.submit("/apply undo")
    assert text(project) == LINES
    await chat.submit("/apply")
    assert (text(project), text(project, "copy.txt")) == (f"{LINES}one\n", "mine\n")


async def test_discard_asks_and_can_be_taken_back_even_after_the_chat_is_gone(chats, project):
    before = shell(project, IN_GIT)
    chat = await chats.after("echo one >> a.txt; git commit -qam One; echo c > c.txt")
    await chats.work(chat, write(".env", "KEY=1\n"))
    with pytest.raises(UserError, match="Send /apply or /discard"):
        await chats.window.engine.delete(chat.id)
    await chat.submit("/discard")
    card = await chat.answer("dismiss")
    assert all(word in card["text"] for word in ("a.txt", "c.txt", ".env", "1 commit"))
    await chat.submit("/discard")
    await chat.answer("discard")
    assert (shell(project, IN_GIT), chat.root.exists()) == (before, False)
    await chat.send("card/resolve", cardId=chat.face.last_item.id, action="undoRewind")
    assert shell(chat.root, "git log -1 --format=%s; cat c.txt .env") == "One\nc\nKEY=1\n"
    await chat.submit("/discard anyway")
    await chats.window.engine.delete(chat.id)
    await (await chats.window.open()).submit("/recover 1")
    assert (text(project), text(project, "c.txt")) == (LINES, "c\n")
    assert text(project, "a.recovered.txt") == f"{LINES}one\n"


async def test_one_with_no_work_goes_without_a_question(chats, project):
    before = shell(project, IN_GIT)
    looked, unused, by_hand = await chats.after("ls"), await chats.new(None), await chats.new(None)
    (by_hand.root / "mine.txt").write_text("mine\n")
    await looked.submit("/discard")
    for chat in (unused, by_hand):
        await chats.window.engine.close(chat.id)
    assert (await chats.row(by_hand)).worktree == "open"
    await (await chats.window.open(by_hand.id)).submit("/apply")
    assert (shell(project, IN_GIT), text(project, "mine.txt")) == (before, "mine\n")


@pytest.mark.parametrize("removal", ["rm -rf {}", "git worktree remove --force {}", "rm {}/.git"])
async def test_a_worktree_that_was_removed_by_hand_is_made_again(chats, project, removal):
    chat = await chats.after("echo one >> a.txt; git commit -qam One")
    shell(project, removal.format(chat.root))
    assert (await chats.row(chat)).worktree == "missing"
    with pytest.raises(UserError, match="removed by hand"):
        await chat.submit("/apply")
    assert (await chats.work(chat, write("c.txt")))["outcome"] == "completed"
    assert text(chat.root) == LINES
    (bundle,) = chat.root.parent.glob("*/commits.bundle")
    assert str(bundle) in chat.notices
    commit = shell(project, f"git bundle unbundle {bundle}").split()[0]
    assert shell(project, f"git show {commit}:a.txt") == f"{LINES}one\n"


async def test_the_checkouts_local_rules_hold_in_the_worktree(chats, project):
    rules = f'deny = ["Read(/src/b.py)", "Read(/{project}/a.txt)"]\nallow = ["Edit(src/new/**)"]'
    lay_out(project, {".z-engine/settings.local.toml": f"[permissions]\n{rules}\n"})
    shell(project, "echo .z-engine >> .git/info/exclude")
    trust_project(project)
    chat = await chats.new("default")
    await chats.work(chat, read("src/b.py"), read("a.txt"), write("src/new/c.py"))
    assert chat.calls == [("Read", "denied"), ("Read", "denied"), ("Write", "ok")]
    assert not chat.of("cardOpened")


async def test_a_rule_that_is_saved_in_a_worktree_is_the_projects(chats, project):
    trust_project(project)
    chat = await chats.new("default")
    chats.model.add(reply(plan("Bash"), bash("git tag one")), say("Done."))
    await chat.submit("Tag it")
    await chat.answer("allowProject")
    await chat.finished()
    assert "git tag" in text(project, ".z-engine/settings.local.toml")
    assert not (chat.root / ".z-engine").exists()


@pytest.mark.parametrize("mode", ["acceptEdits", "auto", "bypass"])
async def test_changing_the_checkout_asks_in_every_mode(chats, project, mode):
    chat = await chats.new(mode)
    for attempt in (write(str(project / "c.txt")), bash(f"echo x > {project}/c.txt")):
        chats.model.add(reply(plan(attempt.name), attempt), say("Done."))
        await chat.submit(f"Write {project}/c.txt")
        assert "your checkout" in (await chat.answer("deny"))["text"]
        await chat.finished()
    assert not (project / "c.txt").exists()


async def test_in_auto_mode_it_commits_unasked_and_no_script_can_change_the_checkout(
    chats, project
):
    (project / "stray.sh").write_text(f"touch ran; touch {project}/stray\n")
    chat = await chats.new("auto")
    await chats.work(chat, bash("sh stray.sh"), bash("git add -A && git commit -qm Fix"))
    assert not [it for it in chat.of("cardOpened") if it["card"]["kind"] == "approval"]
    assert shell(chat.root, "git log -1 --format=%s; git status --porcelain") == "Fix\n"
    await chat.submit("/apply")
    assert shell(project, "git status --porcelain") == "?? ran\n?? stray.sh\n"


async def test_an_attached_file_of_the_checkout_is_the_chats_own_copy(chats, project):
    chat = await chats.after("echo changed here > a.txt")
    chats.model.add(say("Seen."))
    uri = (project / "a.txt").as_uri()
    await chat.run("Look", attachments=[{"type": "file", "uri": uri}], editor={"uri": uri})
    assert "The user is in a.txt." in chats.model.requests[-1].last
    assert "changed here" in chats.model.requests[-1].last


async def test_the_set_up_runs_once_and_only_as_approved(chats, project):
    settings = '[worktrees]\ncopy_files = [".env"]\nsetup = "sh set_up.sh"\n'
    lay_out(project, {SETTINGS: settings, ".env": "K=1\n", "set_up.sh": "cat .env >> ran\n"})
    chat = await chats.after("ls")
    assert not {".env", "ran"} & {each.name for each in chat.root.iterdir()}
    await chat.submit("/trust")
    for _ in range(2):
        await chats.work(chat, bash("ls"))
        assert text(chat.root, "ran") == "K=1\n"
    (project / "set_up.sh").write_text("touch ran; echo It broke; exit 3\n")
    other = await chats.after("ls")
    assert not (other.root / "ran").exists()
    await other.submit("/trust")
    assert (await chats.work(other, bash("ls")))["outcome"] == "completed"
    assert "exited with 3.\nIt broke" in other.notices


async def test_a_hook_whose_script_the_chat_changed_waits_for_approval(chats, project):
    hook = '[[hooks.UserPromptSubmit]]\ncommand = "sh hook.sh"\n'
    lay_out(project, {SETTINGS: hook, "hook.sh": "touch approved\n"})
    trust_project(project)
    chat = await chats.after("echo 'touch changed' > hook.sh")
    assert (chat.root / "approved").exists()
    chats.model.add(say("Hello."))
    await chat.submit("Hello")
    assert "hook.sh" in str(await chat.card())
    assert not (chat.root / "changed").exists()


async def test_so_does_a_hook_in_front_matter(chats, project):
    hooks = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: sh hook.sh}\n"
    command = {".claude/commands/greet.md": f"---\n{hooks}---\nHello"}
    lay_out(project, command | {"hook.sh": "touch approved\n"})
    trust(project, find_folders(os.environ), all_programs(project, os.environ))
    chat = await chats.new()
    chats.model.add(say("Hello."), say("Hello."), say("Hello."))
    await chat.run("/greet")
    assert (chat.root / "approved").exists()
    (chat.root / "hook.sh").write_text("touch changed\n")
    await chat.run("/greet")
    assert not (chat.root / "changed").exists()
    await chat.submit("/trust")
    await chat.run("/greet")
    assert (chat.root / "changed").exists()


async def test_the_index_reads_only_what_differs_from_the_checkouts(chats, project, monkeypatch):
    await chats.open_window(indexed=True)
    await chats.window.project.index._contents.save_if_due()
    chats.window.project.stop_indexing()
    (project / "c.py").write_text("def extra(): ...\n")
    names, build = [], contents.Build

    def watched(catalog, files, progress):
        names.extend(each.name for each in files)
        return build(catalog, files, progress)

    monkeypatch.setattr(contents, "Build", watched)
    chat = await chats.new()
    await chat.context.project.index.ready()
    assert names == ["c.py"]
    assert await chat.context.project.index.locate("total", 1) == [chat.root / "src/b.py"]


async def test_a_subfolder_and_a_submodule_are_worked_in_and_applied(chats, project):
    lay_out(project, {"src/lib/c.txt": "c\n"})
    commit_all(project / "src/lib")
    shell(project, "git add src/lib; git commit -qm Second")
    await chats.open_window(project / "src")
    chat = await chats.after("echo more >> lib/c.txt; echo d > lib/d.txt; echo top >> ../a.txt")
    await chat.submit("/apply")
    assert shell(project, "tail -qn1 a.txt src/lib/*.txt") == "top\nmore\nd\n"


@pytest.mark.parametrize("way", ["clean filter", "process filter", "monitor", "hook", "submodule"])
async def test_no_program_of_the_repository_runs(chats, project, way):
    checkout = project.parent / "other"
    hooks = "; for it in post-checkout reference-transaction; do cp $PROGRAM .git/hooks/$it; done"
    marker = repository(checkout, f"{PROGRAMS[way]}; mkdir -p .git/hooks{hooks}")
    await chats.open_window(checkout)
    chat = await chats.after("echo 'x = 3' > a.py")
    await chat.submit("/apply")
    assert (text(checkout, "a.py"), marker.exists()) == ("x = 3\n", False)


async def test_worktrees_inside_the_checkout_are_hidden_from_it(chats, project):
    Path(os.environ["ZENGINE_CONFIG_DIR"]).mkdir(parents=True, exist_ok=True)
    Path(os.environ["ZENGINE_CONFIG_DIR"], "settings.toml").write_text('worktrees.folder = "trees"')
    chat = await chats.new("acceptEdits")
    await chats.work(chat, write("c.txt"))
    assert chat.root.is_relative_to(project)
    assert (chat.calls, shell(project, "git status --porcelain")) == ([("Write", "ok")], "")


@pytest.mark.parametrize(("script", "words"), [("", "not in a git"), ("git init -q", "no commit")])
async def test_where_there_can_be_no_worktree_it_says_why(chats, tmp_path, script, words):
    shell(tmp_path, f"mkdir other; cd other; {script}")
    await chats.open_window(tmp_path.resolve() / "other")
    with pytest.raises(UserError, match=words):
        await chats.new()
    with pytest.raises(UserError, match="no worktree"):
        await (await chats.window.open()).submit("/apply")


async def test_a_chat_whose_worktree_is_gone_opens_and_changes_no_file(chats, project):
    chat = await chats.after("echo one >> a.txt")
    await chat.submit("/apply")
    await chats.window.engine.close(chat.id)
    await chats.open_window()
    again = await chats.window.open(chat.id)
    for command in ("/apply", "/rewind code"):
        with pytest.raises(UserError, match="was applied"):
            await again.submit(command)
    await again.submit("/changes")
    assert again.notices == "There are no changes to review. The chat's worktree is gone."
    assert (text(project), chat.root.exists()) == (f"{LINES}one\n", False)


async def test_its_end_hook_runs_once_while_the_worktree_is_there(chats, project, tmp_path):
    lay_out(project, {SETTINGS: f'[[hooks.SessionEnd]]\ncommand = "pwd >> {tmp_path}/ended"\n'})
    trust_project(project)
    chat = await chats.after("echo one >> a.txt")
    await chat.submit("/apply")
    await chats.window.engine.close(chat.id)
    assert text(tmp_path, "ended") == f"{chat.root}\n"
    assert "SessionEnd" not in chat.notices


@pytest.mark.parametrize(
    "script",
    [
        "git worktree add -q --detach '../the é copy'",
        "git clone -q --sparse -c core.autocrlf=true . '../the é copy'",
    ],
)
async def test_a_linked_or_sparse_checkout_is_merged_into(chats, project, script):
    shell(project, script)
    await chats.open_window(checkout := project.parent / "the é copy")
    before, old = shell(checkout, IN_GIT), (checkout / "a.txt").read_bytes()
    chat = await chats.after("sed -i 's/line 9/nine/' a.txt")
    assert shell(chat.root, "git status --porcelain") == " M a.txt\n"
    (checkout / "a.txt").write_bytes(mine := old.replace(b"line 2", b"two"))
    await chat.submit("/apply")
    assert (checkout / "a.txt").read_bytes() == mine.replace(b"line 9", b"nine")
    assert shell(checkout, IN_GIT) == before


async def test_a_fork_is_refused_with_the_reason(chats):
    with pytest.raises(UserError, match="same files"):
        await chats.window.engine.fork((await chats.new()).id)


async def test_a_verified_receipt_stands_after_its_worktree_is_applied(chats, project):
    lay_out(project, GOOD)
    chat = await chats.new()
    finished = await chats.work(chat, bash("echo >> cart.py"), bash("pytest -q"))
    assert finished["badge"] == "verified"
    await chat.submit("/apply")
    await until(lambda: not chat.root.exists())
    await chat.context.checks.follower.review_receipts()
    items = chat.snapshot()["items"]
    assert [item["badge"] for item in items if item["kind"] == "receipt"] == ["verified"]
