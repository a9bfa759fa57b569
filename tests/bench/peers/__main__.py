"""Runs Z Engine beside Codex CLI, opencode and aider. docs/measurements.md gives the method."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from tests.bench.peers.agents import ZEngine, all_agents
from tests.bench.peers.install import Cache, install, usual_cache
from tests.bench.peers.processes import prepare_namespace, run_isolated
from tests.bench.peers.scale import measure_scale
from tests.bench.peers.server import measure_long_chat, measure_on_django
from tests.bench.peers.side_by_side import BrokenRunError, Figures, measure_beside
from tests.bench.peers.table import tables

_PROGRAMS = ("unshare", "ip", "git", "npm", "rg")
_PARTS = ("beside", "django", "long", "scale")


def main() -> None:
    options = _parser().parse_args()
    cache = Cache(options.cache.resolve())
    if options.isolated:
        prepare_namespace()
        try:
            print(tables(_measure(cache, options)))
        except BrokenRunError as error:
            sys.exit(str(error))
        return
    if not all(map(shutil.which, _PROGRAMS)):
        sys.exit(f"This benchmark needs Linux, with {', '.join(_PROGRAMS)} on PATH.")
    if not options.installed:
        install(cache)
    run_isolated(["-m", __package__, *sys.argv[1:], "--isolated", f"--cache={cache.root}"])


def _measure(cache: Cache, options: argparse.Namespace) -> dict[str, list[Figures]]:
    settings = options.settings.read_text() if options.settings else ""
    agents = [each for each in all_agents(cache, settings) if options.only in each.name]
    runs: dict[str, list[Figures]] = {agent.name: [] for agent in agents}
    # The agents take turns, so that other load on the machine falls on all of them alike.
    for number in range(1, options.runs + 1):
        for agent in agents:
            print(f"Run {number}, load {os.getloadavg()[0]:.1f}: {agent.name}", file=sys.stderr)
            figures = measure_beside(agent) if "beside" in options.parts else {}
            if isinstance(agent, ZEngine) and "django" in options.parts:
                figures |= measure_on_django(agent)
            if isinstance(agent, ZEngine) and "long" in options.parts:
                figures |= measure_long_chat(agent)
            if isinstance(agent, ZEngine) and "scale" in options.parts:
                figures |= measure_scale(agent)
            print(json.dumps({key: round(it, 3) for key, it in figures.items()}), file=sys.stderr)
            runs[agent.name].append(figures)
    return runs


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--only", default="", metavar="TEXT", help="agents with this in their name")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--settings", type=Path, metavar="FILE", help="settings for Z Engine")
    parser.add_argument("--cache", type=Path, default=usual_cache(), metavar="FOLDER")
    parser.add_argument("--installed", action="store_true", help="use the cache as it is")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    return parser


if __name__ == "__main__":
    main()
