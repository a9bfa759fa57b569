"""A new task sets aside the exchanges that it does not need."""

import re
from pathlib import Path

import pytest

from tests.engine.test_hooks import hook
from tests.support.checking import work
from tests.support.decision_server import DEAD, UNSURE
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, reached, read
from zengine_lsp.protocol.base import UserError

TOPICS = ["apples", "bricks", "clocks", "drums", "eels"]
FILES = {f"{topic}.txt": f"all about {topic}\n" + f"{'filler ' * 9}\n" * 600 for topic in TOPICS}
FILES["AGENTS.md"] = "Answer in rhyme."
NEW = "Now for something else entirely, the zebras"


def is_new(state):
    return "yes" if state["text"].startswith("Now") else "no"


@pytest.fixture
def talked(decide):
    async def talk(mode="on", needed="no", topics=TOPICS, first=(), words="", rule="no", **more):
        chat = await decide(
            features={"task_view": mode},
            answers={"new_task": is_new, "exchange_needed": needed, "standing_rule": rule},
            fallback=say("Ok."),
            files=FILES,
            **more,
        )
        chat.window.engine.start_indexing()
        await chat.window.project.index.ready()
        chat.decisions.answers["file_relevant"] = "no"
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
    assert (
        '- task-view-turn-2.txt: The user said "Tell me all you know of bricks" Files: br' in told
    )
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


async def test_a_later_task_brings_back_what_it_needs(talked):
    def needed(state):
        return "yes" if "bricks" in state["request"] and "bricks" in state["exchange"] else "no"

    chat = await talked(needed=needed)
    await in_view(chat)
    assert await in_view(chat, "Now back to the bricks that we had") == ["bricks", "eels"]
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
    chat = await talked(first=first, settings="decisions.task_view.keep_recent_exchanges = 1")
    assert await in_view(chat, text) == ["apples", "eels"]


async def test_an_exchange_about_a_file_that_may_matter_again_stays(talked):
    chat = await talked(settings="decisions.task_view.keep_recent_exchanges = 1")
    chat.decisions.answers["file_relevant"] = lambda it: UNSURE if "bricks" in it["path"] else "no"
    assert await in_view(chat, "Now build me a wall out of bricks") == ["bricks", "eels"]


@pytest.mark.parametrize(("rule", "is_kept"), [("yes", True), (UNSURE, True), ("no", False)])
async def test_a_message_that_set_a_rule_stays_in_view(talked, rule, is_kept):
    chat = await talked(words=", please" * 40 + ". Never use tabs.", rule=rule)
    assert await in_view(chat) == ["drums", "eels"]
    assert ("Never use tabs." in chat.model.requests[-1].text) == is_kept


@pytest.mark.parametrize(
    ("topics", "needed"),
    [(TOPICS[:2], "no"), (TOPICS, lambda state: "no" if "apples" in state["exchange"] else "yes")],
    ids=["under 30,000 tokens", "under 40%"],
)
async def test_a_small_gain_waits_until_the_cache_is_cold(talked, topics, needed):
    settings = "decisions.task_view.keep_recent_exchanges = 1"
    chat = await talked(topics=topics, needed=needed, settings=settings)
    assert await in_view(chat) == topics
    chat.context.state.replied_at -= 301
    assert "apples" not in await in_view(chat, "Go on")


async def test_a_cancelled_call_is_set_aside_with_its_result(talked):
    chat = await talked(settings="decisions.task_view.keep_recent_exchanges = 0")
    hold = Hold()
    chat.model.add(work(read("apples.txt")), say("", hold=hold))
    await chat.submit("Once more")
    await reached(hold.reached)
    await chat.send("chat/cancel")
    await chat.finished()
    assert await in_view(chat) == []


async def test_a_summary_is_kept_and_ends_the_offer_to_include(talked):
    chat = await talked(settings="decisions.task_view.keep_recent_exchanges = 0")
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
    ("mode", "needed"), [("off", "no"), ("shadow", "no"), ("on", UNSURE), ("on", DEAD)]
)
async def test_off_shadow_and_no_answer_set_nothing_aside(talked, mode, needed):
    chat = await talked(mode, needed)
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
