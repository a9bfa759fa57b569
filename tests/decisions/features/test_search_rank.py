"""The useful results of a search survive its cut."""

import os
import re
from pathlib import Path

import pytest

from tests.support.decision_server import DEAD, UNSURE
from tests.support.model_server import call, reply, say

WANTED = "src/m_refund.py"
FILES = {
    f"src/{letter}{number:03}.py": "import os\ntotal = 0\n"
    for letter in "az"
    for number in range(130)
}
FILES[WANTED] = "total = 1\ndef refund_total(): ...\n"


def by_path(state):
    return "yes" if state["path"] == WANTED else "no"


def grep(**more):
    return call("Grep", pattern="total", **more)


@pytest.fixture
def run(decide, project):
    async def search(searching, mode="on", answer=by_path, files=FILES, settings=""):
        chat = await decide(
            reply(searching),
            say("Found."),
            features={"search_rank": mode},
            answers={"match_useful": answer},
            files=files,
            settings=settings,
        )
        # In the middle of every usual order, where only the index would look.
        for age, name in enumerate(sorted(files)):
            os.utime(project / name, (1e9, 1e9 - (age if name != WANTED else 220)))
        chat.window.engine.start_indexing()
        await chat.window.project.index.ready()
        await chat.run("Where is money paid back, as a refund?")
        return chat, chat.model.requests[1].results[0].splitlines()

    return search


@pytest.mark.parametrize(
    ("mode", "first", "saved"),
    [
        ("files_with_matches", [WANTED, "src/a000.py"], 261),
        ("count", [f"{WANTED}:2", "src/a000.py:1"], 261),
        ("content", [f"{WANTED}:1:total = 1", f"{WANTED}:2:def refund_total(): ..."], 262),
    ],
)
async def test_grep_shows_the_useful_file_first_and_saves_the_whole_result(run, mode, first, saved):
    chat, rows = await run(grep(output_mode=mode))
    assert rows[:2] == first
    assert len(rows) == 101
    whole = re.search(r"The whole result is in (.*)\]", rows[-1])[1]
    assert len(Path(whole).read_text().splitlines()) == saved
    asked = chat.decisions.states("match_useful")
    assert len(asked) == 24
    assert [it["line"] for it in asked if it["path"] == WANTED] == ["def refund_total(): ..."]


async def test_one_file_cannot_take_the_whole_page(run):
    _, rows = await run(grep(output_mode="content"), files=FILES | {WANTED: "refund total\n" * 300})
    assert rows[50:52] == [f"[250 more in {WANTED}]", "src/a000.py:2:total = 0"]


async def test_what_the_model_leaves_open_follows_the_index(run):
    _, rows = await run(grep(), answer=lambda state: UNSURE if state["path"] == WANTED else "no")
    assert rows[0] == WANTED


async def test_glob_shows_the_useful_file_first(run):
    _, rows = await run(call("Glob", pattern="**/*.py"))
    assert rows[:2] == [WANTED, "src/a000.py"]
    assert "200 of 261" in rows[200]


async def test_a_file_that_may_not_be_read_is_not_asked_about(run):
    chat, rows = await run(grep(), answer="yes", settings=f'permissions.deny = ["Read({WANTED})"]')
    assert WANTED not in str([rows, chat.decisions.asked])


@pytest.mark.parametrize(
    "searching",
    [grep(head_limit=5), grep(offset=1), grep(glob="a00*"), call("Glob", pattern="*/z*")],
)
async def test_a_page_that_was_asked_for_or_a_short_result_is_left_alone(run, searching):
    chat, rows = await run(searching)
    assert chat.decisions.asked == []
    assert WANTED not in rows


@pytest.mark.parametrize(
    ("mode", "answer"), [("off", by_path), ("shadow", by_path), ("on", UNSURE), ("on", DEAD)]
)
async def test_off_shadow_and_no_answer_all_give_the_usual_order(run, mode, answer):
    chat, rows = await run(grep(), mode, answer)
    assert rows[:-1] == sorted(FILES)[:100]
    assert "set offset to 100" in rows[-1]
    advice = [each.advice for each in await chat.traced() if each.advice]
    assert advice == (["show 1 of 261 files first"] if mode == "shadow" else [])
