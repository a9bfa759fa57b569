"""Settings files as people really write and save them."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SAMPLE = """# team rules
[permissions]
mode = "acceptEdits"
allow = ["Bash(npm test:*)"]
deny = [
  "Read(./clé.pem)",  # private
  "Bash(git push *)",
]
"""
DENIED = ("Read(./clé.pem)", "Bash(git push *)")


@pytest.mark.parametrize(
    "content",
    [
        *(SAMPLE.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace('"acceptEdits"', '" Accept-Edits"').replace('"Read(', '" read ( '),
        f"version = 1\n{SAMPLE}",
    ],
)
def test_the_way_a_file_was_saved_makes_no_difference(write, load, content):
    write("user", content)
    assert load().problems == ()
    assert load().settings.permissions.deny == DENIED
    assert load().settings.permissions.mode == "acceptEdits"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (SAMPLE.replace("# team", "// team"), 1),
        (SAMPLE.replace('"acceptEdits"', "acceptEdits"), 3),
        (SAMPLE.replace('pem)",', 'pem)"'), 7),
        (f"{SAMPLE}[permissions]\n", 9),
        ('{\n// rule\n"permissions": {"deny": ["Read(./clé.pem)", "Bash(git push *)",]},\n}', 1),
    ],
)
def test_a_broken_file_is_reported_by_line_and_keeps_its_deny_rules(write, load, content, line):
    path = write("user", content)
    (problem,) = load().problems
    assert str(problem).startswith(f"{path}:{line}: This is not valid TOML")
    assert not problem.blocking
    assert [(rule.level, rule.text) for rule in load().rules] == [("deny", text) for text in DENIED]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (SAMPLE.replace('"Bash(git push *)"', "Bash(git push *)"), 7),
        (SAMPLE.replace('push *)"', "push *)"), 7),
        (SAMPLE.replace('"Bash(git push *)"', "“Bash(git push *)”"), 7),
        (SAMPLE.replace("push *)", "push *"), 7),
        (SAMPLE.replace('"Bash(git', '"Bsh(git'), 7),
        (SAMPLE.replace("[permissions]", "[permission]"), 2),
        (SAMPLE.replace("deny", "denny"), 5),
        (SAMPLE.replace("deny", "blocked"), 5),
        (SAMPLE.replace("deny", "[model]\ndeny"), 6),
        (SAMPLE.removesuffix("]\n"), 7),
        (SAMPLE.encode("cp1252"), 6),
        (f"version = 2\n{SAMPLE}", 1),
        ('[[permissions]]\ndeny = ["Bash"]', 1),
    ],
)
def test_a_deny_rule_that_may_be_lost_blocks(write, load, content, line):
    write("project", content)
    assert [problem.line for problem in load().problems if problem.blocking] == [line]


def test_a_file_that_cannot_be_read_blocks(project, load):
    (project / ".z-engine/settings.toml").mkdir(parents=True)
    assert load().problems[0].blocking


def test_a_bad_value_costs_only_itself(write, load):
    write(
        "user",
        '[model]\nmain = "m"\neffort = "huge"\ncontext_window = true\n'
        '[permissions]\nallow = ["Bash(", "Edit"]\ndeny = "Write"\n'
        '[[verification.checks]]\nid = "a"\ncommand = "a"\nkind = "TEST"\n'
        '[[verification.checks]]\nid = "b"\n',
    )
    configuration = load()
    assert [(problem.line, problem.blocking) for problem in configuration.problems] == [
        (line, False) for line in (3, 4, 6, 12)
    ]
    assert "verification.checks.command (item 2) is missing" in configuration.problems[3].message
    assert configuration.settings.model.main == "m"
    assert [rule.text for rule in configuration.rules] == ["Write", "Edit"]
    assert [check.kind for check in configuration.settings.verification.checks] == ["test"]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('[model]\nmian = "a"', "Did you mean model.main?"),
        ('mode = "plan"', "Did you mean permissions.mode?"),
        ('permissions.alow = ["Bash(ls)"]', "Did you mean permissions.allow?"),
        ("model.price = {input = 1, output = 2, cache_red = 1}", "model.price.cache_read?"),
        ('[mcp.servers.a]\ncommand = "a"\narg = ["b"]', "Did you mean mcp.servers.a.args?"),
        ('[[hooks.pretooluse]]\ncommand = "a"', "Did you mean hooks.PreToolUse?"),
        ('experimental.decisions_rsk = "on"', "not a feature. Did you mean decisions_risk?"),
    ],
)
def test_an_unknown_key_gets_advice(write, load, content, advice):
    write("user", content)
    (problem,) = load().problems
    assert advice in problem.message
    assert not problem.blocking


@pytest.mark.parametrize(
    "line", ["api_key = hunter2", 'api_key = ["hunter2"]', 'kind = "hunter2"', 'key = "hunter2"']
)
def test_no_message_repeats_a_value(write, load, line):
    write("user", f"[provider]\n{line}")
    (problem,) = load().problems
    assert "hunter2" not in str(problem)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    position=st.integers(0, len(SAMPLE)),
    removed=st.integers(0, 1),
    typed=st.sampled_from(["", *"\"'[],=\n\\x{."]),
)
def test_no_slip_of_one_key_drops_a_deny_rule_without_blocking(
    write, load, position, removed, typed
):
    write("user", SAMPLE[:position] + typed + SAMPLE[position + removed :])
    configuration = load()
    blocked = any(problem.blocking for problem in configuration.problems)
    assert blocked or len(configuration.settings.permissions.deny) == len(DENIED)
