"""Finds a short list of patterns that tell some Rust functions from others, by the words in their names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from itertools import combinations

# In a name, Rust writes each word after its length. Hashes and back references have digits too, and are passed over.
_NOISE_OR_LENGTH = re.compile(r"Cs[0-9a-zA-Z]+_|[BGLs][0-9a-zA-Z]{0,3}_|(?P<length>[1-9][0-9]*)")

Pattern = tuple[str, ...]
"""One word or two, which a function's name has in this order."""


@dataclass(frozen=True)
class Code:
    """One function of the binary. It has several names if the compiler merged equal functions."""

    names: tuple[str, ...]
    size: int


def _words(name: str) -> Iterator[str]:
    position = 0
    while found := _NOISE_OR_LENGTH.search(name, position):
        position = found.end()
        if found["length"]:
            position += int(found["length"]) + name.startswith("_", position)
            yield name[found.start() : position]


def _patterns_of(code: Code) -> set[Pattern]:
    patterns: set[Pattern] = set()
    for name in code.names:
        words = list(_words(name))
        patterns.update(combinations(words, 1))
        patterns.update(combinations(words, 2))
    return patterns


def choose(count: int, code: set[Code], spared_names: set[str]) -> tuple[list[Pattern], set[Code]]:
    """The patterns that match the most bytes and none of the spared functions, and the code that they leave."""
    matches = defaultdict(set)
    forbidden = set()
    for function in code:
        if spared_names.intersection(function.names):
            forbidden |= _patterns_of(function)
        else:
            for pattern in _patterns_of(function):
                matches[pattern].add(function)

    left = set(code)

    def rank(pattern: Pattern) -> tuple[int, int, Pattern]:
        return -sum(function.size for function in matches[pattern] & left), len(pattern), pattern

    candidates = [rank(pattern) for pattern in matches.keys() - forbidden]
    heapify(candidates)
    chosen: list[Pattern] = []
    while candidates and len(chosen) < count:
        candidate = heappop(candidates)
        pattern = candidate[-1]
        if rank(pattern) == candidate:
            chosen.append(pattern)
            left -= matches[pattern]
        else:
            # An earlier choice has taken some of its functions.
            heappush(candidates, rank(pattern))
    return chosen, left


def as_glob(pattern: Pattern) -> str:
    return f"*{'*'.join(pattern)}*"
