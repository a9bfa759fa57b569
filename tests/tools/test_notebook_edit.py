import json

import pytest

from zengine_lsp.tools.tool import ToolError

STYLES = [{"indent": 1}, {"indent": 2, "ensure_ascii": False}, {"separators": (",", ":")}]


def code(cell_id, *source, **more):
    cell = {"cell_type": "code", "execution_count": None, "id": cell_id, "metadata": {}}
    return cell | {"outputs": [], "source": list(source)} | more


def dumped(*cells, style=STYLES[0]):
    whole = {"cells": cells, "metadata": {"by": "é"}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, **style) + "\n"


async def edit(call, project, text, **arguments):
    (project / "n.ipynb").write_bytes(text.encode())
    await call("Read", file_path="n.ipynb")
    output = await call("NotebookEdit", notebook_path="n.ipynb", **arguments)
    return (project / "n.ipynb").read_bytes().decode(), output


async def test_changing_one_line_of_a_cell_is_a_one_line_diff(call, project):
    before = dumped(code("c1", "p = 1\n", "q = 2"))
    after, output = await edit(call, project, before, cell_id="c1", new_source="p = 1\nq = 3")
    assert (after, output.summary) == (before.replace("q = 2", "q = 3"), "+1 -1")


async def test_other_cells_keep_their_bytes_and_the_changed_one_loses_its_outputs(call, project):
    ran = code("b", "old", execution_count=3, outputs=[{"output_type": "stream", "text": "x"}])

    def notebook(cell):
        text = dumped(code("a", metadata={"n": 1.5}), cell)
        return text.replace("1.5", "1.50E0").replace("\n", "\r\n")

    after, _ = await edit(call, project, notebook(ran), cell_id="b", new_source="new")
    assert after == notebook(code("b", "new"))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("ids", "anchor", "index"), [("", None, 0), ("ab", None, 0), ("ab", "b", 2)]
)
async def test_inserting_and_deleting_keep_the_style(call, project, style, ids, anchor, index):
    cells = [code(cell_id, "x") for cell_id in ids]
    before = dumped(*cells, style=style)
    after, _ = await edit(
        call,
        project,
        before,
        edit_mode="insert",
        cell_id=anchor,
        cell_type="markdown",
        new_source="é",
    )
    new_id = json.loads(after)["cells"][index]["id"]
    cells.insert(index, {"cell_type": "markdown", "id": new_id, "metadata": {}, "source": ["é"]})
    assert after == dumped(*cells, style=style)
    assert (await edit(call, project, after, edit_mode="delete", cell_id=new_id))[0] == before


async def test_an_unknown_cell_lists_the_known_ones(call, project):
    with pytest.raises(ToolError, match="The ids are: a, b"):
        await edit(call, project, dumped(code("a"), code("b")), cell_id="c", new_source="")


async def test_read_shows_cells_and_outputs_and_edit_points_to_notebook_edit(call, project):
    plot = {
        "output_type": "display_data",
        "data": {"text/plain": ["<Figure>"], "image/png": "AAAA"},
    }
    (project / "n.ipynb").write_text(dumped(code("a", "plot()\n", outputs=[plot])))
    assert (await call("Read", file_path="n.ipynb")).text == (
        "1\t[code cell, id a]\n2\tplot()\n3\t[output]\n4\t<Figure>\n5\t(image/png not shown)"
    )
    with pytest.raises(ToolError, match="NotebookEdit"):
        await call.edit("n.ipynb", "plot", "draw")
