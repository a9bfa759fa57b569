"""The receipt's buttons: running the checks, proving the change, and showing edits to tests."""

from tests.editors.scenes import a_fix_and_a_rewritten_test
from tests.support.checking import trust_project
from tests.support.watching import lay_out


def test_a_change_is_checked_and_proven_from_its_receipt(nvim, model, project):
    files, script = a_fix_and_a_rewritten_test("cart")
    lay_out(project, files)
    trust_project(project)
    model.add(*script)
    nvim.run("ZEngine ask Change the total")
    nvim.card("Run this command?")
    nvim.keys("y")
    nvim.finish()
    for button, shown in [
        ("[Show test changes]", "assertEqual(TOTAL, 3)"),
        ("[Run the checks]", "unittest: 1 passed"),
        ("[Prove]", "Proven by Cart > test_total"),
    ]:
        nvim.go_to("transcript", button)
        nvim.keys("<CR>")
        nvim.see(shown)
