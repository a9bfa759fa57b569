"""The receipt's buttons: running the checks, proving the change, and showing edits to tests."""

import pytest
from playwright.sync_api import expect

from tests.editors.scenes import a_fix_and_a_rewritten_test
from tests.support.watching import lay_out

pytestmark = pytest.mark.xdist_group("vscode")


def test_a_change_is_checked_and_proven_from_its_receipt(window, model, workspace):
    files, script = a_fix_and_a_rewritten_test("proven")
    lay_out(workspace, files)
    model.add(*script)
    window.send("Change the total")
    window.button("Allow once").click()
    expect(window.receipts).to_contain_text("Rewrote 1 test")
    window.button("Show test changes").click()
    expect(window.transcript).to_contain_text("assertEqual(TOTAL, 3)")
    # The project is not trusted, so the trial asks.
    window.button("Prove").click()
    window.button("Allow once").click()
    window.expect_ending("completed", turns=2)
    expect(window.receipts.last).to_contain_text("Proven by Cart > test_total")
    for name in files:
        (workspace / name).unlink()
