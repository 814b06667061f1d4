"""Versions of URLs over the runs. Recording a run alters nothing that earlier runs read."""

from collections.abc import Iterable, Iterator
from itertools import islice

from crawlarr.store.database import Database, marks, prefixed
from crawlarr.store.records import Facts, State
from crawlarr.store.schema import FOREVER

_STATE = ", ".join(State._fields)
_BATCH = 2000
# The live pages of run ?1, less those that were unsure already at the time ?3.
_LIVE = (
    "o.since <= ?1 AND o.until > ?1 AND o.live"
    " AND (o.unsure_since IS NULL OR o.verdict = 'live' OR o.unsure_since > ?3)"
)


class History:
    def __init__(self, db: Database) -> None:
        self._db = db

    def take_back_after(self, published: int) -> None:
        """Undo what a held or interrupted run recorded."""
        self._db.execute("DELETE FROM history WHERE since > ?", (published,))
        self._db.execute(
            f"UPDATE history SET until = {FOREVER} WHERE until > ? AND until < {FOREVER}",
            (published,),
        )

    def record(self, run: int, changed: Iterable[tuple[int, State]]) -> None:
        """Start a new version of these URLs, and end those that the walk has no place for."""
        end = f"UPDATE history SET until = {run} WHERE until = {FOREVER}"
        self._db.execute(f"{end} AND url NOT IN (SELECT url FROM frontier)")
        changed = iter(changed)
        while batch := list(islice(changed, _BATCH)):
            self._db.executemany(f"{end} AND url = ?", [(url,) for url, _ in batch])
            self._db.executemany(
                f"INSERT INTO history VALUES (?, {run}, {FOREVER}, {marks(State._fields)})",
                [(url, *state) for url, state in batch],
            )

    def state(self, url: int, run: int) -> State | None:
        row = self._db.one(
            f"SELECT {_STATE} FROM history WHERE url = ?1 AND since <= ?2 AND until > ?2",
            (url, run),
        )
        return State._make(row) if row else None

    def differences(
        self, before: int, after: int
    ) -> Iterator[tuple[int, State | None, State, bool]]:
        """URLs with a version newer than `before`: id, state then, last state up to `after`,
        and whether that one still holds."""
        size = len(State._fields)
        for row in self._db.execute(
            f"SELECT {prefixed('n', State._fields)}, {prefixed('o', State._fields)}, o.url, n.url,"
            " n.until > ?2 FROM history n"
            " LEFT JOIN history o ON o.url = n.url AND o.since <= ?1 AND o.until > ?1"
            " WHERE n.since > ?1 AND n.since <= ?2 AND (n.until > ?2 OR NOT EXISTS (SELECT 1"
            " FROM history l WHERE l.url = n.url AND l.since > n.since AND l.since <= ?2))",
            (before, after),
        ):
            old = State._make(row[size : 2 * size]) if row[-3] else None
            yield row[-2], old, State._make(row[:size]), bool(row[-1])

    def no_longer_live(
        self, before: int, after: int, unsure_after: float
    ) -> Iterator[tuple[int, State | None]]:
        """Of the pages live at `before`, those not live at `after`, with their state then."""
        for row in self._db.execute(
            f"SELECT o.url, n.url, {prefixed('n', State._fields)} FROM history o"
            " LEFT JOIN history n ON n.url = o.url AND n.since <= ?2 AND n.until > ?2"
            f" WHERE {_LIVE} AND (n.verdict IS NOT 'live' OR n.reason IS NOT NULL) ORDER BY o.url",
            (before, after, unsure_after),
        ):
            yield row[0], State._make(row[2:]) if row[1] else None

    def count_live(self, run: int, unsure_after: float) -> int:
        return int(
            self._db.value(
                f"SELECT count(*) FROM history o WHERE {_LIVE}", (run, None, unsure_after)
            )
        )

    def reasons(self, run: int) -> dict[str, int]:
        """How many URLs were left out for each reason."""
        return dict(
            self._db.execute(
                "SELECT reason, count(*) FROM history WHERE since <= ?1 AND until > ?1"
                " AND reason IS NOT NULL GROUP BY reason",
                (run,),
            )
        )

    def facts(self, content: int) -> Facts:
        sql = f"SELECT {', '.join(Facts._fields)} FROM contents WHERE id = ?"
        return Facts._make(self._db.one(sql, (content,)))
