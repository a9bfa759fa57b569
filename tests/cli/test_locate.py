import json
import signal
import subprocess

import pytest

from tests.support.environment import ZENGINE
from tests.support.tool_caller import make_files


@pytest.fixture
def locate(project, environment):
    make_files(project, {"src/cart.py": "def total(): ...", "src/mail.py": "send(total)"})

    def run(*arguments, lines=""):
        command = [*ZENGINE, "locate", *arguments]
        return subprocess.run(
            command, cwd=project, env=environment, input=lines, capture_output=True, text=True
        )

    return run


def test_files_are_printed_best_first(locate):
    result = locate("the cart's total")

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "src/cart.py\nsrc/mail.py\n"


def test_each_line_of_the_input_gets_one_array(locate):
    result = locate("-", "--json", "--limit", "1", lines="total\n\nzebra\nsend mail")

    arrays = [json.loads(line) for line in result.stdout.splitlines()]
    assert arrays == [["src/cart.py"], [], [], ["src/mail.py"]]


def test_read_rules_apply(locate, project):
    make_files(project, {".z-engine/settings.toml": '[permissions]\ndeny = ["Read(cart.py)"]'})

    assert locate("cart total", "--json").stdout == '["src/mail.py"]\n'


def test_settings_whose_rules_may_be_lost_stop_it(locate, project):
    make_files(project, {".z-engine/settings.toml": '[permissions]\ndeny = ["Read(cart.py)'})

    result = locate("cart")

    assert (result.returncode, result.stdout) == (2, "")
    assert "settings.toml" in result.stderr


def test_an_empty_query_is_bad_usage(locate):
    result = locate(" ")

    assert result.returncode == 2
    assert "The query is empty" in result.stderr


def test_it_answers_each_line_as_it_comes_and_ends_on_an_interrupt(locate, project, environment):
    with subprocess.Popen(
        [*ZENGINE, "locate", "-", "--json"],
        cwd=project,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        process.stdin.write(b"cart\n")
        assert process.stdout.readline() == b'["src/cart.py"]\n'
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
