"""Old results are cleared when that lowers the bill."""

import base64
import re
from pathlib import Path

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, plan, read, write

FILES = {f"{number}.txt": f"text of {number}\n" + "filler words\n" * 250 for number in range(24)}
FILES |= {"short.txt": "text of short\n" * 30, "tiny.txt": "text of tiny\n"}
FILES["cart.py"] = "RATE = 1\n\n\nclass Cart:\n    def total(self):\n" + "        pass\n" * 200
HOSTED = "model.price = { input = 3, output = 15, cache_read = 0.3 }\n"
TWO_DAYS = 48 * 3600
SECRET = "kX92mQ_vLp7Tz-Rw84nB_c3YhJd"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def reads(*names):
    return [reply(read(f"{name}.txt")) for name in names]


READS = reads("tiny", "short", *range(10))


@pytest.fixture
def run(decide):
    async def run_turn(
        *script, mode="on", words="Look around", window=200_000, price=HOSTED, **more
    ):
        chat = await decide(
            *script,
            fallback=say("Done."),
            features={"compaction": mode, "secret_screen": "on"},
            files=FILES,
            settings=f"{price}model.context_window = {window}",
            **more,
        )
        assert (await chat.run(words))["outcome"] == "completed"
        return chat

    return run_turn


async def after_a_pause(chat, *script, words="Go on", seconds=TWO_DAYS):
    chat.context.state.replied_at -= seconds
    chat.model.add(*script)
    assert (await chat.run(words))["outcome"] == "completed"
    return in_view(chat)


def in_view(chat):
    return set(re.findall(r"\ttext of (\w+)", chat.model.requests[-1].text))


def saved_files(request):
    return re.findall(r"If you need it again, Read (\S+)\]", request.text)


@pytest.mark.parametrize("provider", ["anthropic", "openai_responses"])
async def test_old_results_go_once_the_cache_is_cold_and_can_be_read_back(run, provider):
    thinking = reply(read("23.txt"), reasoning="Let me see.")
    chat = await run(thinking, *READS, provider=provider)
    await chat.run("And then?")
    assert len(in_view(chat)) == 13
    assert await after_a_pause(chat) == {"tiny", "9"}
    chat.model.add(lambda request: reply(read(saved_files(request)[0]), reasoning="Once more."))
    await chat.run("Show the first again")
    assert "text of 23" in chat.model.requests[-1].last
    assert (chat.decisions.asked, chat.model.rejections) == ([], [])


async def test_the_marker_outlines_the_file_and_an_edit_needs_no_second_read(run, project):
    chat = await run(reply(read("cart.py")), *READS)
    await after_a_pause(chat, reply(plan("Edit"), edit("cart.py", "RATE = 1", "RATE = 2")))
    assert "It defined, at these lines: Cart 4, total 5." in chat.model.requests[-1].text
    assert (project / "cart.py").read_text().startswith("RATE = 2")


async def test_a_cleared_image_is_saved_too(run, project):
    chat = await run()
    (project / "dot.png").write_bytes(PIXEL)
    chat.model.add(reply(read("dot.png")), *READS)
    await chat.run("Look")
    await after_a_pause(chat)
    saved = Path(saved_files(chat.model.requests[-1])[0]).read_text()
    assert Path(re.search(r"saved as (\S+)\]", saved)[1]).read_bytes() == PIXEL


async def test_a_pause_within_a_turn_counts_too(run):
    chat = await run()

    def slow(_):
        # The command's result is then the first thing after a long wait.
        chat.context.recorder.observe(pause)
        return reply(bash("echo slow"))

    def pause(event):
        if event.type == "toolFinished":
            chat.context.state.replied_at -= TWO_DAYS

    chat.model.add(*[reply(bash(f"cat {number}.txt")) for number in range(10)], slow)
    await chat.run("Look")
    assert "text of 0" in chat.model.requests[-2].text
    assert "text of 0" not in chat.model.requests[-1].text


async def test_named_files_a_failing_check_and_files_edited_since_stay(run):
    check = "seq 900; echo the check is red; make nothing"
    first = reply(plan("Read", "Bash", "Write"), read("20.txt"), bash(check), write("20.txt", "x"))
    chat = await run(first, *READS)
    kept = await after_a_pause(chat, words="Fix what is wrong, starting from 5.txt")
    assert kept & {"20", "4", "5"} == {"20", "5"}
    assert "900\nthe check is red" in chat.model.requests[-1].text


async def test_of_a_named_file_only_the_latest_read_stays(run):
    chat = await run(*reads(5), *READS)
    await after_a_pause(chat, words="Fix 5.txt")
    assert chat.model.requests[-1].text.count("\ttext of 5") == 1


async def test_a_subagents_report_stays_for_longer(run):
    launch = call("Agent", prompt="look", subagent_type="explore")
    chat = await run(reply(plan("Agent", "Read"), launch), say("The report. " * 200), *READS[2:7])
    assert "0" not in await after_a_pause(chat)
    assert "The report. " * 199 in chat.model.requests[-1].text


