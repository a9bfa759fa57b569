import pytest

from tests.support.decision_server import DEAD
from tests.support.model_server import reply, say
from tests.support.watching import bash, plan, read, write
from zengine_lsp.store.offers import OfferBudget, UnusedOffers


def writing(*names, content="new\n"):
    return reply(plan("Write"), *(write(name, content) for name in names)), say("Done.")


@pytest.fixture
def suggesting(decide):
    async def start_chat(*script, mode="on", answer=DEAD, **more):
        features, answers = {"review_suggest": mode}, {"sensitive_file": answer}
        chat = await decide(*script, features=features, answers=answers, fallback=say("OK"), **more)
        await chat.run("Go")
        return chat

    return start_chat


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("src/auth/check.py", "authentication code"),
        ("web/LoginForm.tsx", "authentication code"),
        ("db/migrate/0002_orders.rb", "database migrations"),
        (".github/workflows/test.yml", "CI configuration"),
    ],
)
async def test_path_rules_need_no_model(suggesting, name, kind):
    chat = await suggesting(*writing(name))
    assert (await chat.card())["title"] == f"These changes touch {kind}. Run a review?"


async def test_a_file_that_a_command_deleted_prompts_it(suggesting):
    chat = await suggesting(reply(plan("Bash"), bash("rm old.txt")), files={"old.txt": "x"})
    assert "files deleted by a command" in (await chat.card())["title"]


@pytest.mark.parametrize("commands", [("echo 1 > repro.py", "rm repro.py"), ("mv old.txt b.txt",)])
async def test_a_scratch_file_or_a_move_is_no_deletion(suggesting, commands):
    chat = await suggesting(reply(plan("Bash"), *map(bash, commands)), files={"old.txt": "x"})
    assert (chat.calls, chat.of("cardOpened")) == ([("Bash", "ok")] * len(commands), [])


async def test_ordinary_files_and_look_alikes_prompt_nothing(suggesting):
    chat = await suggesting(
        *writing("author.py", "tests/test_auth.py", "docs/login.md"), answer="yes"
    )
    assert chat.of("cardOpened") == []


@pytest.mark.parametrize(("answer", "cards"), [("yes", 1), ("no", 0), (DEAD, 0)])
async def test_the_model_judges_other_files_that_look_sensitive(suggesting, answer, cards):
    chat = await suggesting(*writing("billing.py", "colours.py"), answer=answer)
    assert chat.decisions.states("sensitive_file") == [{"path": "billing.py"}]
    assert len(chat.of("cardOpened")) == cards


async def test_run_review_reviews_the_files(suggesting):
    chat = await suggesting(*writing("auth.py"))
    await chat.answer("review")
    await chat.finished()
    assert chat.of("turnStarted")[-1]["item"]["text"] == "/review auth.py"
    assert "asks for a code review" in chat.model.requests[2].last


async def test_each_file_is_suggested_once_and_not_now_ends_it(suggesting):
    again = reply(plan("Write"), read("auth.py"), write("auth.py", "other\n")), say("Done.")
    chat = await suggesting(*writing("auth.py"), *again, *writing("login.py"), *writing("jwt.py"))
    await chat.card()
    await chat.run("Again")
    await chat.run("More")
    assert (await chat.answer("dismiss"))["text"] == "login.py"
    await chat.run("The last")
    assert len(chat.of("cardOpened")) == 2


async def test_an_unused_offer_is_not_repeated_in_the_next_chats_until_a_review_is_run(suggesting):
    first = await suggesting(*writing("auth.py"))
    assert (await suggesting(*writing("login.py"))).of("cardOpened") == []
    await first.answer("review")
    await first.finished()
    assert (await (await suggesting(*writing("sso.py"))).card())["text"] == "sso.py"


async def test_a_deletion_is_told_in_every_chat(suggesting):
    for name in ("a.txt", "b.txt"):
        chat = await suggesting(reply(plan("Bash"), bash(f"rm {name}")), files={name: "x"})
        assert (await chat.card())["text"] == name


async def test_a_project_gets_three_cards_and_the_last_is_kept_for_a_deletion(suggesting):
    turns = [writing(name) for name in ("auth.py", "migrations/2.py", "Jenkinsfile")]
    turns += [[reply(plan("Bash"), bash(f"rm {name}"))] for name in ("auth.py", "Jenkinsfile")]
    chats = [await suggesting(*turn) for turn in turns]
    assert [len(chat.of("cardOpened")) for chat in chats] == [1, 1, 0, 1, 0]


async def test_messages_earn_a_project_its_cards_back(suggesting):
    chat = await suggesting(*writing("auth.py"))
    budget = chat.context.offer_budget
    assert budget.spend(is_important=False)
    for _ in range(131):
        budget.count_message()
    chats = [await suggesting(*writing(name)) for name in ("migrations/2.py", "migrations/3.py")]
    assert [len(each.of("cardOpened")) for each in chats] == [0, 1]


def test_cards_come_back_with_messages_and_never_pass_three_in_a_hundred(tmp_path):
    budget, shown = OfferBudget(tmp_path, tmp_path), []
    for message in range(1, 301):
        budget.count_message()
        if budget.spend(is_important=True):
            shown.append(message)
    assert shown == [1, 2, 3, 134, 167, 200, 234, 267, 300]
    next((tmp_path / "offers").iterdir()).write_bytes(b"[")
    assert budget.spend(is_important=False)


def test_an_unused_offer_counts_for_a_week_and_a_damaged_record_not_at_all(tmp_path):
    unused, day = UnusedOffers(tmp_path, tmp_path), 24 * 3600
    unused.add(["CI configuration"], now=0)
    assert (unused.kinds(6 * day), unused.kinds(8 * day)) == ({"CI configuration"}, set())
    next((tmp_path / "offers").iterdir()).write_bytes(b'{"\xff')
    assert unused.kinds(day) == set()


@pytest.mark.parametrize(("mode", "traced"), [("shadow", 1), ("off", 0)])
async def test_shadow_and_off_show_no_card(suggesting, mode, traced):
    chat = await suggesting(*writing("auth.py"), mode=mode)
    assert len(await chat.traced()) == traced
    assert chat.of("cardOpened") == []
