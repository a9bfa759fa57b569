"""A new task sets aside the exchanges that it does not need."""

import re
from pathlib import Path

import pytest

from tests.decisions.features.test_compaction import HOSTED, SECRET, TWO_DAYS
from tests.engine.test_hooks import hook
from tests.support.checking import work
from tests.support.decision_server import DEAD, UNSURE
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, plan, reached, read, write
from zengine_lsp.protocol.base import UserError

TOPICS = ["apples", "bricks", "clocks", "drums", "eels"]
FILES = {f"{topic}.txt": f"all about {topic}\n" + f"{'filler ' * 9}\n" * 600 for topic in TOPICS}
FILES["AGENTS.md"] = "Answer in rhyme."
NEW = "Now for something else entirely, the zebras"


def is_new(state):
    return "yes" if state["text"].startswith("Now") else "no"


@pytest.fixture
def talked(decide):
    async def talk(
        state="on",
        new=is_new,
        topics=TOPICS,
        first=(),
        words="",
        recent=2,
        settings="",
        price=HOSTED,
        compaction="off",
        **more,
    ):
        kept = (
            f"decisions.task_view.keep_recent_exchanges = {recent}\n" if recent is not None else ""
        )
        chat = await decide(
            features={"task_view": state, "compaction": compaction, "secret_screen": "on"},
            settings=price + kept + settings,
            answers={"new_task": new},
            fallback=say("Ok."),
            files=FILES,
            **more,
        )
        for topic in topics:
            calls = first if topic == TOPICS[0] else ()
            chat.model.add(work(read(f"{topic}.txt"), *calls))
            await chat.run(f"Tell me all you know of {topic}{words if topic == TOPICS[0] else ''}")
        return chat

    return talk


async def in_view(chat, text=NEW):
    assert (await chat.run(text))["outcome"] == "completed"
    return re.findall(r"\tall about (\w+)", chat.model.requests[-1].text)


def dividers(chat):
    return [item for item in chat.snapshot()["items"] if item["kind"] == "divider"]


async def reopened(chat):
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    again.model = chat.model
    again._taken["turnFinished"] = len(again.of("turnFinished"))
    return again


async def include(chat, divider):
    await chat.send("card/resolve", cardId=divider["id"], action="includeFullHistory")


@pytest.mark.parametrize("provider", ["anthropic", "openai_responses"])
async def test_the_model_gets_an_index_and_the_transcript_keeps_everything(talked, provider):
    chat = await talked(provider=provider)
    assert await in_view(chat) == ["drums", "eels"]
    told = chat.model.requests[-1].text
    assert told.count("Answer in rhyme.") == 1
    entry = "task-view-turn-2.txt, about bricks.txt\nThe user said: Tell me all you know of bricks"
    assert told.index(f"{entry}\nYour last words: Ok.") < told.index("all you know of drums")
    saved = Path(re.search(r"which are in (.*)", told)[1], "task-view-turn-2.txt").read_text()
    assert "all about bricks" in saved
    [divider] = dividers(chat)
    assert re.fullmatch(
        r"3 earlier exchanges \([\d.]+k tokens\) set aside for this task", divider["text"]
    )
    assert [action["label"] for action in divider["actions"]] == ["Include full history"]
    assert sum(item["kind"] == "user" for item in chat.snapshot()["items"]) == 6
    await chat.run("And what else do the zebras like to eat?")
    assert chat.model.requests[-1].text.startswith(told)


async def test_the_view_and_including_full_history_both_survive_reopening(talked):
    chat = await talked()
    await in_view(chat)
    chat = await reopened(chat)
    assert await in_view(chat, "Go on") == ["drums", "eels"]
    await include(chat, *dividers(chat))
    chat = await reopened(chat)
    [divider] = dividers(chat)
    assert (divider["text"], divider["actions"]) == ("Full history included for this task", [])
    assert await in_view(chat, "Go on") == TOPICS
    assert "task-view-turn" not in chat.model.requests[-1].text
    with pytest.raises(UserError, match="Nothing is set aside"):
        await include(chat, divider)
    assert await in_view(chat, "Now yet another matter, that of the yaks") == []


