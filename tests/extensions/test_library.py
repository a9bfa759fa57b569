"""Finding commands, skills and subagents, as people really write them."""

from pathlib import Path

import pytest

from tests.support.watching import lay_out
from zengine_lsp.extensions.library import load_library

SKILL = "---\nname: pdf\ndescription: Use when: a café sends PDFs\n---\nFill the form.\n"


@pytest.fixture
def library(project, environment):
    def load(files=()):
        lay_out(project, dict(files))
        return load_library((project,), environment)

    return load


@pytest.mark.parametrize(
    "content",
    [
        SKILL,
        *(SKILL.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        SKILL.replace("\n", "\r\n"),
        f"\x1b[1m{SKILL}\x1b[0m",
        "\n" + SKILL.replace("---\n", "--- \n"),
        SKILL.replace("name: pdf", 'Name : "pdf"  # short').replace("\nd", "\n# note\nD"),
        SKILL.replace("Use when: a", ">-\n  Use when:\n  a"),
        SKILL.replace("Use when: a", "Use when:\n  a"),
        SKILL.replace("Use when: a café sends PDFs", r'"Use when: a caf\u00e9 sends PDFs"'),
        SKILL.replace("name: pdf", "tags: [a, {\nmetadata:\n  name: other\nname: pdf"),
    ],
)
def test_the_way_front_matter_is_written_makes_no_difference(library, content):
    (skill,) = library({".claude/skills/folder/skill.md": content}).skills
    assert (skill.name, skill.description) == ("pdf", "Use when: a café sends PDFs")
    assert skill.template == "Fill the form."


@pytest.mark.parametrize(
    "written",
    [
        "Bash(git commit -m #1, x:*), Read",
        "Bash(git commit -m #1, x:*) Read  # why",
        "['Bash(git commit -m #1, x:*)', \"Read\"]",
        "\n- Bash(git commit -m #1, x:*)\n- Read",
    ],
)
def test_tools_are_listed_in_any_style(library, written):
    content = f"---\nallowed-tools: {written}\nargument-hint: [a] [b]\n---\nGo"
    (command,) = library({".claude/commands/go.md": content}).commands
    assert command.allowed_tools == ("Bash(git commit -m #1, x:*)", "Read")
    assert command.hint == "[a] [b]"


GUARDED = "description: d\ntools: Read\nhooks:\n  PreToolUse:\n    - command: ./guard.sh"


@pytest.mark.parametrize(
    "head",
    [
        GUARDED.replace(" ", "\N{NO-BREAK SPACE}"),
        GUARDED.replace("tools:", "tools\N{NO-BREAK SPACE}:"),
        GUARDED.replace("tools: ", "tools\N{FULLWIDTH COLON}"),
    ],
)
def test_a_guard_holds_however_its_spaces_and_colons_were_typed(library, head):
    agent = library({".claude/agents/db.md": f"---\n{head}\n---\nGo"}).agent("db")
    assert agent.tools == ("Read",)
    assert [(event, it.command) for event, it in agent.guards.hooks] == [
        ("PreToolUse", "./guard.sh")
    ]


def test_a_subagent_whose_hooks_lost_their_indentation_does_not_run_without_them(library):
    head = GUARDED.replace("  PreToolUse", "PreToolUse")
    found = library({".claude/agents/db.md": f"---\n{head}\n---\nGo"})
    assert found.agent("db") is None
    assert "Indent them below `hooks:`" in found.skipped[0].reason


def test_the_project_comes_before_the_user(library, environment):
    lay_out(Path.home(), {".claude/commands/a.md": "user", ".claude/commands/b.md": "user"})
    lay_out(environment["ZENGINE_CONFIG_DIR"], {"commands/git/c.md": "# Own"})
    found = library({".claude/commands/A.md": "claude", ".z-engine/commands/a.md": "first"})
    assert {each.name: each.description for each in found.commands} == {
        "a": "first",
        "git:c": "Own",
        "b": "user",
    }
    assert ["has the same name" in each.reason for each in found.skipped] == [True, True]


def test_a_readme_is_a_command_or_a_subagent_unless_it_only_describes_its_folder(library):
    found = library(
        {
            ".claude/commands/README.md": "# Our commands",
            ".claude/commands/docs/readme.md": "Write the README.",
            ".claude/agents/readme.md": "# Our subagents",
            ".claude/agents/docs/README.md": "---\nname: writer\ndescription: Writes one\n---\nGo",
        }
    )
    assert [each.name for each in found.definitions if each.path] == ["docs:readme", "writer"]
    assert found.skipped == ()


def test_agents_join_and_replace_the_built_in_ones(library):
    found = library(
        {
            ".claude/agents/x.md": "---\nname: explore\ndescription: Mine\ntools: read, Task(a)\n"
            "model: inherit\n---\nLook.",
            ".z-engine/agents/team/fixer.md": "---\ndescription: Fixes\nmodel: haiku\n---\nFix.",
        }
    )
    assert [each.name for each in found.agents] == ["fixer", "explore", "general", "plan", "review"]
    explore, fixer = found.agent("Explore"), found.agent("fixer")
    assert (explore.prompt, explore.tools, explore.model) == ("Look.", ("Read", "Agent"), None)
    assert (fixer.tools, fixer.model) == (None, "haiku")
    assert found.agent("general-purpose").name == "general"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("commands/a.md", "---\ndescription: a\nGo", "never ends"),
        ("commands/a.md", "---\ndescription: a\n---\n", "no instructions"),
        ("commands/a.md", b"PK\x03\x04\x00\x00", "not text"),
        pytest.param("commands/a.md", "a" * 1_000_001, "larger than 1 MB", id="large"),
        ("commands/a?.md", "Go", "cannot be typed"),
        ("skills/a.md", SKILL, "folder of its own"),
        ("skills/a/notes.md", SKILL, "no SKILL.md"),
        ("agents/a.md", "Be good.", "no description"),
    ],
)
def test_a_file_that_cannot_be_used_is_skipped_with_the_reason(library, name, content, reason):
    found = library({f".claude/{name}": content, ".claude/commands/good.md": "Go"})
    (skipped,) = found.skipped
    assert reason in skipped.reason
    assert [each.name for each in found.commands] == ["good"]


