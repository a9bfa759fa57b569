import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as some

from tests.support.buffer_editor import BufferEditor
from tests.support.tool_caller import ToolCaller
from zengine_lsp.text.encodings import decode
from zengine_lsp.tools.tool import ToolError


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            b"red\r\ngreen\r\nblue\nplum\r\n",
            "red\ngreen",
            "red\nlime\nmint",
            b"red\r\nlime\r\nmint\r\nblue\nplum\r\n",
        ),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nb\nB\nc\n", b"a\r\nb\nB\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n"),
        (b"# Gr\xfc\xdfe\nlimit = 5\n", "limit = 5", "limit = 6", b"# Gr\xfc\xdfe\nlimit = 6\n"),
        (b"\xef\xbb\xbfa = 1\n", "a = 1", "b = 1", b"\xef\xbb\xbfb = 1\n"),
        (b"north\nsouth", "south", "south\neast", b"north\nsouth\neast"),
        (b"north\nsouth", "north", "up", b"up\nsouth"),
        (b"north\nsouth", "south\n", "south\neast\n", b"north\nsouth\neast"),
        (b"a\r\nb", "a\nb\n", "a\nc\n", b"a\r\nc"),
        (b"a\rb\rc\r", "a\nb", "a\nx\nb", b"a\rx\rb\rc\r"),
        (b"# Gr\xfc\xdfe\nn = 1\n", "1", "'é'", b"# Gr\xfc\xdfe\nn = '\xe9'\n"),
        (b"a\n", "a", r"\1 \g<0> $&", b"\\1 \\g<0> $&\n"),
        (
            b"note:\n\techo it\xe2\x80\x99s ok  \n\techo one\n",
            "    echo it's ok\n    echo one",
            "    echo it's ok\n    echo two",
            b"note:\n\techo it\xe2\x80\x99s ok  \n\techo two\n",
        ),
        (
            b"\tsay(\xe2\x80\x9chi\xe2\x80\x9d, 1)  \r\n",
            '  say("hi", 1)\n',
            '  say("hi", 2)\n  done()\n',
            None,
        ),
        (
            b"\tsay(\xe2\x80\x9chi\xe2\x80\x9d, 1)  \r\n",
            '  say("hi", 1)\n',
            '  say("hi", 2)\n',
            b"\tsay(\xe2\x80\x9chi\xe2\x80\x9d, 2)  \r\n",
        ),
        (
            b"\tif a:\n\t\tb\n",
            "  if a:\n    b",
            "  if a:\n    b\n    c",
            b"\tif a:\n\t\tb\n\t\tc\n",
        ),
        (b"\tif a:\n\t\tb\n", "  if a:\n    b", "  if a:\n    if b:\n      c", None),
        (b"\ta\n\t\ta\n", "  a", "  b", None),
    ],
)
async def test_an_edit_changes_only_what_was_asked_or_is_refused(
    call, file, before, old, new, after
):
    file.write_bytes(before)
    if after is None:
        with pytest.raises(ToolError, match="nearest text differs only in tabs"):
            await call.edit(file, old, new)
    else:
        await call.edit(file, old, new)
    assert file.read_bytes() == (after or before)


