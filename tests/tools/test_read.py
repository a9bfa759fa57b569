import base64
import struct

import pytest

from tests.support.buffer_editor import BufferEditor
from zengine_lsp.tools.tool import ToolError


def png(height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack("!II", 1, height)


async def test_lines_are_numbered_as_compilers_number_them(call, project):
    (project / "a").write_bytes("\ufeffone\r\nt\fw\u2028o\nthree".encode())
    output = await call("Read", file_path="a")
    assert (output.text, output.summary) == ("1\tone\n2\tt\fw\u2028o\n3\tthree", "3 lines")


async def test_a_page_says_how_to_go_on(call, project):
    (project / "a").write_text("a\nb\nc\nd\n")
    output = await call("Read", file_path="a", offset=2, limit=2)
    assert output.text == "2\tb\n3\tc\n[Lines 2-3 of 4.]"
    with pytest.raises(ToolError, match="has 4 lines"):
        await call("Read", file_path="a", offset=5)


@pytest.mark.parametrize(
    ("text", "remark"),
    [("x;" * 2_000_000, "3,998,000 characters left out"), (("é" * 999 + "\n") * 999, "offset 25")],
    ids=["one line", "many lines"],
)
async def test_output_is_capped_by_size(call, project, text, remark):
    (project / "min.js").write_text(text)
    shown = (await call("Read", file_path="min.js")).text
    assert len(shown.encode()) < 51_000 and remark in shown


async def test_an_empty_file_says_so(call, project):
    (project / "a").touch()
    assert (await call("Read", file_path="a")).text == "[The file is empty.]"


async def test_unsaved_text_is_read_and_said_to_be_unsaved(call, project):
    (project / "a").write_text("disk\n")
    editor = call.attach(BufferEditor())
    editor.open(project / "a")
    editor.type(project / "a", "typed\n")
    text = (await call("Read", file_path="a")).text
    assert text.startswith("1\ttyped\n") and "unsaved" in text


async def test_an_image_is_typed_by_its_bytes(call, project):
    (project / "shot.jpg").write_bytes(png(1))
    [image] = (await call("Read", file_path="shot.jpg")).images
    assert (image.media_type, base64.b64decode(image.data)) == ("image/png", png(1))


async def test_text_with_the_name_of_an_image_is_read_as_text(call, project):
    (project / "logo.png").write_text("version 1 of a pointer\n")
    output = await call("Read", file_path="logo.png")
    assert output.images == () and "pointer" in output.text


@pytest.mark.parametrize("data", [png(9_000), png(1) + bytes(4_000_000)], ids=["long", "heavy"])
async def test_an_image_that_a_provider_would_reject_is_refused(call, project, data):
    (project / "big.png").write_bytes(data)
    with pytest.raises(ToolError, match="copy of it"):
        await call("Read", file_path="big.png")
