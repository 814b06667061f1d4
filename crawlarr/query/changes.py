"""What changed between two runs."""

from collections.abc import Iterator
from typing import NamedTuple

from crawlarr.history.comparison import Comparison
from crawlarr.history.kinds import KINDS, find_changes
from crawlarr.store.database import Database
from crawlarr.store.runs import Run

_TABLE = """
DROP TABLE IF EXISTS temp.changes;
CREATE TEMP TABLE changes (kind TEXT, url INTEGER, before TEXT, after TEXT)
"""


class ChangeRow(NamedTuple):
    """A row of changes.csv."""

    kind: str
    url: str
    before: str
    after: str


class Changes:
    """The changes, kept on disk since there may be a million. A first run has none."""

    def __init__(self, db: Database, before: Run | None, after: Run) -> None:
        self._db = db
        db.script(_TABLE)
        if before:
            found = find_changes(Comparison(db, before, after))
            db.executemany(
                "INSERT INTO changes VALUES (?, ?, ?, ?)",
                ((kind, url_id, *change) for kind, url_id, change in found),
            )

    def rows(self, kind: str | None = None, most: int = -1) -> Iterator[ChangeRow]:
        rows = self._db.execute(
            "SELECT kind, u.url, before, after FROM changes c CROSS JOIN urls u ON u.id = c.url"
            " WHERE ?1 IS NULL OR kind = ?1 ORDER BY +u.url, kind LIMIT ?2",
            (kind, most),
        )
        return map(ChangeRow._make, rows)

    def counts(self) -> dict[str, int]:
        counts = dict(self._db.execute("SELECT kind, count(*) FROM changes GROUP BY kind"))
        return {kind: counts[kind] for kind in KINDS if kind in counts}