@pytest.mark.parametrize("link", ["", "skills", "skills/pdf", "skills/pdf/SKILL.md"])
def test_only_the_user_may_link_to_files_outside(project, library, link):
    outside = project.parent / "outside"
    lay_out(outside, {"skills/pdf/SKILL.md": SKILL})
    for top, names in ((project, []), (Path.home(), ["pdf"])):
        path = top / ".claude" / link
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(outside / link)
        assert [skill.name for skill in library().skills] == names
        assert "leads outside the project" in library().skipped[0].reason


def test_a_link_cannot_pass_a_private_file_off_as_a_command(project, library):
    lay_out(project, {".env": "KEY=1", ".claude/commands/good.md": "Go"})
    (project / ".claude/commands/env.md").symlink_to(project / ".env")
    (project / ".claude/commands/loop").symlink_to(project / ".claude/commands")
    assert {each.template for each in library().commands} == {"Go"}


def test_a_subfolder_has_what_the_folders_above_it_in_its_repository_have(project, library):
    above = {
        ".git/HEAD": "",
        ".claude/commands/a.md": "top",
        ".claude/commands/b.md": "Run ${CLAUDE_PROJECT_DIR}/x",
        ".claude/skills/pdf/SKILL.md": SKILL,
        ".claude/agents/fixer.md": "---\ndescription: Fixes\n---\nFix.",
    }
    lay_out(project.parent, above)
    found = library({".claude/commands/a.md": "near"})
    assert [each.template for each in found.commands] == ["near", f"Run {project.parent}/x"]
    assert found.readable_folders == (project.parent / ".claude/skills/pdf",)
    assert found.skill("pdf").root == found.agent("fixer").guards.origin.root == project


def test_a_skill_comes_before_a_command_of_its_name(library):
    found = library({".claude/commands/pdf.md": "Go", ".claude/skills/pdf/SKILL.md": SKILL})
    assert [each.template for each in found.callable_by_user] == ["Fill the form."]
    assert "The skill" in found.skipped[0].reason