async def test_the_click_is_traced_and_a_rewind_takes_the_view_back(talked):
    chat = await talked()
    turn = await chat.run(NEW)
    await chat.actor.idle()
    await include(chat, *dividers(chat))
    assert (await chat.traced())[-1].click == "includeFullHistory"
    await chat.send("chat/rewind", turnId=turn["turnId"], scope="chat")
    assert dividers(chat) == []
    assert await in_view(chat, "Go on") == TOPICS


async def test_the_included_history_outlasts_a_pause(talked):
    chat = await talked()
    await in_view(chat)
    await include(chat, *dividers(chat))
    for text in (NEW, "And what else do the zebras like to eat?"):
        chat.context.state.replied_at -= TWO_DAYS
        assert await in_view(chat, text) == TOPICS


async def test_a_later_task_brings_back_the_exchange_about_a_file_that_it_names(talked):
    chat = await talked()
    await in_view(chat)
    assert await in_view(chat, "Now back to the bricks.txt that we had") == ["bricks", "eels"]
    assert [len(divider["actions"]) for divider in dividers(chat)] == [0, 1]


@pytest.mark.parametrize(
    ("first", "text"),
    [
        ((), "Now translate apples.txt into French"),
        ((bash("make nothing"),), NEW),
        ((call("TodoWrite", todos=[{"content": "Peel", "status": "pending"}]),), NEW),
    ],
    ids=["named file", "failing check", "open todos"],
)
async def test_hard_keeps_stay_whatever_the_model_says(talked, first, text):
    chat = await talked(first=first, recent=None)
    assert await in_view(chat, text) == ["apples", "eels"]


async def test_of_the_exchanges_about_a_named_file_only_the_latest_stays(talked):
    chat = await talked(topics=["apples", "bricks", "clocks", "apples", "drums", "eels"])
    assert await in_view(chat, "Now put apples.txt into French") == ["apples", "drums", "eels"]


async def test_a_long_message_stays_in_view_whole(talked):
    chat = await talked(words=", please" * 400 + ". Never use tabs.")
    assert await in_view(chat) == ["drums", "eels"]
    assert "Never use tabs." in chat.model.requests[-1].text


async def test_answers_refusals_and_words_sent_meanwhile_stay_in_view(talked):
    chat = await talked(topics=(), mode="default")
    question = {"question": "Which colour?", "options": [{"label": "One"}, {"label": "Two"}]}
    chat.model.add(
        reply(plan("AskUserQuestion", "Bash"), call("AskUserQuestion", questions=[question])),
        reply(bash("mkdir paint")),
        reply(plan("Bash"), bash("touch paint.txt")),
    )
    await chat.submit("Paint it")
    await chat.answer("answer", text="Always mauve")
    await chat.answer("deny", text="Never make folders")
    await chat.card()
    await chat.submit("And keep the brushes")
    await chat.finished()
    for topic in TOPICS:
        chat.model.add(work(read(f"{topic}.txt")))
        await chat.run(f"Tell me all you know of {topic}")
    assert await in_view(chat) == ["drums", "eels"]
    index = chat.model.requests[-1].text.partition("task-view-turn-1.txt")[2]
    for words in ("Always mauve", "Never make folders", "And keep the brushes"):
        assert words in index.partition("task-view-turn-2.txt")[0]


async def test_a_written_file_can_be_read_back_line_by_line(talked):
    chat = await talked(first=[write("pips.txt", "pip\n" * 2000)])
    await in_view(chat)
    saved = chat.context.folder.artifacts / "task-view-turn-1.txt"
    assert "pip\n" * 2000 in saved.read_text()


