"""The findings of a review, in the forms in which models write them."""

import pytest

from zengine_lsp.extensions.findings import ReviewFinding, read_findings


@pytest.mark.parametrize(
    "answer",
    [
        "- `src/a.py:3` (high) It leaks. Close it.",
        "Found one.\n\n1. **src/a.py:3** - **High**: It leaks.\n   Close it.\n\nThat is all.",
        "* [critical] `src/a.py:3:14`: It leaks.\n\n  Close it.\n  ```\n  - b.py:1\n  ```",
        "### **High** src/a.py#L3 It leaks. Close it.",
    ],
)
def test_the_form_of_a_finding_makes_no_difference(answer):
    assert read_findings(answer) == [ReviewFinding("src/a.py", 3, "error", "It leaks. Close it.")]


def test_a_place_inside_a_sentence_stays_in_it():
    (finding,) = read_findings("- The loop in `my file.py:3-5` never ends.")
    assert finding == ReviewFinding(
        "my file.py", 3, "warning", "The loop in `my file.py:3-5` never ends."
    )


def test_prose_and_items_without_a_place_are_no_findings():
    assert read_findings("I read a.py:3, and it is fine.\n- No tests are missing.") == []