async def test_results_that_cannot_be_saved_stay_and_the_turn_goes_on(run):
    chat = await run(*READS)
    chat.context.folder.new_artifact("").with_name("cleared").touch()
    assert len(await after_a_pause(chat)) == 12


async def test_a_small_gain_is_not_taken(run):
    chat = await run(*reads(*range(4)))
    assert len(await after_a_pause(chat)) == 4


@pytest.mark.parametrize(
    ("price", "is_cleared"),
    [(HOSTED, True), (HOSTED.replace("0.3", "0.03"), False), ("", False)],
    ids=["usual prices", "a cache that is nearly free", "a local model"],
)
async def test_a_warm_cache_is_given_up_only_if_that_repays(run, price, is_cleared):
    outputs = [reply(*(bash(f"cat {n}.txt {n + 8}.txt {n + 16}.txt") for n in range(8)))]
    chat = await run(*outputs, *[reply(bash(f"echo {n}")) for n in range(6)], price=price)
    assert "text of 0" in chat.model.requests[3].text
    assert ("text of 0" not in chat.model.requests[-1].text) == is_cleared


@pytest.mark.parametrize(
    ("model", "price", "seconds", "is_cleared"),
    [
        ("claude-sonnet-5", HOSTED, 301, True),
        ("claude-sonnet-5", HOSTED, 200, False),
        ("scripted", HOSTED, 3600, False),
        ("scripted", "", TWO_DAYS, False),
    ],
)
async def test_a_pause_counts_only_once_that_models_cache_is_surely_gone(
    run, model, price, seconds, is_cleared
):
    chat = await run(*READS, price=price.replace("model.price", f"model.prices.{model}"))
    await chat.send("chat/setModel", model=model)
    assert ("0" not in await after_a_pause(chat, seconds=seconds)) == is_cleared


async def test_a_file_that_was_read_in_this_turn_stays_until_it_is_edited(run):
    first = reply(plan("Read", "Edit"), read("20.txt"), read("21.txt"))
    outputs = reply(*(bash(f"cat {n}.txt {n + 1}.txt {n + 2}.txt") for n in range(12)))
    waiting = [reply(bash(f"echo {n}")) for n in range(6)]
    chat = await run(first, reply(edit("20.txt", "text of", "words of")), outputs, *waiting)
    assert in_view(chat) == {"21"}


@pytest.mark.parametrize("provider", ["anthropic", "openai_responses", "openai_chat", "ollama"])
async def test_the_text_of_an_old_write_goes_and_can_be_read_back(run, provider):
    text = "def pay_refund():\n" + "    a_line_of_the_draft = 1\n" * 50
    first = reply(plan("Write", "Read"), write("pay.py", text), reasoning="I will write it.")
    chat = await run(first, *READS, provider=provider)
    await after_a_pause(chat)
    sent = chat.model.requests[-1]
    assert b"a_line_of_the_draft = 1" not in sent.raw
    assert re.search(r"pay\.py.*\n.* the call's content, .* Names in it: .*pay_refund", sent.text)
    assert text in Path(saved_files(sent)[0]).read_text()
    assert chat.model.rejections == []
    before = chat.context.state.history.messages()
    await chat.window.engine.close(chat.id)
    assert (await chat.window.open(chat.id)).context.state.history.messages() == before


async def test_a_marker_keeps_names_but_no_part_of_a_secret(run, project):
    source = f'password = "{SECRET}"\nsend_invoice()\n' + "pass\n" * 400
    (project / "pay.txt").write_text(source)
    chat = await run(reply(read("pay.txt")), *READS)
    await after_a_pause(chat)
    assert re.search(r"Names in it: [^.]*send_invoice", chat.model.requests[-1].text)
    assert not any("kX92mQ" in request.text for request in chat.model.requests)


async def test_a_full_window_clears_short_results_too_and_spares_a_named_file(run):
    script = reads("short", *range(24))
    on = await run(*script, words="Look at 5.txt", window=40_000)
    assert in_view(on) & {"short", "4", "5"} == {"5"}
    off = await run(*script, words="Look at 5.txt", window=40_000, mode="off")
    assert in_view(off) & {"short", "4", "5"} == {"short"}


async def test_reading_a_cleared_result_again_is_traced_as_a_reread(run):
    chat = await run(*READS)
    saved = [lambda request: reply(read(saved_files(request)[0]))]
    await after_a_pause(chat, *reads(0), *saved, *reads(23))
    notes = [note for each in await chat.traced() for note in each.notes]
    assert [note.partition(":")[0] for note in notes] == ["reread", "reread"]


@pytest.mark.parametrize("mode", ["off", "shadow"])
async def test_off_and_shadow_clear_nothing_after_a_pause(run, mode):
    chat = await run(*READS, mode=mode)
    assert len(await after_a_pause(chat)) == 12
    assert any(each.advice for each in await chat.traced()) == (mode == "shadow")
