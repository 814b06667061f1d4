"""The ids of URLs by their hashes: a million fit in 24 MB, where a dict of them takes 130."""

import hashlib
import sys
from array import array
from collections.abc import Callable, Iterable

_FEWEST_SLOTS, _MOST_SLOTS = 2**14, 2**21
_FULL = 0.6


def wide_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


# At 64 bits, two of a million URLs share a hash in one run of 37 million. At 32 they would in each.
_hash: Callable[[str], int] = hash if sys.hash_info.width >= 64 else wide_hash


class IdCache:
    """An open-addressed table. When full it starts again, larger if it may. 0 is no id."""

    def __init__(self, most_slots: int = _MOST_SLOTS) -> None:
        self._most_slots = most_slots
        self._empty(_FEWEST_SLOTS)

    def _empty(self, slots: int) -> None:
        slots = min(slots, self._most_slots)
        self._hashes = array("q", [0]) * slots
        self._ids = array("I", [0]) * slots
        self._room = int(slots * _FULL)

    def get_all(self, texts: Iterable[str]) -> list[int]:
        hashes, ids, mask = self._hashes, self._ids, len(self._ids) - 1
        found = []
        for key in map(_hash, texts):
            slot = key & mask
            while hashes[slot] != key and ids[slot]:
                slot = (slot + 1) & mask
            found.append(ids[slot])
        return found

    def add(self, text: str, url: int) -> None:
        if not self._room:
            self._empty(4 * len(self._ids))
        key, mask = _hash(text), len(self._ids) - 1
        slot = key & mask
        while self._ids[slot]:
            slot = (slot + 1) & mask
        self._hashes[slot], self._ids[slot] = key, url
        self._room -= 1
