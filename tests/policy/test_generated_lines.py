"""Generated shell lines, checked against bash itself and against the promises of a verdict."""

import shlex
import subprocess

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from zengine_lsp.policy.verdict import Level
from zengine_lsp.syntax.shell.parsing import command_words

seeded = settings(
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

NESTINGS = [
    *("ls; {}", "true && {}", "false || {}", "ls | {}", "({} )", "{{ {}\n}}", "ls\n{}", "a=$( {})"),
    *("echo $( {})", 'echo "$( {})"', "echo `{}`", "echo ${{a:-$( {})}}", "cat <( {})"),
    *("if true; then {}\nfi", "for a in b; do {}\ndone", "case a in a) {};; esac"),
    *("cat <<E\n$( {})\nE", "cat <<E\n `{}`\nE", "cat <<'E'\n{}\nE", "echo '{}'", "ls # {}"),
]
NOISE = [*" \t\n\r\\'\"`$#;&|(){}[]=!*é", "\\\n", "\\ ", "$'", "${", "<<E", "\nE\n", "2>&1", "a"]


@st.composite
def lines(draw, commands=("touch mark",)):
    line = draw(st.sampled_from(commands))
    for nesting in draw(st.lists(st.sampled_from([*NESTINGS, "eval", "bash -c"]), max_size=3)):
        line = nesting.format(line) if "{}" in nesting else f"{nesting} {shlex.quote(line)}"
    for noise in draw(st.lists(st.sampled_from(NOISE), max_size=3)):
        position = draw(st.integers(0, len(line)))
        line = line[:position] + noise + line[position:]
    return line


@seeded
@given(line=lines())
def test_no_line_in_which_bash_runs_a_denied_command_is_allowed(gate, line):
    subprocess.run(
        ["bash", "-c", line], cwd=gate.root, stdin=subprocess.DEVNULL, capture_output=True
    )
    mark = gate.root / "mark"
    if mark.exists():
        mark.unlink()
        assert gate.level(line, "plan") == "deny"
        assert gate.level(line, "bypass", deny=["Bash(touch:*)"]) != "allow"


@seeded
@example(line="npm test > 'a b\n'")
@example(line="rm *.py\\ ")
@given(line=lines(("rm *.py", "npm test > 'a b'", "cat ../outside.txt", "sudo x y", "grep -r a")))
def test_saving_the_offered_rules_allows_the_line(gate, line):
    verdict = gate.judge(line, deny=["Read(./.env)"])
    if verdict.rules:
        assert gate.judge(line, deny=["Read(./.env)"], allow=verdict.rules).level == Level.ALLOW


@seeded
@given(line=st.text() | st.lists(st.sampled_from([*NOISE, "cd ", "git ", "\0"])).map("".join))
def test_any_text_gets_a_verdict(gate, line):
    assert gate.judge(line).reason


@seeded
@given(arguments=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"))))
def test_quoted_words_come_back_as_they_were(arguments):
    words = ("program", *arguments)
    assert command_words(shlex.join(words)) == (words,)