some_lines = some.lists(
    some.tuples(some.text("ab \té\f", max_size=4), some.sampled_from(["\n", "\r\n"])), max_size=6
)
ENCODINGS = [
    (b"", "utf-8"),
    (b"", "latin-1"),
    (b"\xef\xbb\xbf", "utf-8"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
    (b"\xff\xfe\0\0", "utf-32-le"),
]


@settings(
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    parts=some.tuples(some_lines, some_lines, some_lines),
    last=some.sampled_from(["", "end"]),
    encoding=some.sampled_from(ENCODINGS),
    hunks=some.sampled_from([None, {0}, {1}]),
    habit=some.sampled_from([None, "evens_endings", "adds_final_newline"]),
)
def test_edits_and_hunk_choices_change_no_other_byte(file, parts, last, encoding, hunks, habit):
    head, middle, tail = ("".join(body + end for body, end in part) for part in parts)
    mark, codec = encoding

    def data(first, second):
        return mark + f"{head}{first}\r\nkept\n{middle}{second}\n{tail}{last}".encode(codec)

    file.write_bytes(data("ONE", "TWO"))
    call = ToolCaller(file.parent, {})
    if habit and not mark:
        call.attach(BufferEditor(**{habit: True})).open(file, codec)
    # A lone accent among a few bytes may be another alphabet's, and a model quotes what it saw.
    seen = decode(file.read_bytes()).text.replace("\r\n", "\n")
    quoted = seen.partition("ONE")[2].partition("TWO")[0]
    anyio.run(lambda: call.edit(file, f"ONE{quoted}TWO", f"1{quoted}2", hunks=hunks))
    assert file.read_bytes() == data("ONE" if hunks == {1} else "1", "TWO" if hunks == {0} else "2")


async def test_a_character_that_the_encoding_lacks_is_refused_before_approval(call, file):
    file.write_bytes(b"# Gr\xfc\xdfe\n")
    with pytest.raises(ToolError, match="cp1252, cannot hold '中'"):
        await call.edit(file, "#", "中", during_approval=pytest.fail)


@pytest.mark.parametrize("start", ["Grüße".encode() + b"\xff", "Привет".encode() + b"\xff"])
async def test_a_file_of_unknown_encoding_takes_only_ascii(call, file, start):
    file.write_bytes(start + b" = 1")
    with pytest.raises(ToolError, match="encoding is unknown, so 'é'"):
        await call.edit(file, "1", "é", during_approval=pytest.fail)
    await call.edit(file, "1", "2")
    assert file.read_bytes() == start + b" = 2"


async def test_an_edit_needs_a_fresh_read_but_not_after_its_own_write(call, file):
    def edit(old, new):
        return call("Edit", file_path="a.py", old_string=old, new_string=new)

    with pytest.raises(ToolError, match="have not read it"):
        await edit("1", "2")
    await call("Read", file_path="a.py")
    await edit("1", "2")
    output = await edit("2", "3")
    assert (output.summary, output.changed, output.link.line) == ("+1 -1", (file,), 1)
    assert output.preview.diff == "@@ -1,1 +1,1 @@\n-w = 2\n+w = 3\n"
    file.write_text("w = 3  # by hand\n")
    with pytest.raises(ToolError, match="changed since you read it"):
        await edit("3", "4")


async def test_an_ambiguous_quote_names_its_places(call, file):
    file.write_text("a\na\na\n")
    with pytest.raises(ToolError, match=r"2 places \(lines 1, 2\)"):
        await call.edit(file, "a\na", "b")
    await call.edit(file, "a", "b", replace_all=True)
    assert file.read_text() == "b\nb\nb\n"


@pytest.mark.parametrize(
    ("old", "advice"),
    [
        (
            "def total(items):\n    return sum(item)",
            "at line 52.*\n51\tdef total.*\n52\t    return",
        ),
        ("51\tdef total(items):", "line numbers"),
        ("entirely unrelated words", "Nothing in the file is like it"),
        ("", "only creates a file"),
    ],
)
async def test_a_failed_match_says_what_to_do(call, file, old, advice):
    file.write_text("x = 0\n" * 50 + "def total(items):\n    return  sum(prices)\n")
    with pytest.raises(ToolError, match=advice):
        await call.edit(file, old, "new")


async def test_an_edit_whose_text_went_during_approval_is_refused(call, file):
    with pytest.raises(ToolError, match=r"changed while.*not found"):
        await call.edit(file, "w = 1", "w = 2", during_approval=lambda: file.write_text("gone\n"))


async def test_an_edit_does_not_follow_a_link_that_moved_during_approval(call, file):
    link, other = file.with_name("link"), file.with_name("other")
    link.symlink_to(file)
    other.write_text("w = 1\n")
    with pytest.raises(ToolError, match="another file"):
        await call.edit(
            link, "1", "2", during_approval=lambda: (link.unlink(), link.symlink_to(other))
        )
    assert file.read_text() == other.read_text() == "w = 1\n"


async def test_a_partial_accept_says_what_was_applied_and_rejected(call, file):
    file.write_text("a\n-\na\n")
    output = await call.edit(file, "a", "b", replace_all=True, hunks={1})
    assert file.read_text() == "a\n-\nb\n"
    assert "Accepted:\n@@ -3,1 +3,1 @@\n-a\n+b\nRejected:\n@@ -1,1 +1,1 @@\n-a\n+b" in output.text


async def test_a_partial_accept_of_changed_text_is_refused(call, file):
    file.write_text("a\n-\na\n")
    with pytest.raises(ToolError, match="changed while"):
        await call.edit(
            file,
            "a",
            "b",
            replace_all=True,
            hunks={1},
            during_approval=lambda: file.write_text("a"),
        )


async def test_accepting_no_hunk_of_a_new_file_creates_nothing(call, project):
    with pytest.raises(ToolError, match="rejected every hunk"):
        await call("Write", file_path="new.txt", content="a\n", hunks=set())
    assert not (project / "new.txt").exists()


async def test_an_unsaved_edit_is_disclosed_to_model_and_user(call, file):
    editor = call.attach(BufferEditor(can_save=False))
    editor.open(file)
    editor.type(file, "w = 1\nmine = 7\n")
    output = await call.edit(file, "w = 1", "w = 2")
    assert "not saved yet" in output.notice and output.notice in output.text


async def test_an_edit_is_saved_if_it_is_on_disk_though_the_editor_did_not_say_so(call, file):
    class Silent(BufferEditor):
        async def save(self, path):
            return not await super().save(path)

    call.attach(Silent()).open(file)
    assert (await call.edit(file, "w = 1", "w = 2")).notice is None


async def test_formatting_on_save_is_kept_and_shown(call, file):
    editor = call.attach(BufferEditor())
    editor.open(file)
    editor.on_save = lambda text: text.replace("'", '"')
    output = await call.edit(file, "1", "'one'")
    assert file.read_text() == 'w = "one"\n' and '+w = "one"' in output.text


async def test_only_new_errors_in_source_files_are_reported(call, file):
    editor = call.attach(BufferEditor())
    editor.has_language_features = True
    file.write_text("w = 1\nBAD old\n")
    output = await call.edit(file, "w = 1", "meh\nBAD new")
    assert output.text.endswith("new errors in the file:\nline 2: error: BAD new (checker)")
    await call("Write", file_path="notes.txt", content="BAD\n")
    assert set(editor.asked) == {file}


async def test_a_cancel_after_the_write_still_reports_the_edit(call, file):
    editor = call.attach(BufferEditor())
    editor.has_language_features = True

    async def cancel_while_waiting(path, wait_ms):
        if wait_ms:
            scope.cancel()
            await anyio.sleep_forever()
        return ()

    editor.diagnostics = cancel_while_waiting
    with anyio.CancelScope() as scope:
        output = await call.edit(file, "1", "2")
        await anyio.sleep_forever()
    assert output.changed == (file,) and scope.cancelled_caught


async def test_write_creates_folders_without_a_read(call, project):
    output = await call("Write", file_path="a/b.txt", content="x\r\ny")
    assert (project / "a/b.txt").read_bytes() == b"x\r\ny" and output.text.startswith("Created")


async def test_write_keeps_the_endings_and_mark_of_the_file_it_replaces(call, file):
    file.write_bytes(b"\xef\xbb\xbfa\r\nb\nc\r\n")
    await call("Read", file_path="a.py")
    await call("Write", file_path="a.py", content="new\na\nb\nc\n")
    assert file.read_bytes() == b"\xef\xbb\xbfnew\r\na\r\nb\nc\r\n"
    assert (await call("Write", file_path="a.py", content="new\na\nb\nc\n")).changed == ()


async def test_write_refuses_a_file_that_appeared_during_approval(call, project):
    new = project / "new.txt"
    with pytest.raises(ToolError, match="changed while"):
        await call("Write", file_path="new.txt", content="a", during_approval=new.touch)
    assert new.read_text() == ""


async def test_multi_edit_applies_in_order_and_all_or_none(call, file):
    edits = [{"old_string": "1", "new_string": "2"}, {"old_string": "w = 2", "new_string": "v"}]
    await call("Read", file_path="a.py")
    with pytest.raises(ToolError, match="Edit 3 of 3 failed"):
        await call("MultiEdit", file_path="a.py", edits=[*edits, edits[0]])
    assert file.read_text() == "w = 1\n"
    await call("MultiEdit", file_path="a.py", edits=edits)
    assert file.read_text() == "v\n"
