"""URLs have small integer ids, so that links pack tightly and walks fit in arrays."""

import json
from collections.abc import Sequence

from crawlarr.store.database import Database

_CACHED_BYTES = 6_000_000
_ENTRY_OVERHEAD = 40


class Urls:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._ids: dict[str, int] = {}
        self._cached_bytes = 0
        self.highest: int = db.value(
            "SELECT max(coalesce((SELECT max(id) FROM urls), 0),"
            " coalesce((SELECT max(id) FROM free_ids), 0))"
        )
        self._has_free = db.value("SELECT 1 FROM free_ids") is not None

    def text(self, url: int) -> str:
        return str(self._db.value("SELECT url FROM urls WHERE id = ?", (url,)))

    def find(self, text: str) -> int | None:
        found: int | None = self._db.value("SELECT id FROM urls WHERE url = ?", (text,))
        return found

    def id(self, text: str) -> int:
        return self.ids([text])[0]

    def ids(self, texts: Sequence[str]) -> list[int]:
        if self._cached_bytes > _CACHED_BYTES:
            self._ids, self._cached_bytes = {}, 0
        known = self._ids
        if unknown := [text for text in texts if text not in known]:
            self._learn(unknown)
        return [known[text] for text in texts]

    def _learn(self, texts: list[str]) -> None:
        # One row each way: a row per URL would cost more than the look-ups themselves.
        found = self._db.value(
            "SELECT json_group_array((SELECT id FROM urls WHERE url = value)) FROM json_each(?)",
            (json.dumps(texts),),
        )
        known, new = self._ids, []
        for text, url in zip(texts, json.loads(found), strict=True):
            if url is not None:
                known[text] = url
            elif text not in known:
                known[text] = self._next_id()
                new.append((known[text], text))
        if new:
            self._db.executemany("INSERT INTO urls VALUES (?, ?)", new)
        self._cached_bytes += sum(map(len, texts)) + _ENTRY_OVERHEAD * len(texts)

    def _next_id(self) -> int:
        """Pruned ids are used again, or years of passing URLs would make every array huge."""
        if self._has_free:
            if (free := self._db.value("SELECT min(id) FROM free_ids")) is not None:
                self._db.execute("DELETE FROM free_ids WHERE id = ?", (free,))
                return int(free)
            self._has_free = False
        self.highest += 1
        return self.highest
