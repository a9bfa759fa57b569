"""What a chat's events look like on a terminal, for `zengine run` and the conversation alike."""

import re

import pytest

from zengine_lsp.cli.conversation.display import Scrollback
from zengine_lsp.cli.terminal import drawing
from zengine_lsp.protocol import events
from zengine_lsp.protocol.cards import Action, Card, CodePreview, DiffPreview
from zengine_lsp.protocol.items import NoteItem, TextItem, ToolItem, UserItem

ANSWER = """\
# Title

A `List<T>` and a bare List<T>.

1. One

   Still one.
2. Two

~~~python
a = 1

b = "```"
~~~

| Name | Price |
|---|---|
| Pen | 2 |

[1]: https://example.com/source
"""


def shown(*happenings):
    scrollback = Scrollback()
    transcript = scrollback.new_transcript()
    for event in happenings:
        transcript.show(event)
    return "\n".join(scrollback.take(60))


def streamed(text, size):
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    return [events.Delta(type="textDelta", item_id="a", text=piece) for piece in pieces]


def whole(text):
    return events.ItemUpdated(item=TextItem(id="a", kind="assistant", text=text))


@pytest.mark.parametrize("size", [1, 7, 50])
def test_an_answer_looks_the_same_however_it_streams_in(size):
    at_once = shown(whole(ANSWER))
    assert shown(whole(""), *streamed(ANSWER, size), whole(ANSWER)) == at_once
    assert all(it in at_once for it in ("bare List<T>.", 'b = "```"', "example.com/source"))


def test_finished_paragraphs_are_printed_early_and_marked_if_the_answer_is_withdrawn():
    begun = streamed("First.\n\nSecond.\nStill sec", 4)
    assert shown(*begun).split() == ["First."]
    assert "withdrawn" in shown(*begun, events.ItemRemoved(item_id="a"))


@pytest.mark.parametrize("code", ["\x1b[2J", "\x1b]52;c;eA==\x07", "\x9b1A", "\r\x08", "\u202e"])
def test_no_code_in_any_text_reaches_the_terminal(code):
    text = f"a{code}b"
    diff = DiffPreview(path=text, uri="", diff=f"@@ -1 +1 @@\n+{text}\n", added=1, removed=0)
    items = [
        UserItem(id="1", text=text, attachments=(text,)),
        TextItem(id="2", kind="assistant", text=f"{text} &#x202e; &#13;\n\n```\n{text}\n```"),
        ToolItem(id="3", tool="Bash", title=text, status="ok", summary=text, text=text),
        ToolItem(id="4", tool="Edit", title=text, status="ok", preview=diff),
        NoteItem(id="5", kind="notice", text=text),
    ]
    actions = (Action(id="no", label=text),)
    card = Card(
        id="6", kind="approval", title=text, preview=CodePreview(text=text), actions=actions
    )
    screen = shown(*(events.ItemUpdated(item=item) for item in items))
    on_card = "".join(Scrollback().lines_of(drawing.card(card), 60))
    assert re.findall("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", screen + on_card) == []
    assert "\N{REPLACEMENT CHARACTER}" in on_card


@pytest.mark.parametrize(
    ("paste", "size"), [("row\n" * 500, "501 lines"), ("word " * 2000, "10,018 characters")]
)
def test_a_long_message_shows_the_words_on_both_sides_of_a_paste(paste, size):
    item = UserItem(id="a", text=f"Read this {paste} Explain")
    lines = Scrollback().lines_of(drawing.message(item), 80)
    assert "Read this" in lines[0] and "Explain" in lines[-1]
    assert len(lines) < 15 and f"{size} in all" in "".join(lines)


def test_a_card_shows_all_of_a_long_line():
    command = "echo " + "x" * 300 + "; rm -r build"
    diff = DiffPreview(path="a", uri="", diff=f"@@ -1 +1 @@\n+{command}", added=1, removed=0)
    for preview in (CodePreview(text=command), diff):
        lines = Scrollback().lines_of(drawing.preview(preview), 40)
        assert "".join(command.split()) in "".join("".join(lines).split())


def test_a_long_address_on_a_card_is_left_for_the_terminal_to_wrap():
    address, scrollback = f"https://example.com/sign-in?state={'a1' * 90}", Scrollback()
    actions = (Action(id="cancel", label="Cancel"),)
    card = Card(
        id="a", kind="question", title="Sign in", preview=CodePreview(text=address), actions=actions
    )
    scrollback.new_transcript().block(drawing.card(card))
    assert any(address in line for line in scrollback.take(60))
