"""What commits say of a project's files: which changed lately, together, or for like reasons."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

# The ages, in commits, at which a change counts for half.
_LATEST = 3
_RECENT = 15
_STILL_TELLING = 1_000


class Commit(NamedTuple):
    age: int
    """How many commits came after it."""
    terms: Sequence[str]
    """Of its subject."""
    paths: Sequence[str]


class CommitHistory:
    """It does not change once made, so any thread may read it."""

    def __init__(self, commits: Sequence[Commit] = ()) -> None:
        self.commits = commits
        self.recency: dict[str, float] = defaultdict(float)
        self.latest: dict[str, float] = defaultdict(float)
        """Like `recency`, but only the last few commits count."""
        self._by_term: dict[str, list[int]] = defaultdict(list)
        self._by_path: dict[str, set[int]] = defaultdict(set)
        for number, commit in enumerate(commits):
            for term in commit.terms:
                self._by_term[term].append(number)
            for path in commit.paths:
                self._by_path[path].add(number)
                self.recency[path] += 0.5 ** (commit.age / _RECENT) / math.sqrt(len(commit.paths))
                self.latest[path] += 0.5 ** (commit.age / _LATEST) / math.sqrt(len(commit.paths))

    def likeness(self, terms: Iterable[str]) -> tuple[dict[str, float], dict[str, float]]:
        """By path, from 0 to 1: how well the terms fit its closest commit, and all its commits."""
        commits: dict[int, float] = defaultdict(float)
        overall: dict[str, float] = defaultdict(float)
        holders = [self._by_term.get(term, []) for term in terms]
        rarities = [math.log(2 + len(self.commits) / (len(each) + 1)) for each in holders]
        total = sum(rarities)
        for numbers, rarity in zip(holders, rarities, strict=True):
            counts: dict[str, float] = defaultdict(float)
            for number in numbers:
                commits[number] += rarity / total
                paths = self.commits[number].paths
                for path in paths:
                    counts[path] += 1 / math.sqrt(len(paths))
            for path, count in counts.items():
                overall[path] += rarity / total * count / (count + 1 + len(numbers) / 10)
        closest: dict[str, float] = {}
        for number, fit in commits.items():
            commit = self.commits[number]
            aged = fit * 0.5 ** (commit.age / _STILL_TELLING)
            for path in commit.paths:
                closest[path] = max(aged, closest.get(path, 0.0))
        return closest, overall

    def changed_with(self, path: str, leaders: Mapping[str, float]) -> float:
        """The chance that the file changes too, given the chance that each leader does."""
        own, chance = self._by_path.get(path, set()), 0.0
        for leader, share in leaders.items():
            if leader != path and (theirs := self._by_path.get(leader)):
                chance += share * len(own & theirs) / (len(theirs) + 2)
        return chance
