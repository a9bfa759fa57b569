"""Allow this plan and Auto mode, as Neovim draws them."""

from tests.support.model_server import reply, say
from tests.support.watching import bash, plan, write


def test_one_key_allows_the_plan_and_auto_is_in_the_mode_picker(nvim, model, project):
    model.add(reply(plan("Write", "Bash"), write("a.txt"), bash("cp a.txt b.txt")), say("Done."))
    nvim.run("ZEngine ask Write a.txt and copy it")
    nvim.card("Allow this plan")
    nvim.keys("a")
    nvim.finish()
    assert (project / "b.txt").read_text() == "new\n"

    nvim.run("ZEngine mode")
    nvim.pick("run commands in a sandbox")
    nvim.until_lua("(require('zengine').status() or {}).mode == 'auto'")
