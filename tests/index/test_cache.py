import os

import anyio
import pytest

FILES = {"a.py": "def zebra(): ...", "b.py": "lion", "c.py": "tiger"}


async def test_a_second_start_reads_only_what_changed(indexed):
    await indexed.build(FILES)
    assert indexed.progress[-1] == (3, 3)
    (indexed.root / "c.py").unlink()
    before = (indexed.root / "b.py").stat()
    indexed.write({"new": "puma"})
    os.utime(indexed.root / "new", ns=(before.st_atime_ns, before.st_mtime_ns - 1))
    (indexed.root / "new").replace(indexed.root / "b.py")

    await indexed.build()

    assert indexed.progress[-1] == (1, 1)
    assert await indexed.locate("lion tiger") == []
    assert sorted(await indexed.locate("zebra puma")) == ["a.py", "b.py"]
    assert len(await indexed.index.definitions("zebra")) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9],
        lambda data: data.replace(b"zebra", b"cobra"),
        lambda data: data.replace(b"zengine index ", b"zengine index 9"),
        lambda data: data[: data.index(b"\n") + 1] + b"\xff" * 64,
    ],
)
async def test_a_damaged_cache_is_built_again(indexed, damage):
    await indexed.build(FILES)
    [cache] = indexed.data.glob("index/*")
    cache.write_bytes(damage(cache.read_bytes()))

    await indexed.build()

    assert indexed.progress[-1] == (3, 3)
    assert await indexed.locate("zebra") == ["a.py"]


async def test_the_index_works_where_it_cannot_be_kept(indexed, caplog):
    indexed.data.write_text("A file is in the way.")

    await indexed.build(FILES)

    assert await indexed.locate("zebra") == ["a.py"]
    assert "cannot be kept" in caplog.text


async def test_two_servers_at_once_leave_one_whole_cache(indexed):
    indexed.write(FILES)
    both = [indexed.new_index(), indexed.new_index()]
    async with anyio.create_task_group() as tasks:
        for index in both:
            tasks.start_soon(index.run, lambda done, total: None, False)

    for index in both:
        assert indexed.names(await index.locate("zebra", 5)) == ["a.py"]
    await indexed.build()
    assert indexed.progress == []
    assert len(list(indexed.data.glob("index/*"))) == 1
