"""The `laya` runtime and its download, with a toy export from a hub of the test's own."""

import asyncio
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.laya import GRAPH, PAUSE_AT, toy_export
from tests.support.model_server import say
from tests.support.watching import until
from zengine_lsp.cli.decisions.download import download_command
from zengine_lsp.decisions.questions import STANDING_RULE
from zengine_lsp.decisions.runtime import NoAnswerError


@pytest.fixture
def folder(hub, environment):
    return hub.export.folder(Path(environment["ZENGINE_DATA_DIR"]))


@pytest.fixture
def own(tmp_path):
    """An export in a folder of the user's."""
    (tmp_path / "own" / "onnx").mkdir(parents=True)
    for name, content in toy_export().items():
        (tmp_path / "own" / name).write_bytes(content)
    return tmp_path / "own"


@pytest.fixture
def load(hub, runtime_of):
    async def load_and_ask(**settings):
        runtime = runtime_of(runtime="laya", **settings)
        await runtime.load()
        return await runtime.chances(STANDING_RULE, {"text": "Always use pnpm"})

    return load_and_ask


async def stalled(folder):
    part = folder / f"{GRAPH}.part"
    await until(lambda: part.exists() and part.stat().st_size == PAUSE_AT)


async def test_it_is_downloaded_once_and_then_answers(load, hub, folder, own):
    first = await load()
    assert sum(first.values()) == pytest.approx(1)
    assert await load() == first == await load(laya_model=str(own))
    assert hub.graph_starts == [0]
    assert folder.parents[1].stat().st_mode & 0o077 == 0


async def test_the_decisions_view_shows_the_progress_and_turns_go_on(
    start, hub, deadline_from_the_settings
):
    hub.faults = ["stall"]
    settings = 'decisions.runtime = "laya"\nexperimental.plan_suggest = "on"'
    chat = await start(say("OK"), settings=settings)

    def shown():
        sections = chat.face.context().sections
        return next(each.text for each in sections if each.title == "Decisions")

    share = 100 * (hub.export.size - len(hub.contents[GRAPH]) + PAUSE_AT) // hub.export.size
    await until(lambda: shown() == f"Model (laya): Downloading Laya (english): {share}% of 1 MB")
    assert (await chat.run("Say OK"))["outcome"] == "completed"
    assert chat.face.context().refresh_ms == 1000
    hub.release.set()
    await until(lambda: shown() == "Model (laya): Ready")
    assert chat.face.context().refresh_ms is None


@pytest.mark.parametrize("knows_ranges", [True, False])
async def test_a_dropped_download_goes_on(load, hub, knows_ranges):
    hub.faults, hub.knows_ranges = ["drop"], knows_ranges
    await load()
    assert hub.graph_starts == [0, PAUSE_AT]


async def test_a_cancelled_download_is_resumed_by_the_next_start(load, hub, folder):
    hub.faults = ["stall"]
    loading = asyncio.create_task(load())
    await stalled(folder)
    loading.cancel()
    await asyncio.wait([loading])
    assert not (folder / GRAPH).exists()
    await load()
    assert hub.graph_starts == [0, PAUSE_AT]


async def test_a_second_window_waits_for_the_first(load, hub, folder, runtime_of):
    hub.faults = ["stall"]
    both = asyncio.gather(load(), load())
    await until(lambda: any("Another window" in each for each in runtime_of.reports))
    hub.release.set()
    await both
    assert hub.graph_starts == [0]


async def test_a_damaged_beginning_is_fetched_again(load, hub, folder):
    (folder / "onnx").mkdir(parents=True)
    (folder / f"{GRAPH}.part").write_bytes(bytes(500))
    await load()
    assert hub.graph_starts == [500, 0]


@pytest.mark.parametrize("alter", [lambda it: it[::-1], lambda it: it[:-1], lambda it: it * 2])
async def test_another_file_is_deleted_and_not_asked_for_again(runtime_of, hub, folder, alter):
    hub.contents[GRAPH] = alter(hub.contents[GRAPH])
    runtime = runtime_of(runtime="laya")
    for _ in range(2):
        with pytest.raises(NoAnswerError, match="does not have the pinned checksum"):
            await runtime.load()
    assert list((folder / "onnx").iterdir()) == []
    assert hub.graph_starts == [0]


@pytest.mark.parametrize(("faults", "told"), [([403], "status 403"), (["drop"] * 9, "closed")])
async def test_a_hub_that_fails_is_named_with_the_way_on(load, hub, faults, told):
    hub.faults = list(faults)
    with pytest.raises(NoAnswerError, match=f"from 127.0.0.1.*{told}.*zengine decisions download"):
        await load()


async def test_nothing_is_fetched_when_offline_or_short_of_room(
    load, hub, environment, monkeypatch
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(NoAnswerError, match="needs 1 MB, and 0 MB are free"):
        await load()
    environment["HF_HUB_OFFLINE"] = "1"
    with pytest.raises(NoAnswerError, match="HF_HUB_OFFLINE is set"):
        await load()
    assert hub.graph_starts == []


async def test_the_command_shows_progress_and_repairs_a_damaged_file(load, hub, folder, capsys):
    assert await download_command(None) == 0
    printed = capsys.readouterr()
    assert "Downloading Laya (english): 100% of 1 MB\n" in printed.err
    assert str(folder) in printed.out
    (folder / GRAPH).write_bytes(bytes(len(hub.contents[GRAPH])))
    with pytest.raises(NoAnswerError, match="Run `zengine decisions download`, which repairs it"):
        await load()
    assert await download_command("english") == 0
    await load()


def test_the_real_pins_refuse_other_files_and_doctor_starts_no_download(command, hub, environment):
    report = command("doctor", decisions='runtime = "laya"').stdout
    assert "laya: not ready. It is not downloaded yet" in report
    assert not Path(environment["ZENGINE_DATA_DIR"], "models").exists()
    done = command("decisions", "download", "multilingual")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Downloading Laya (multilingual): 0% of 1,326 MB" in done.stderr
    assert "does not have the pinned checksum" in done.stderr


@pytest.mark.parametrize("written", ["french", "models/laya", "", "~nobody-at-all/laya", "/a\0b"])
async def test_an_unknown_checkpoint_names_the_setting(load, written):
    with pytest.raises(NoAnswerError, match=r"`decisions\.laya_model`"):
        await load(laya_model=written)


@pytest.mark.parametrize(
    ("config", "told"),
    [({"laya": {"option_layout": "parallel"}}, "only sequential"), ({}, "it has no 'laya'")],
)
async def test_an_export_that_cannot_be_run_is_refused(load, own, config, told):
    (own / "config.json").write_text(json.dumps(config))
    with pytest.raises(NoAnswerError, match=told):
        await load(laya_model=str(own))
