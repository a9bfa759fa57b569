"""How many of real agents' test and build commands are recognised as runs of a check.

    python -m tests.bench.check_recognition CLONE...

Each clone holds transcripts, as for `tests.bench.replay`. No command is run. A line is a test or
build command if a pattern below, which shares no code with the product, finds a runner at the
start of one of its commands. Checks are found in the project's files of the month of the chat.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.bench.replay.logs import Clone
from zengine_lsp.verify.discovery import discover
from zengine_lsp.verify.recognition import recognise, with_targets

QUOTED = re.compile(r"""<<-?['"]?(\w+)[\s\S]*?\n\1|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#.*""")
TEST_OR_BUILD = re.compile(
    r"""(?:^|[;&|(\n]|\b(?:do|then)\b)\s*
    (?:(?:\w+=\S*|time|timeout\ \S+|env|rtk(?:\ test|\ err)?|npx|bunx|mise\ exec\ --)\s+)*
    (?: (?:go|cargo|deno|bun|vite|dotnet)\ (?:test|build) | cargo\ (?:check|nextest)
      | (?:npm|pnpm|yarn|bun|mise|make|just|task|turbo)\ (?:[^;&|\n]*?\ )?
        (?:test|build|typecheck|type-check|jest|vitest|tsc)(?:[:-]\S+)?
      | jest | vitest | tsc | pytest | mocha | playwright\ test | make(?=\ *(?:$|2>|\|))
    )(?![\w./-])""",
    re.VERBOSE,
)


def measure(clone: Clone, scratch: Path) -> tuple[Counter, list[str]]:
    counts, missed, checks_by_month = Counter(), [], {}
    for turn in (turn for chat in clone.chats() for turn in chat):
        for call in turn.calls:
            line = call.arguments.get("command", "") if call.tool == "Bash" else ""
            if not TEST_OR_BUILD.search(QUOTED.sub("_", line)):
                continue
            root = scratch / turn.time[:7]
            if root not in checks_by_month:
                for name, content in clone.files(f"{turn.time[:7]}-28"):
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / name).write_bytes(content)
                checks_by_month[root] = discover([root], "").checks
            folder = Path(call.folder.replace(turn.root, str(root)))
            found = recognise(line.replace(turn.root, str(root)), folder, checks_by_month[root])
            matches = [with_targets(each.match) for each in found if each.match.check.can_prove]
            is_whole = any(match.difference is None for match in matches)
            counts["whole" if is_whole else "partial" if matches else "missed"] += 1
            missed += [] if matches else [line]
    return counts, missed


def main() -> None:
    total = Counter()
    for path in (each for each in sys.argv[1:] if each != "--missed"):
        with tempfile.TemporaryDirectory() as scratch:
            counts, missed = measure(Clone(path), Path(scratch).resolve())
        total += counts
        print(path, dict(counts))
        for line, times in Counter(missed).most_common(25) if "--missed" in sys.argv else ():
            print(f"  {times} x {line[:170]!r}")
    print(f"{dict(total)}: {1 - total['missed'] / total.total():.1%} of {total.total()} recognised")


if __name__ == "__main__":
    main()
