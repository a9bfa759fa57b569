import os
import subprocess
import sys

import psutil

from tests.support.environment import ZENGINE

LARGE = {
    f"f{number}.py": f"def name_{number}(): ...\n" + "value = compute(value)\n" * 1_000
    for number in range(60)
}


def helpers(parent=None):
    found = []
    for child in (parent or psutil.Process()).children():
        try:
            if "zengine_lsp.index.updating.helper" in child.cmdline():
                found.append(child)
        except psutil.Error:
            continue
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def frozen_helpers(indexed):
    """Helpers that have done some work, and cannot finish the rest."""
    indexed.write(LARGE)
    frozen = []

    class Freezing(list):
        def append(self, step):
            if step[0] and not frozen:
                frozen.extend(helpers())
                for helper in frozen:
                    helper.suspend()

    indexed.progress = Freezing()
    indexed.start()
    await indexed.until(lambda: frozen)
    return frozen


async def test_a_small_tree_starts_no_process(indexed):
    indexed.write({"a.py": "def zebra(): ..."})
    seen = []

    await indexed.index.run(lambda done, total: seen.extend(helpers()), watch=False)

    assert seen == []
    assert await indexed.index.definitions("zebra")


async def test_a_large_tree_is_read_with_progress(indexed):
    await indexed.build(LARGE)

    assert indexed.progress == sorted(indexed.progress)
    assert (indexed.progress[0], indexed.progress[-1]) == ((0, 60), (60, 60))
    assert len(await indexed.index.symbols("name_", 100)) == 60
    assert helpers() == []


async def test_helpers_are_nice_have_no_keys_and_end_on_a_cancel(indexed, monkeypatch):
    monkeypatch.setenv("ZENGINE_API_KEY", "very-secret")
    frozen = await frozen_helpers(indexed)

    assert max(helper.nice() for helper in frozen) >= min(os.nice(0) + 10, 19)
    assert not any("very-secret" in str(helper.environ()) for helper in frozen)
    assert await indexed.locate("compute")
    await indexed.stop()
    assert not any(helper.is_running() for helper in frozen)


async def test_killed_helpers_lose_no_file(indexed):
    for helper in await frozen_helpers(indexed):
        helper.kill()
    await indexed.index.ready()

    assert len(await indexed.locate("compute", limit=100)) == 60


async def test_where_no_process_can_start_a_thread_does_the_work(indexed, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(indexed.root / "missing"))

    await indexed.build(LARGE)

    assert len(await indexed.index.symbols("name_", 100)) == 60


async def test_helpers_end_when_the_server_is_killed(indexed, environment):
    indexed.write(LARGE | {f"copy/{name}": text for name, text in LARGE.items()})
    command = [*ZENGINE, "locate", "-"]
    with psutil.Popen(command, cwd=indexed.root, env=environment, stdin=subprocess.PIPE) as server:
        started = []
        await indexed.until(lambda: started.extend(helpers(server)) or started)
        server.kill()

    await indexed.until(lambda: all(map(has_ended, started)))
