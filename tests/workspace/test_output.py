import base64
import tracemalloc

import pytest

from tests.support.made_up_secrets import noise
from zengine_lsp.process import output
from zengine_lsp.process.output import OutputLog
from zengine_lsp.secrets.keys import ApiKeys

SECRET = "sk-0123456789"


def new_log(folder):
    return OutputLog(lambda text: text.replace(SECRET, "[key]"), lambda end: folder / f"out{end}")


def test_escapes_characters_and_secrets_survive_being_split_anywhere(project):
    data = f"\x1b[31mréd\x1b[0m \x1b]0;title\x07{SECRET}\r\n10%\r100%\nend\0\xff".encode()
    log = new_log(project)
    live = ""
    for index in range(len(data)):
        log.feed(data[index : index + 1])
        live += log.take_live(100)
    log.close()
    live += log.take_live(100)
    assert log.excerpt() == "réd [key]\n100%\nendÿ"
    assert live.startswith("réd [key]\n") and live.endswith("100%\nendÿ")


def test_a_secret_in_an_endless_line_is_redacted_in_the_saved_copy(project):
    log = new_log(project)
    data = (SECRET + "x").encode() * 20_000
    for start in range(0, len(data), 5_001):
        log.feed(data[start : start + 5_001])
    log.close()
    assert log.saved.read_text() == "[key]x" * 20_000


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_key_that_two_reads_split_is_not_saved(project, is_wrapped):
    keys, key = ApiKeys(), noise(100).encode()
    keys.learn([key.decode()])
    spelt = base64.encodebytes(key) if is_wrapped else key
    for cut in range(len(spelt)):
        log = OutputLog(keys.redact, lambda end: project / f"out{end}")
        log.feed(b"." * 40_000 + b"\n" * is_wrapped + spelt[:cut])
        log.feed(spelt[cut:])
        log.close()
        left = log.saved.read_text().replace("[model key withheld]", "").strip(".\n=")
        assert len(left) <= is_wrapped, "Only Base64's last letter, which is part padding, may stay"


def test_dots_show_live_before_their_line_ends(project):
    log = new_log(project)
    log.feed(b"tests/a.py ..")
    assert log.take_live(100) == "tests/a.py .."
    assert log.take_live(100) == ""
    log.feed(b".\n")
    assert log.take_live(100) == ".\n"


@pytest.mark.parametrize("chunk", [b"line\n" * 10_000, b"x" * 50_000, b"1%\r" * 16_000])
def test_a_flood_takes_bounded_memory_and_disk(project, monkeypatch, chunk):
    monkeypatch.setattr(output, "MOST_SAVED_BYTES", 100_000)
    log = new_log(project)
    tracemalloc.start()
    for _ in range(100):
        log.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log.close()
    assert peak < 1_500_000
    assert len(log.excerpt()) < 12_000
    if b"\r" not in chunk:
        assert log.saved.stat().st_size == 100_000
        assert "The first 100,000 bytes are in" in log.excerpt()


def test_output_that_cannot_be_saved_is_still_cut(project):
    (project / "file").touch()
    log = new_log(project / "file")
    log.feed(b"line\n" * 10_000)
    log.close()
    assert log.saved is None and "bytes left out.]" in log.excerpt()
