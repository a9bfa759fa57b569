"""A chat in its own worktree."""

from tests.support.model_server import reply, say
from tests.support.repositories import commit_all
from tests.support.watching import plan, write


def test_a_worktree_chat_is_started_listed_and_applied(nvim, model, project):
    nvim.run("ZEngine worktree This must reach no chat")
    nvim.hear("not in a git repository")
    commit_all(project)
    model.add(reply(plan("Write"), write("a.txt")), say("Done."))
    nvim.run("ZEngine worktree Write the file")
    nvim.card("a.txt")
    nvim.keys("y")
    nvim.finish()
    assert "no chat" not in model.requests[0].last
    assert not (project / "a.txt").exists()
    nvim.run("ZEngine chats")
    nvim.pick("Not applied")
    nvim.run("ZEngine apply")
    nvim.see("Applied 1 file")
    assert (project / "a.txt").read_text() == "new\n"
