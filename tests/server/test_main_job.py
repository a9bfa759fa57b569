"""Ask in the editor, watch the plan run, approve the edit, see the tests pass."""

import pytest

from tests.support.sample import REQUEST, copy_sample, fix_script, sample_passes


@pytest.mark.parametrize("provider", ["anthropic", "openai_chat", "openai_responses", "ollama"])
async def test_the_samples_failing_test_is_fixed(serve, project, provider):
    copy_sample(project)
    assert not sample_passes(project)
    editor = await serve(*fix_script(), provider=provider)
    editor.open(project / "cart.py")
    chat = await editor.open_chat()

    await chat.submit(REQUEST)
    first_run = await chat.answer("allow")
    proposed = await chat.card()
    assert chat.statuses == ["done", "done", "running", "pending"]
    assert not sample_passes(project)
    await chat.send("card/resolve", cardId=proposed["id"], action="allow")
    await chat.answer("allow")
    finished = await chat.finished()

    assert first_run["preview"]["text"] == "python3 -m unittest"
    assert "+    return round(subtotal * (1 + tax_rate), 2)" in proposed["preview"]["diff"]
    assert (finished["outcome"], finished["incidents"]) == ("completed", [])
    assert chat.statuses == ["done"] * 4
    assert sample_passes(project)
    assert editor.text(project / "cart.py") == (project / "cart.py").read_text()
    assert "OK" in editor.model.requests[-1].last
    assert "All 3 tests pass." in "".join(event["text"] for event in chat.of("textDelta"))
    assert (editor.model.rejections, editor.model.remaining) == ([], 0)
    sequence = [event["seq"] for event in chat.events]
    assert sequence == sorted(set(sequence))
