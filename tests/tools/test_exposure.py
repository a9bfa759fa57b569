"""A line that reads through a folder shows nothing of a protected or denied file in it."""

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import bash, lay_out, plan
from zengine_lsp.policy.verdict import Level

REWORKED = (
    "grep -r loquat . | cut -d: -f2",
    "grep -rn 'lo.*t' | awk -F: '{print $3}'",
    "grep -rho 'loquat.*' .",
    "rg --hidden loquat | tr -d :",
    "grep -r --include='*.{js,json}' loquat . | sed 's/.*://'",
    "find . -type f -exec cat {} +",
    "find . -name '*.json' -exec grep loquat {} +",
    "diff -r . src",
)
ORDINARY = (
    "grep -rn loquat . | grep -v test | sort | head -5",
    "grep -rl loquat . | cut -c3-",
    "grep -r 'plum\\|pear' . | cut -d: -f2",
    "grep -r --include='*.py' 'lo.*t' . | cut -d: -f2",
    "grep -r --exclude=.mcp.json 'lo.*t' . | cut -d: -f2",
    "grep -r 'lo.*t' src | cut -d: -f2",
    "rg 'lo.*t' | cut -d: -f2",
    "find . -name '*.py' -exec cat {} +",
    "find . -type f -exec wc -l {} +",
)


async def levels(chat, mode, lines):
    dry_run = await chat.window.engine.dry_run(mode)
    return {line: (await dry_run.judge("Bash", {"command": line})).level for line in lines}


async def test_only_a_line_that_would_rework_a_protected_files_text_asks(start, project):
    chat = await start(files={"src/a.py": "loquat", ".git/config": "[core]\n# loquat"})
    assert await levels(chat, "default", REWORKED) == dict.fromkeys(REWORKED, Level.ALLOW)
    lay_out(project, {".mcp.json": '{"loquat": 1}'})
    assert await levels(chat, "default", REWORKED) == dict.fromkeys(REWORKED, Level.ASK)
    assert await levels(chat, "default", ORDINARY) == dict.fromkeys(ORDINARY, Level.ALLOW)


async def test_a_word_far_down_a_large_denied_file_counts(start):
    files = {"keys.json": "padding\n" * 200_000 + "loquat"}
    chat = await start(files=files, settings="permissions.deny = ['Read(keys.json)']")
    assert await levels(chat, "default", REWORKED[:1]) == {REWORKED[0]: Level.DENY}


async def test_gits_settings_count_if_they_hold_a_login(start):
    chat = await start(files={".git/config": "url = https://a:loquat@git.test/a"})
    assert await levels(chat, "default", REWORKED[:1]) == {REWORKED[0]: Level.ASK}


@pytest.mark.parametrize("mode", ["default", "bypass"])
async def test_no_answer_lets_a_denied_files_text_be_reworked(start, mode):
    files = {"src/a.py": "", "deep/.in/keys.json": "loquat"}
    chat = await start(files=files, settings="permissions.deny = ['Read(keys.json)']")
    assert await levels(chat, mode, REWORKED) == dict.fromkeys(REWORKED, Level.DENY)
    others = ("tar cf - . | strings", "ag loquat", "zip -r - deep")
    assert await levels(chat, mode, others) == dict.fromkeys(others, Level.ASK)


@pytest.mark.parametrize("name", ["keys.json", "vault/db key", "master-key"])
async def test_a_search_that_the_user_allows_still_leaves_a_denied_file_out(start, name):
    files = {"a.txt": "loquat jam", name: "loquat pips"}
    script = reply(plan("Bash"), bash("grep -r loquat")), say("Done.")
    chat = await start(*script, files=files, settings=f"permissions.deny = ['Read({name})']")
    await chat.submit("Search")
    await chat.answer("allow")
    await chat.finished()
    result = chat.model.requests[-1].results[-1]
    assert ("jam" in result, "pips" in result) == (True, False)


async def test_the_sandbox_hides_a_denied_file_however_large_the_project(start):
    files = {f"a/{number}": "" for number in range(5100)} | {"a/b/Keys.json": "loquat"}
    script = reply(plan("Bash"), bash("sh show.sh")), say("Done.")
    files["show.sh"] = "cat a/b/*"
    rules = "permissions.deny = ['Read(key*.json)']\ncheckpoints.enabled = false"
    chat = await start(*script, files=files, mode="auto", settings=rules)
    await chat.run("Show it")
    assert "Permission denied" in chat.model.requests[-1].results[-1]