@pytest.mark.parametrize(
    ("topics", "recent"),
    [(TOPICS[:2], 1), (TOPICS, 4)],
    ids=["under 30,000 tokens", "never repaid"],
)
async def test_a_small_gain_waits_until_the_cache_is_cold(talked, topics, recent):
    chat = await talked(topics=topics, recent=recent)
    assert await in_view(chat) == topics
    chat.context.state.replied_at -= TWO_DAYS
    assert "apples" not in await in_view(chat, "Go on")


async def test_a_local_model_keeps_its_prompt_whatever_the_task_or_pause(talked):
    chat = await talked(price="", compaction="on")
    chat.context.state.replied_at -= TWO_DAYS
    assert await in_view(chat) == TOPICS


async def test_beside_compaction_the_same_task_is_narrowed_if_that_repays_the_cache(talked):
    chat = await talked(new="no", recent=None, compaction="on", topics=TOPICS[:3])
    assert await in_view(chat, "And is there anything more to say on that?") == ["clocks"]
    assert len(dividers(chat)) == 1


async def test_the_index_keeps_names_from_the_work_but_no_part_of_a_secret(talked, project):
    (project / "pay.py").write_text(f'def refund_order():\n    password = "{SECRET}"\n')
    chat = await talked(first=[read("pay.py")])
    await in_view(chat)
    assert re.search(r"Names in it: .*refund_order", chat.model.requests[-1].text)
    assert not any("kX92mQ" in request.text for request in chat.model.requests)


async def test_a_pause_in_a_short_chat_sets_nothing_aside(talked):
    chat = await talked(topics=())
    for text in ("One", "Two", "Three", "Four"):
        chat.context.state.replied_at -= TWO_DAYS * bool(chat.context.state.replied_at)
        await chat.run(text)
    assert dividers(chat) == []


async def test_a_cancelled_call_is_set_aside_with_its_result(talked):
    chat = await talked(recent=0)
    hold = Hold()
    chat.model.add(work(read("apples.txt")), say("", hold=hold))
    await chat.submit("Once more")
    await reached(hold.reached)
    await chat.send("chat/cancel")
    await chat.finished()
    assert await in_view(chat) == []


async def test_a_summary_is_kept_and_ends_the_offer_to_include(talked):
    chat = await talked(recent=0)
    await in_view(chat)
    await chat.submit("/compact")
    await chat.actor.idle()
    assert [each["actions"] for each in dividers(chat)] == [[], []]
    for topic in TOPICS:
        chat.model.add(reply(read(f"{topic}.txt")))
        await chat.run(f"And {topic}?")
    assert await in_view(chat) == ["apples"]
    assert "Scripted side reply" in chat.model.requests[-1].text


async def test_a_write_that_fails_leaves_the_history_whole(talked):
    chat = await talked()
    (chat.context.folder.artifacts / "task-view-turn-2.txt").mkdir(parents=True)
    assert (await in_view(chat), dividers(chat)) == (TOPICS, [])


@pytest.mark.parametrize(
    ("mode", "new"), [("off", is_new), ("shadow", is_new), ("on", UNSURE), ("on", DEAD)]
)
async def test_off_shadow_and_no_answer_set_nothing_aside(talked, mode, new):
    chat = await talked(mode, new)
    assert (await in_view(chat), dividers(chat)) == (TOPICS, [])
    advice = [each.advice[:26] for each in await chat.traced() if each.advice]
    assert advice == (["set aside 3 of 5 exchanges"] if mode == "shadow" else [])


async def test_a_hooks_words_for_the_chat_stay_and_those_for_one_message_go_with_it(talked):
    settings = hook("SessionStart", "echo Branch is main")
    settings += hook("UserPromptSubmit", "grep -q apples && echo Apples are in season; true")
    chat = await talked(settings=settings)
    assert "Apples are in season" in chat.model.requests[-1].text
    assert await in_view(chat) == ["drums", "eels"]
    told = chat.model.requests[-1].text
    assert told.count("Branch is main") == 1
    assert "Apples are in season" not in told
