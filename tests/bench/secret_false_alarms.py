"""How often secret screening raises a false alarm on real files, and what finding secrets costs.

Run `python -m tests.bench.secret_false_alarms FOLDER...`. Each folder is taken as a workspace, so
the values in its own config files are known secrets. A sample of its source and settings files is
then screened as Read shows them, with no model. Any find counts as a false alarm, even in a file
that does hold a key for its tests.
"""

import argparse
import os
import random
import time
from pathlib import Path

import anyio

from zengine_lsp.secrets.detection import search
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.workspace.workspace import Workspace

KINDS = "py js ts tsx jsx go rs java rb cs c h php kt sh sql json yml yaml toml xml properties"


def sample(folder, count):
    suffixes = tuple(f".{kind}" for kind in KINDS.split())
    paths = [Path(place, name) for place, _, names in os.walk(folder) for name in names]
    sources = sorted(it for it in paths if it.name.endswith(suffixes) and it.is_file())
    return len(paths), random.Random(0).sample(sources, min(len(sources), count))


def as_read(path):
    lines = path.read_text(errors="replace").splitlines()[:2000]
    return "\n".join(f"{row}\t{line[:2000]}" for row, line in enumerate(lines, 1))[:100_000]


async def seconds_to_refresh(known):
    began = time.process_time()
    await known.refresh()
    return time.process_time() - began


async def main(options):
    files = alarms = doubted = characters = seconds = 0
    for folder in map(Path.resolve, options.folders):
        known = KnownSecrets(Workspace((folder,)), list)
        first, later = await seconds_to_refresh(known), await seconds_to_refresh(known)
        size, paths = sample(folder, options.files)
        before = alarms
        for path in paths:
            text, began = as_read(path), time.process_time()
            sighting = search(text, [known.find])
            seconds += time.process_time() - began
            files, characters = files + 1, characters + len(text)
            alarms += bool(sighting.secrets)
            doubted += bool(sighting.doubts and not sighting.secrets)
            if sighting.secrets and options.show:
                found = [(it.kind, it.pieces[0][:24]) for it in sighting.secrets[:3]]
                print("   ", path.relative_to(folder), found)
        print(
            f"{folder.name}: {alarms - before} alarms in {len(paths)} of {size} files. Finding "
            f"config files took {first * 1000:.0f} ms at first, then {later * 1000:.0f} ms."
        )
    print(f"False alarms: {alarms} in {files} files ({alarms / files:.2%}).")
    print(f"Left in doubt, for the decision model: {doubted} more files.")
    print(f"Screening takes {seconds / max(characters, 1) * 30e6:.1f} ms for 30 KB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=600, help="the most files of each folder")
    parser.add_argument("--show", action="store_true", help="print the start of what was found")
    anyio.run(main, parser.parse_args())
