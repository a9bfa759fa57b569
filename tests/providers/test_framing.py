"""Events come out the same however the bytes are cut."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from zengine_lsp.providers.framing import Event, JsonLines, ServerSentEvents

LINES = st.text(st.sampled_from("a :{\u2028\u2029\x85\x0b\x0c\x1cé😀"), max_size=6)
EVENTS = st.lists(
    st.tuples(st.sampled_from(["", "delta"]), st.lists(LINES, min_size=1, max_size=3))
)
CUTS = st.lists(st.integers(0, 300))


def parse(framing, stream, cuts):
    bounds = [0, *sorted(cuts), None]
    chunks = [stream[start:end] for start, end in itertools.pairwise(bounds)]
    return [event for chunk in chunks for event in framing.feed(chunk)] + framing.close()


@settings(max_examples=300, deadline=None, database=None)
@given(EVENTS, st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"]), CUTS)
def test_events_survive_any_chunking_and_line_ending(events, ending, mark, cuts):
    lines = []
    for name, data in events:
        lines += [f"event:{name}", *(f"data: {line}" for line in data), ": comment", "id: 1", ""]
    stream = (mark + "".join(line + ending for line in lines)).encode()
    expected = [Event(name, "\n".join(data)) for name, data in events]
    assert parse(ServerSentEvents(), stream, cuts) == expected
    assert parse(ServerSentEvents(), stream, range(len(stream))) == expected


@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([b"data:", b"\r", b"\n", b"{", b"\xff", b"\xc3", b"\xa9"])), CUTS)
def test_chunking_never_changes_what_arbitrary_bytes_mean(pieces, cuts):
    stream = b"".join(pieces)
    for framing in (ServerSentEvents, JsonLines):
        assert parse(framing(), stream, cuts) == parse(framing(), stream, [])


def test_json_lines_skip_blanks_and_keep_an_unterminated_last_line():
    events = parse(JsonLines(), '{"a":"\u2028"}\r\n\n{"b":2}'.encode(), [7])
    assert [event.data for event in events] == ['{"a":"\u2028"}', '{"b":2}']
