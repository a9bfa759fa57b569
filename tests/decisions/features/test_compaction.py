"""Old results are cleared by whether the task needs them."""

import re

import pytest

from tests.support.decision_server import DEAD, NONSENSE, UNSURE
from tests.support.model_server import call, reply, say
from tests.support.watching import bash, plan, read, write

FILES = {f"{number}.txt": f"text of {number}\n" + "filler words\n" * 250 for number in range(24)}
FILES |= {"short.txt": "text of short\n" * 30, "tiny.txt": "text of tiny\n"}
READS = [reply(read(name)) for name in ("tiny.txt", "short.txt", *list(FILES)[:24])]


@pytest.fixture
def run(decide):
    async def run_turn(*script, mode="on", answer="no", words="Look around the place"):
        chat = await decide(
            *script,
            fallback=say("Done."),
            features={"compaction": mode},
            answers={"result_needed": answer},
            files=FILES,
            settings="model.context_window = 40000",
        )
        assert (await chat.run(words))["outcome"] == "completed"
        return chat

    return run_turn


def in_view(chat):
    return set(re.findall(r"\ttext of (\w+)", chat.model.requests[-1].text))


async def test_unrelated_results_go_even_when_short_and_needed_ones_stay(run):
    todos = call("TodoWrite", todos=[{"content": "Count the walruses", "status": "pending"}])
    chat = await run(
        reply(todos), *READS, answer=lambda state: "yes" if state["call"] == "Read 1.txt" else "no"
    )
    assert in_view(chat) >= {"tiny", "1", *map(str, range(16, 24))}
    assert in_view(chat).isdisjoint({"short", "0", "2"})
    asked = chat.decisions.states("result_needed")
    assert len(asked) == len({each["call"] for each in asked})
    [first] = [each for each in asked if each["call"] == "Read 0.txt"]
    assert first["request"] == "Look around the place\nCount the walruses"
    assert first["result"].startswith("text of 0 filler words")


async def test_named_files_a_failing_check_and_files_edited_since_always_stay(run):
    check = "seq 900; echo the check is red; make nothing"
    chat = await run(
        reply(plan("Read", "Bash", "Write"), read("3.txt"), bash(check), write("3.txt", "new\n")),
        *(each for each in READS if "3.txt" not in each.calls[0].arguments),
        words="Fix what is wrong, starting from 5.txt",
    )
    assert in_view(chat) & {"2", "3", "4", "5"} == {"3", "5"}
    assert "900\nthe check is red" in chat.model.requests[-1].text


async def test_nothing_is_asked_while_there_is_plenty_of_room(run):
    chat = await run(*READS[:6])
    assert chat.decisions.asked == []


async def test_reading_a_cleared_result_again_is_traced_as_a_reread(run):
    def read_saved(request):
        return reply(read(re.search(r"Read (\S+\.cleared\.txt)", request.text)[1]))

    chat = await run(*READS, reply(read("0.txt")), read_saved, reply(read("23.txt")))
    notes = [note for each in await chat.traced() for note in each.notes]
    assert [note.partition(":")[0] for note in notes] == ["reread", "reread"]


async def test_shadow_and_no_answer_clear_just_what_off_does(run):
    off = await run(*READS, mode="off", words="Look at 5.txt")
    assert "short" in in_view(off)
    assert "5" not in in_view(off)
    assert off.decisions.asked == []
    for mode, answer in [("shadow", "no"), ("on", UNSURE), ("on", DEAD), ("on", NONSENSE)]:
        chat = await run(*READS, mode=mode, answer=answer, words="Look at 5.txt")
        assert in_view(chat) == in_view(off)
        assert any(each.advice for each in await chat.traced()) == (mode == "shadow")


@pytest.mark.parametrize(("is_new", "stays"), [("no", True), (UNSURE, True), ("yes", False)])
async def test_a_named_file_stays_through_the_follow_ups_of_its_task(run, is_new, stays):
    chat = await run(reply(read("5.txt")), words="Find the mistake in 5.txt")
    chat.decisions.answers["new_task"] = is_new
    chat.model.add(*READS[8:])
    await chat.run("Now look whether the others have it too")
    assert "6" not in in_view(chat)
    assert ("5" in in_view(chat)) == stays
