"""AGENTS.md, CLAUDE.md and /remember."""

import os
import re
from pathlib import Path

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import lay_out, read
from zengine_lsp.protocol.base import UserError


async def test_they_come_from_the_users_folder_and_from_the_repository_root_down(start, project):
    lay_out(os.environ["ZENGINE_CONFIG_DIR"], {"AGENTS.md": "rule-user"})
    lay_out(Path.home(), {".claude/CLAUDE.md": "rule-claude"})
    lay_out(project.parent, {".git/HEAD": "", "CLAUDE.md": "rule-top"})
    names = {"agents.md": "\ufeffrule-own\r\n".encode("utf-16-le"), "CLAUDE.local.md": "rule-local"}
    chat = await start(say("Ok."), files=names | {"sub/AGENTS.md": "rule-nested"})
    await chat.run("my-request")
    text = chat.model.requests[0].text
    order = ["rule-claude", "rule-user", "rule-top", "rule-own", "rule-local", "my-request"]
    assert sorted(order, key=text.index) == order
    assert "rule-nested" not in text


async def test_a_nested_file_is_told_once_when_a_file_below_it_is_first_touched(start):
    chat = await start(
        reply(read("a/b/x.txt")),
        reply(read("a/y.txt")),
        say("Ok."),
        say("Ok."),
        files={"a/AGENTS.md": "rule-a", "c/AGENTS.md": "rule-c", "a/b/x.txt": "", "a/y.txt": ""},
    )
    await chat.run("Go")
    await chat.run("Again")
    assert [request.text.count("rule-a") for request in chat.model.requests] == [0, 1, 1, 1]
    assert "rule-c" not in chat.model.requests[-1].text


async def test_a_change_on_disk_is_told_at_the_next_turn_and_a_summary_keeps_it(start, project):
    chat = await start(*[say("Ok.")] * 4, files={"AGENTS.md": "rule-old"})
    await chat.run("One")
    (project / "AGENTS.md").write_text("rule-new")
    await chat.run("Two")
    await chat.submit("/compact")
    await chat.run("Three")
    (project / "AGENTS.md").unlink()
    await chat.run("Four")
    _, second, third, fourth = chat.model.requests
    assert "rule-new" in second.last
    assert ["rule-old" in third.text, "rule-new" in third.text] == [False, True]
    assert "no longer apply" in fourth.last


async def test_a_copy_is_told_once_and_an_import_is_followed(start):
    text = "rule-main\n@docs/style.md\n"
    chat = await start(
        say("Ok."), files={"AGENTS.md": text, "CLAUDE.md": text, "docs/style.md": "rule-style"}
    )
    await chat.run("Go")
    assert [chat.model.requests[0].text.count(rule) for rule in ("rule-main", "rule-style")] == [
        1,
        1,
    ]


async def test_no_link_or_import_reaches_outside_the_project_or_past_a_rule(start, project):
    lay_out(project.parent, {"private.txt": "outside-text"})
    (project / "CLAUDE.md").symlink_to("../private.txt")
    chat = await start(
        say("Ok."),
        files={"AGENTS.md": "@../private.txt\n@prod.env\n", "prod.env": "denied-text"},
        settings='permissions.deny = ["Read(*.env)"]',
    )
    await chat.run("Go")
    assert "-text" not in chat.model.requests[0].text
    with pytest.raises(UserError, match="outside the project"):
        (project / "AGENTS.md").unlink()
        await chat.submit("/remember Overwrite it")


async def test_remember_appends_once_to_the_file_that_the_project_has(start, project):
    chat = await start(say("Ok."), files={"CLAUDE.md": b"# Rules\r\n- One"}, mode="plan")
    for words in ("Use pnpm", "Use pnpm", "--local Mine", "--user Everywhere"):
        await chat.submit(f"/remember {words}")
    assert (project / "CLAUDE.md").read_bytes() == b"# Rules\r\n- One\r\n- Use pnpm\r\n"
    assert (project / "AGENTS.local.md").read_text() == "- Mine\n"
    await chat.run("Go")
    assert "- Everywhere" in chat.model.requests[0].text
    with pytest.raises(UserError, match="Say what to remember"):
        await chat.submit("/remember")


async def test_files_that_have_not_changed_are_neither_told_again_nor_withdrawn(start):
    files = {"AGENTS.md": "rule-long\n" + "More.\n" * 6000, "p/x": "", "q/x": ""}
    files |= {"p/AGENTS.md": "rule-twin", "q/AGENTS.md": "rule-twin"}
    script = [reply(read("p/x")), reply(read("q/x")), *[say("Ok.")] * 3]
    chat = await start(*script, files=files, settings="model.context_window = 32000")
    for text in ("One", "Two", "Three"):
        await chat.run(text)
    sent = chat.model.requests[-1].text
    assert [sent.count(each) for each in ("rule-long", "rule-twin", "no longer")] == [1, 2, 0]
    assert chat.notices.count("is cut to") == 1


