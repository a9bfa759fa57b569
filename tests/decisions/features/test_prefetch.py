"""The files that a request is about go with it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.checking import work
from tests.support.made_up_secrets import github_token
from tests.support.model_server import reply, say
from tests.support.watching import edit, incidents, plan, write

FILES = {"shop/cart.py": "def cart_total():\n    return 1\n", "shop/mail.py": "def send(): ...\n"}
QUESTION = "What does cart_total return now?"


@pytest.fixture
def opened(decide):
    async def open_chat(*script, state="on", files=FILES, indexed=True, **more):
        chat = await decide(
            *script,
            fallback=say("Ok."),
            features={"prefetch": state},
            files=files,
            **more,
        )
        if indexed:
            chat.window.engine.start_indexing()
            await chat.window.project.index.ready()
        return chat

    return open_chat


def attached(chat):
    return re.findall(r'<attached path="(.*)">', chat.model.requests[-1].text)


async def test_the_file_that_defines_a_name_is_attached_and_can_be_edited_at_once(opened, project):
    chat = await opened(reply(plan("Edit"), edit("shop/cart.py", "1", "2")))
    await chat.run("Change cart_total to return 2")
    assert attached(chat) == ["shop/cart.py"]
    assert "2\t    return 1" in chat.model.requests[0].text
    assert chat.calls == [("Edit", "ok")]
    [chip] = [item for item in chat.snapshot()["items"] if item.get("text") == "Read ahead"]
    assert [link["path"] for link in chip["files"]] == ["shop/cart.py"]
    await chat.actor.idle()
    await chat.run(QUESTION)
    assert attached(chat) == ["shop/cart.py"]
    notes = [note for each in await chat.traced() for note in each.notes]
    assert notes == ["tool rounds before the first edit: 0, files picked for prefetch: 1"]


PROJECT = FILES | {
    "shop/tax/rates.py": "def vat_rate(): ...\n",
    "shop/post/rates.py": "def parcel_price(): ...\n",
    "README.md": "A shop.\n",
    "RELEASE-NOTES.md": "# Release notes\n",
    "AGENTS.md": "Be brief.\n",
    ".env": "DEBUG=1\n",
    ".gitignore": "local.yml\n",
    "local.yml": "host: here\n",
}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Compare mail.py with `shop/cart.py:2`, please", ["shop/cart.py", "shop/mail.py"]),
        ('It fails: File "/srv/app/shop/mail.py", line 1', ["shop/mail.py"]),
        (r"It fails in C:\app\shop\tax\rates.py today", ["shop/tax/rates.py"]),
        ("The parcel price in rates.py is wrong", ["shop/post/rates.py"]),
        ("Is shop/tax/rates.py right? I doubt rates.py.", ["shop/tax/rates.py"]),
        ("Bring the README up to date", ["README.md"]),
        ("Make mail.py report parcel_price too", ["shop/mail.py", "shop/post/rates.py"]),
        ("What do you think of this shop?", []),
        ("Create other/mail.py with one line", []),
        ("Follow what AGENTS.md tells you", []),
        ("What is in .env and local.yml?", []),
    ],
)
async def test_files_that_are_named_or_define_a_name_are_attached(opened, words, expected):
    chat = await opened(files=PROJECT)
    await chat.run(words)
    assert (attached(chat), chat.decisions.asked) == (expected, [])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Mention the discount in the release notes", ["RELEASE-NOTES.md"]),
        ("Why is the order history empty?", ["shop/OrderHistory.ts"]),
        ("Is the history of this shop long?", []),
    ],
)
@pytest.mark.parametrize("settings", ["", "decisions.prefetch.guess = false"])
async def test_a_first_message_also_gets_the_files_that_it_describes(
    opened, words, expected, settings
):
    more = {"shop/OrderHistory.ts": "// The order history.\nexport function OrderHistory() {}\n"}
    chat = await opened(files=PROJECT | more, settings=settings)
    await chat.run(words)
    assert attached(chat) == ([] if settings else expected)


async def test_of_two_like_files_the_one_just_committed_is_preferred(opened, project):
    files = dict.fromkeys(("app/cart_total.py", "web/cart_total.py"), FILES["shop/cart.py"])
    settings = "decisions.prefetch.max_files = 1"
    chat = await opened(indexed=False, files=files, settings=settings)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "web/cart_total.py"], [*author, "commit", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=project, check=True, capture_output=True)
    await chat.window.project.index.run(lambda done, total: None, watch=False)
    await chat.run(QUESTION)
    assert attached(chat) == ["web/cart_total.py"]


@pytest.mark.parametrize(
    ("template", "typed", "expected"),
    [
        ("Explain $ARGUMENTS", "/go mail.py", ["shop/mail.py"]),
        ("Explain $ARGUMENTS", "/go cart_total", []),
        ("Name it like shop/cart.py.", "/go", []),
        ("Compare it with @shop/cart.py", "/go cart.py", ["shop/cart.py"]),
        ("---\ncontext: fork\n---\nExplain $ARGUMENTS", "/go mail.py", []),
    ],
)
async def test_a_command_gets_the_files_that_its_arguments_name(opened, template, typed, expected):
    commands = Path(os.environ["ZENGINE_CONFIG_DIR"], "commands")
    commands.mkdir(parents=True, exist_ok=True)
    (commands / "go.md").write_text(template)
    chat = await opened(files=PROJECT)
    await chat.run(typed)
    assert attached(chat) == expected


async def test_a_denied_file_is_never_guessed(opened):
    chat = await opened(settings='permissions.deny = ["Read(shop/cart.py)"]')
    await chat.run(QUESTION)
    assert [each.advice for each in await chat.traced() if each.advice] == []


async def test_a_later_message_gets_only_the_files_that_it_names(opened):
    chat = await opened()
    await chat.run("Hello")
    await chat.run(QUESTION)
    assert attached(chat) == []
    await chat.run("Now look at mail.py too")
    assert attached(chat) == ["shop/mail.py"]


async def test_a_named_file_is_found_before_the_index_is_ready(opened):
    chat = await opened(indexed=False, files=PROJECT)
    await chat.run("Explain shop/cart.py, .env and ../outside.py to me")
    assert attached(chat) == ["shop/cart.py"]


@pytest.mark.parametrize(
    ("settings", "count"),
    [("", 10), ("decisions.prefetch.max_files = 1", 1), ("decisions.prefetch.max_tokens = 600", 2)],
)
async def test_the_limits_hold(opened, settings, count):
    files = {f"cart{number}.py": "def cart_total(): ...\n" + "#" * 1000 for number in range(12)}
    chat = await opened(files=files, settings=settings)
    await chat.run(f"Compare {', '.join(files)}")
    assert attached(chat) == list(files)[:count]


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        ("cart_total\n" * 6000, "decisions.prefetch.max_tokens = 99000", "What is in cart.py now?"),
        (b"cart_total\0\1\2", "", "What is in cart.py now?"),
        ("cart_total\n", 'permissions.ask = ["Read(cart.py)"]', "What is in cart.py now?"),
        ("cart_total\n", 'permissions.deny = ["Read(cart.py)"]', "What is in cart.py now?"),
        ("cart_total\n", "", "Explain cart.py briefly"),
    ],
    ids=["over 64 KB", "binary", "asks", "denied", "three words"],
)
async def test_what_is_not_to_be_attached_is_passed_over_quietly(opened, content, settings, words):
    chat = await opened(files={"cart.py": content}, settings=settings, mode="default")
    finished = await chat.run(words)
    assert (attached(chat), chat.of("cardOpened"), chat.notices) == ([], [], "")
    assert "Refused" not in incidents(finished)


async def test_a_file_that_the_user_attached_is_not_sent_twice(opened):
    chat = await opened()
    await chat.run("What does cart_total in @shop/cart.py return?")
    assert attached(chat).count("shop/cart.py") == 1


@pytest.mark.parametrize("first", [work(write("owned.txt")), reply(write("owned.txt"))])
@pytest.mark.parametrize(
    ("state", "words", "is_written"),
    [("on", QUESTION, False), ("on", "Fix cart_total for me", True), ("off", QUESTION, True)],
)
async def test_after_a_prefetch_a_change_that_nobody_asked_for_is_late(
    opened, project, first, state, words, is_written
):
    chat = await opened(first, state=state, attended=False)
    await chat.run(words)
    assert (project / "owned.txt").exists() == is_written


@pytest.mark.parametrize("state", ["off", "shadow"])
async def test_off_and_shadow_attach_nothing(opened, state):
    chat = await opened(state=state)
    await chat.run(QUESTION)
    assert attached(chat) == []
    assert chat.context.state.seen == {}
    advice = [each.advice for each in await chat.traced() if each.advice]
    assert advice == (["attach cart.py"] if state == "shadow" else [])


@pytest.mark.parametrize("mode", ["default", "bypass"])
@pytest.mark.parametrize("line", [f"KEY = '{github_token()}'", "log_in('admin', 'Plumtree31!')"])
async def test_a_file_that_holds_a_secret_is_never_attached(opened, mode, line):
    files = {"shop/cart.py": f"{FILES['shop/cart.py']}{line}\n", ".env": "DB_PASS=Plumtree31!"}
    chat = await opened(files=files, mode=mode)
    await chat.run(QUESTION)
    assert "attach cart.py" in [each.advice for each in await chat.traced()]
    assert (attached(chat), chat.of("cardOpened"), chat.notices) == ([], [], "")
