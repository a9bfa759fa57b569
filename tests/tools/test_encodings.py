"""Files that are not UTF-8 are read rightly, and keep their bytes through edits and rewinds."""

import subprocess
import sys

import pytest

from tests.support.checking import work
from tests.support.model_server import say
from tests.support.tool_caller import ToolCaller
from tests.support.watching import edit
from zengine_lsp.text.encodings import decode
from zengine_lsp.tools.tool import ToolError

SHORT = [
    ("gbk", "# 计算总价"),
    ("gbk", 'name = "张三"'),
    ("gbk", "模式 = '模板'"),
    ("shift_jis", "// 合計を計算する"),
    ("shift_jis", "// 表示"),
    ("cp1251", "# Привет, мир"),
    ("cp1251", "print('да')"),
    ("cp1252", "café = 1"),
    ("cp1252", "naïve"),
    ("cp1252", "// max 85 °C, 10 µs pulse"),
    ("cp1252", "a é b"),
    ("cp1252", "# © 2020 Jörg Müller"),
    ("cp1252", "“quoted” price €5"),
    ("cp1250", "# Oblicz łączną cenę towarów"),
    ("cp1250", "# Używaj języka polskiego."),
    ("cp1250", "# Piš česky, prosím."),
    ("iso8859-2", "# Ważną rzeczą są testy, proszę o nich pamiętać."),
    ("cp1252", "# Questo campo è obbligatorio."),
    ("cp1254", "# Yanıtları Türkçe yaz."),  # noqa: RUF001
    ("cp949", "# 안녕하세요"),
    ("utf-16", "# 计算总价"),
    ("utf-16-le", "limit = 5 €"),
    ("utf-16-be", "limit = 5 €"),
]
CZECH = [
    "Novou verzi nejprve ověřte na testovací databázi.",
    "Názvy proměnných pište anglicky a komentáře česky.",
    "Před odesláním změn proveďte formátování zdrojového kódu.",
    "Nové závislosti přidávejte jen po dohodě s vedoucím týmu.",
]


@pytest.fixture
def call(project):
    return ToolCaller(project, {})


@pytest.mark.parametrize(("codec", "line"), SHORT)
async def test_a_short_file_is_read_rightly_and_edited_in_its_encoding(call, project, codec, line):
    file = project / "a.txt"
    file.write_bytes(f"{line}\r\ntotal = 0\r\n".encode(codec))
    assert line in (await call("Read", file_path="a.txt")).text
    await call.edit(file, "total = 0", line)
    assert file.read_bytes() == f"{line}\r\n{line}\r\n".encode(codec)


@pytest.mark.parametrize(
    ("codec", "line", "is_noted"),
    [
        ("cp866", "# Пиши кратко", True),
        ("cp1257", "# Ačiū", True),
        ("cp1257", "# aštuoni", True),
        ("gbk", "# 八", True),
        ("iso8859-16", "Scrieți comentariile în română și verificați fiecare schimbare.", True),
        ("iso8859-2", "\n".join(CZECH), True),
        ("gbk", "# 请写得简短一些。每次修改之后都要运行全部测试。", False),
        ("utf-8", "# Ačiū", False),
    ],
)
async def test_a_read_says_when_the_encoding_is_in_doubt(call, project, codec, line, is_noted):
    (project / "a.txt").write_bytes(line.encode(codec))
    assert ("encoding is a guess" in (await call("Read", file_path="a.txt")).text) == is_noted


def test_one_comment_at_the_end_of_a_long_file_tells_its_encoding():
    text = "total = 0\n" * 50_000 + "# 计算总价\n"
    assert decode(text.encode("gbk")).text == text


@pytest.mark.parametrize(("codec", "line"), [SHORT[0], SHORT[3], SHORT[6], SHORT[7]])
async def test_a_character_that_the_encoding_lacks_is_refused(call, project, codec, line):
    file = project / "a.txt"
    file.write_bytes(original := f"{line}\ntotal = 0\n".encode(codec))
    with pytest.raises(ToolError, match="cannot hold '🙂', so nothing was changed"):
        await call.edit(file, "total", "🙂")
    assert file.read_bytes() == original


async def test_a_character_with_two_codes_keeps_the_one_that_it_had(call, project):
    file, start = project / "a.txt", "// 合計を計算する".encode("cp932") + b"\x87\x90\x81\xe0"
    file.write_bytes(start + b"\ntotal = 0\n")
    await call.edit(file, "total = 0", "total = 1")
    assert file.read_bytes() == start + b"\ntotal = 1\n"


async def test_a_rewind_keeps_every_byte_when_later_text_changes_the_guess(start, project):
    original = "déjà, très tôt\n\n\n\n\n".encode("cp1252")
    script = [work(edit("a.txt", "déjà, très tôt", "à midi")), say("Done.")]
    chat = await start(*script, files={"a.txt": original})
    await chat.run("Edit a.txt")
    added = "# Цена товара после скидки\n".encode("cp1251")
    (project / "a.txt").write_bytes((project / "a.txt").read_bytes() + added)
    await chat.send("chat/rewind", turnId=chat.of("turnStarted")[0]["turnId"], scope="code")
    assert (project / "a.txt").read_bytes() == original + added


def test_utf8_is_read_without_loading_chardet():
    script = (
        "import sys; from zengine_lsp.text.encodings import decode; "
        "decode('\\ufeff\\xe9'.encode()); decode(b''); print('chardet' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