async def test_an_import_may_stand_anywhere_but_in_code(start):
    text = (
        "See @README, and (@docs/a.md).\n- git: **@docs/b.md#top**\n请看@docs/my\\ c.md。\n"
        "Not `@docs/x.md`, me@docs/x.md, @types/node or @alice.\n```\n@docs/x.md\n```\n"
    )
    files = {f"docs/{name}.md": f"rule-{name}" for name in ("b", "my c", "x")}
    files["docs/de\u0301.md"] = "rule-d"
    files |= {"CLAUDE.md": text, "README": "rule-readme", "docs/a.md": "rule-a, and @d\u00e9.md"}
    chat = await start(say("Ok."), files=files)
    await chat.run("Go")
    told = re.findall(r"rule-(\w+)", chat.model.requests[0].text)
    assert (told, chat.notices) == (["readme", "a", "d", "b", "my"], "")


async def test_a_missing_import_is_reported(start):
    chat = await start(say("Ok."), files={"CLAUDE.md": "Follow @docs/gone.md.\n@~/.claude/lost\n"})
    await chat.run("Go")
    assert "CLAUDE.md imports @docs/gone.md, but there is no such file" in chat.notices
    assert "@~/.claude/lost" in chat.notices


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("gbk", "所有注释都用中文。"),
        ("shift_jis", "コメントはすべて日本語で書いてください。"),
        ("cp1251", "Пишите все комментарии по-русски."),
        ("cp866", "Пишите все комментарии по-русски."),
        ("mac-cyrillic", "Пишите все комментарии по-русски. Проверяйте каждое изменение."),
        ("cp850", "Prüfe jede Änderung, und erkläre größere Schritte ausführlich."),
        ("mac-roman", "Écrivez les commentaires en français, et vérifiez chaque étape."),
        ("cp1125", "Пишіть коментарі українською. Перевіряйте кожну зміну."),
        ("cp1252", "Écrivez les commentaires en français."),
        ("cp1250", "Używaj języka polskiego."),
        ("cp1250", "Piš česky, prosím."),
    ],
)
async def test_a_legacy_encoding_arrives_intact(start, codec, text):
    names = ("AGENTS.md", ".claude/rules/a.md")
    chat = await start(
        say("Ok."), files={name: f"# Rules\n{text}\n".encode(codec) for name in names}
    )
    await chat.run("Go")
    assert chat.model.requests[0].text.count(text) == 2


async def test_instructions_and_commands_whose_encoding_is_in_doubt_are_named(start):
    names = ("AGENTS.md", ".claude/commands/short.md")
    files = dict.fromkeys(names, "Пиши кратко\n".encode("cp866"))
    clear = "请写得简短一些。每次修改之后都要运行全部测试。".encode("gbk")
    chat = await start(say("Ok."), files={**files, "CLAUDE.md": clear})
    await chat.run("/short")
    for name in names:
        assert f"{name}: It is not UTF-8 and its encoding is not certain" in chat.notices
    assert "CLAUDE.md" not in chat.notices
    await chat.submit("/doctor")
    report = chat.of("itemUpdated")[-1]["item"]["text"]
    [line] = [each for each in report.splitlines() if "short.md: It is not UTF-8" in each]
    assert "Encoding" in line and "Skipped" not in line


async def test_rules_hold_always_or_once_a_file_that_they_name_is_touched(start, project):
    lay_out(Path.home(), {".claude/rules/mine.md": "rule-mine"})
    above = {".git/HEAD": "", ".claude/CLAUDE.md": "rule-top", ".claude/rules/a/b.md": "rule-deep"}
    above[".claude/rules/views.md"] = "---\npaths: project/**/*.{ts,tsx}\n---\nrule-views"
    lay_out(project.parent, above)
    files = {".claude/rules/sql.md": '---\npaths:\n  - "*.sql"\n---\nrule-sql'}
    files |= {"db/a.sql": "", "ui/a.tsx": ""}
    script = [reply(read("db/a.sql")), reply(read("ui/a.tsx")), say("Ok."), say("Ok.")]
    chat = await start(*script, files=files)
    await chat.run("Go")
    await chat.run("Again")
    told = [re.findall(r"rule-(\w+)", request.text) for request in chat.model.requests]
    assert told == [["mine", "top", "deep"]] * 2 + [["mine", "top", "deep", "views"]] * 2
    assert "no longer" not in chat.model.requests[-1].text


async def test_a_project_imports_from_home_only_what_the_user_has_approved(start, project):
    home = {".claude/CLAUDE.md": "@~/own.txt", "own.txt": "rule-own", "late.md": "rule-late"}
    lay_out(Path.home(), home | {".claude/x.md": "rule-x", ".claude/keys.json": "rule-keys"})
    text = "@~/.claude/x.md @~/.claude/keys.json @.git/config"
    chat = await start(*[say("Ok.")] * 4, files={"CLAUDE.md": text, ".git/config": "# rule-git"})
    await chat.run("One")
    assert "outside the project. To allow it, send /trust" in chat.notices
    await chat.submit("/trust")
    await chat.run("Two")
    (project / "CLAUDE.md").write_text(f"{text} @~/late.md")
    await chat.run("Three")
    assert "late.md" in (await chat.answer("trust"))["preview"]["text"]
    await chat.run("Four")
    told = [re.findall(r"rule-(\w+)", request.text) for request in chat.model.requests]
    assert told == [["own"], ["own", "x"], ["own", "x"], ["own", "x", "late"]]
