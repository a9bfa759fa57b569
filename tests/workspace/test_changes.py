import subprocess
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as some

from zengine_lsp.text.lines import split_lines
from zengine_lsp.workspace.changes import FileChange

PATH = Path("/project/a.txt")

lines = some.sampled_from(["a\n", "b\n", "b\r\n", "c\n", "\n", "\fd\u2028\n", "é\r\n"])
texts = some.builds(
    lambda body, repeats, last: "".join(body) * repeats + last,
    some.lists(lines, max_size=15),
    some.sampled_from([1, 1, 20]),
    some.sampled_from(["", "a", "z"]),
)


@settings(max_examples=300, deadline=None, database=None)
@given(texts, texts, some.frozensets(some.integers(0, 8)))
def test_a_choice_of_hunks_changes_those_lines_and_no_other_byte(before, after, accepted):
    change = FileChange(PATH, before, after)
    assert change.only(frozenset(range(change.hunk_count))).after == after

    old, new = split_lines(before), split_lines(after)
    result = split_lines(change.only(accepted).after)
    old_position = position = 0
    for hunk, whole in zip(change.hunks(accepted), change.hunks(), strict=True):
        assert result[position : hunk.after_start] == old[old_position : hunk.before_start]
        old_position = hunk.before_start + hunk.before_count
        position = hunk.after_start + hunk.after_count
        assert hunk.accepted == (hunk.index in accepted)
        if hunk.accepted:
            expected = new[whole.after_start : whole.after_start + whole.after_count]
        else:
            expected = old[hunk.before_start : old_position]
        assert result[hunk.after_start : position] == expected
    assert result[position:] == old[old_position:]


def test_a_line_added_after_an_unterminated_one_is_not_glued_to_it():
    change = FileChange(PATH, "north\nmid\nsouth", "NORTH\nmid\nsouth\neast")
    assert change.only(frozenset({1})).after == "north\nmid\nsouth\neast"
    assert change.only(frozenset({0})).after == "NORTH\nmid\nsouth"


def test_git_can_apply_the_preview(project):
    before = "".join(f"line {number}\n" for number in range(40)) + "end"
    after = "top\n" + before.replace("line 4\n", "").replace("line 20", "twenty") + "\nmore"
    (project / "a.txt").write_text(before)
    preview = FileChange(PATH, before, after).preview("a.txt")
    patch = "--- a/a.txt\n+++ b/a.txt\n" + preview.diff
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=project, check=True)
    assert (project / "a.txt").read_text() == after
    assert (preview.added, preview.removed) == (4, 3)


def test_a_new_file_is_one_hunk_of_additions():
    assert FileChange(PATH, None, "a\nb\n").diff == "@@ -0,0 +1,2 @@\n+a\n+b\n"


def test_scattered_changes_to_a_large_file_stay_separate():
    old = [f"{number % 50}\n" if number % 3 else f"line {number}\n" for number in range(60_000)]
    new = ["changed\n" if number % 100 == 1 else line for number, line in enumerate(old)]
    preview = FileChange(PATH, "".join(old), "".join(new)).preview("a.txt")
    assert (preview.added, preview.removed) == (600, 600)


def test_the_preview_of_a_minified_line_shows_the_change_and_not_the_line():
    before = "x;" * 500_000 + "old();" + "y;" * 500_000
    diff = FileChange(PATH, before, before.replace("old", "new")).diff
    assert "old();" in diff and "new();" in diff and len(diff) < 2_000
