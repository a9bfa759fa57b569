"""The plan document, and what an edit of it means."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zengine_lsp.planning.document import PlanLine, lines_of, parse, render
from zengine_lsp.planning.drafting import redraft
from zengine_lsp.planning.plan import Plan, StepSpec
from zengine_lsp.planning.revising import revise
from zengine_lsp.planning.spelling import tidy
from zengine_lsp.protocol.tools import TOOL_NAMES

FRAGMENTS = st.lists(
    st.sampled_from([*"#[]x-:/ \t\n`'\"1a\u2028\ufeff🌲", "::", " :: ", "Read", "//", " // ", "\\"])
).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#1 [x] Find it :: Read a.py", (1, "done", "Find it", "Read", "a.py")),
        ("Run :: Bash pytest a.py::test_b", (None, None, "Run", "Bash", "pytest a.py::test_b")),
        (
            "\ufeff 3. [X]  Use std::map  ::  EDIT  `a b.cc` \r\n",
            (None, "done", "Use std::map", "Edit", "a b.cc"),
        ),
        ("- [] Sum::calc", (None, "pending", "Sum", "calculate", None)),
        ("#2 Ask :: ask_user", (2, None, "Ask", "AskUserQuestion", None)),
        ("// a note\n\n# another\n[-] Go :: Fly high", (None, "skipped", "Go", "Fly", "high")),
    ],
)
def test_a_line_is_read_as_people_type_it(text, expected):
    parsed = parse(text, TOOL_NAMES)
    (line,) = parsed.lines
    assert (
        line.id,
        line.status,
        line.spec.label,
        line.spec.tool,
        line.spec.target,
    ) == expected
    assert parsed.errors == ()


@pytest.mark.parametrize(
    ("text", "label", "target"),
    [
        ("Fix :: Edit a.py // only the total", "Fix", "a.py"),
        ("Fix :: edit a.py\t//it's small", "Fix", "a.py"),
        ("Fix :: Edit bob's.py// it's small", "Fix", "bob's.py"),
        ("Fix :: Edit // any file", "Fix", None),
        ("Fix :: Edit// any file", "Fix", None),
        ("Fix::Edit a.py //", "Fix", "a.py"),
        ("Look around // at std::map", "Look around", None),
        ("Drop the // comments :: Edit a.c // all :: of them", "Drop the // comments", "a.c"),
        ("Get :: WebFetch https://a.test//b // twice", "Get", "https://a.test//b"),
        ("Test :: Bash bazel test //src/... // slow", "Test", "bazel test //src/..."),
        ('Find :: Grep "// TODO" // in C', "Find", "// TODO"),
        ("Find :: Bash grep ' // ' a.c", "Find", "grep ' // ' a.c"),
        ("Find :: Grep \\// TODO", "Find", "// TODO"),
        ("Halve :: calc 7 // 2 // rounds down", "Halve", "7 // 2"),
    ],
)
def test_a_note_after_a_step_is_no_part_of_it(text, label, target):
    (line,) = parse(text, TOOL_NAMES).lines
    assert (line.spec.label, line.spec.target) == (label, target)
    assert parse(render([line]), TOOL_NAMES).lines[0].spec == line.spec


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#2 [ ]", "has no label"),
        ("#1 [ ] :: Read", "no label"),
        ("Look ::", "Name a tool"),
        ("[?] Look :: Read", "not a box"),
        ("# 2 [ ] Look :: Read", "no space"),
        ("Look :: Read\n" * 201, "at most 200"),
    ],
)
def test_a_line_that_cannot_be_read_says_why(text, cause):
    assert cause in parse(text, TOOL_NAMES).errors[0].message


@settings(max_examples=400)
@given(FRAGMENTS, FRAGMENTS, FRAGMENTS)
def test_whatever_a_model_drafts_reads_back_the_same(label, tool, target):
    line = PlanLine(tidy(StepSpec(label, tool, target), TOOL_NAMES), 7, "pending")
    assert parse(render([line]), TOOL_NAMES).lines == (line,)


@settings(max_examples=300)
@given(FRAGMENTS)
def test_any_text_parses_into_lines_whose_parts_lie_inside_them(text):
    for line in parse(text, TOOL_NAMES).lines:
        written = text.split("\n")[line.number]
        assert all(0 <= start <= end <= len(written) for start, end in line.spans.values())


def edited(lookups, before, after):
    specs = [line.spec for line in parse(before, TOOL_NAMES).lines]
    plan = redraft(Plan(), specs, None, (), lookups).plan
    return revise(plan, parse(after, TOOL_NAMES).lines, lookups)


def test_a_line_retyped_without_its_id_is_a_rewording(lookups):
    revision = edited(lookups, "Old :: Edit a", "New :: Edit a")
    assert (revision.vetoes, revision.reworded) == ((), {1})


def test_a_copied_line_is_a_new_step(lookups):
    revision = edited(lookups, "A :: Edit a", "#1 B :: Edit b\n#1 A :: Edit a")
    assert [(line.id, line.spec.label) for line in lines_of(revision.plan)] == [
        (2, "B"),
        (1, "A"),
    ]


def test_narrowing_a_target_revokes_nothing_and_changing_it_revokes_the_old_one(lookups):
    assert edited(lookups, "A :: Edit src", "#1 A :: Edit src/a").vetoes == ()
    assert [veto.paths for veto in edited(lookups, "A :: Edit a", "#1 A :: Edit b").vetoes] == [
        ("a", "**/a")
    ]


def test_a_veto_is_about_targets_so_it_takes_a_twin_step_along(lookups):
    revision = edited(
        lookups, "A :: Edit a\nB :: Write a\nC :: Edit c", "#1 A :: Edit a\n#3 C :: Edit c"
    )
    assert [step.status for step in revision.plan.steps] == ["skipped", "removed", "pending"]


def test_a_narrower_step_that_the_user_writes_is_excepted_from_their_veto(lookups):
    revision = edited(lookups, "All :: Edit\nB :: Edit b", "#2 B :: Edit b\nOnly :: Edit a")
    assert [step.status for step in revision.plan.steps] == ["removed", "skipped", "pending"]


def test_only_the_step_that_moved_becomes_the_users(lookups):
    revision = edited(
        lookups, "A :: Read\nB :: Grep\nC :: Edit", "#3 C :: Edit\n#1 A :: Read\n#2 B :: Grep"
    )
    assert [step.author for step in revision.plan.steps] == ["user", "model", "model"]


def test_a_redraft_that_repeats_the_whole_plan_adds_nothing_and_keeps_the_users_order(lookups):
    plan = edited(lookups, "A :: Edit a\nB :: Edit b", "#2 B :: Edit b\n#1 A :: Edit a").plan
    again = redraft(
        plan, [StepSpec("A", "Edit", "a"), StepSpec("B", "Edit", "b")], None, (), lookups
    )
    assert [(step.id, step.status) for step in again.plan.steps] == [(2, "pending"), (1, "pending")]


def test_a_line_that_is_pasted_with_colour_codes_is_read_without_them():
    text = "\x1b[2m// A note\x1b[0m\n\x1b[1;32m#2 [-]\x1b[0m Ship :: \x1b[36mBash\x1b[m make\x1b[K"
    (line,) = parse(text, TOOL_NAMES).lines
    assert (line.id, line.status, line.spec) == (2, "skipped", StepSpec("Ship", "Bash", "make"))
    assert text.split("\n")[1][slice(*line.spans["tool"])] == "Bash"
