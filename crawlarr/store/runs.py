"""The list of runs. The newest published one is the pointer that all comparisons start from."""

import json
from typing import Any

from crawlarr import clock
from crawlarr.store.database import Database
from crawlarr.store.records import Run, unpack
from crawlarr.store.schema import FOREVER


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _select(self, condition: str, limit: int = -1) -> list[Run]:
        rows = self._db.execute(
            f"SELECT * FROM runs WHERE {condition} ORDER BY id DESC LIMIT {limit}"
        )
        return [
            Run(*row[:4], json.loads(row[4]), json.loads(row[5]), *row[6:])  # type: ignore[call-arg]
            for row in rows
        ]

    def _newest(self, condition: str) -> Run | None:
        return next(iter(self._select(condition, 1)), None)

    def all(self) -> list[Run]:
        """Newest first."""
        return self._select("1")

    def get(self, run: int) -> Run:
        return self._select(f"id = {run:d}")[0]

    def published(self) -> Run | None:
        return self._newest("state = 'published'")

    def published_before(self, run: int) -> Run | None:
        return self._newest(f"state = 'published' AND id < {run:d}")

    def last_finished(self) -> Run | None:
        return self._newest("state != 'running'")

    def unfinished(self) -> Run | None:
        return self._newest("state = 'running'")

    def held(self) -> Run | None:
        """The held run that `accept` would publish: no later run has been judged."""
        run = self._newest("state IN ('published', 'held')")
        return run if run and run.state == "held" and run.acceptable else None

    def last_accepted_at(self) -> float:
        return float(self._db.value("SELECT max(started_at) FROM runs WHERE accepted") or 0)

    def start(self, scope: dict[str, Any]) -> Run:
        self.abandon_unfinished()
        cursor = self._db.execute(
            "INSERT INTO runs (state, started_at, active_at, scope) VALUES ('running', ?1, ?1, ?2)",
            (clock.now(), json.dumps(scope)),
        )
        self.drop_working_rows()
        return self.get(cursor.lastrowid or 0)

    def abandon_unfinished(self) -> None:
        self._db.execute("DELETE FROM runs WHERE state = 'running'")

    def touch(self, run: int) -> None:
        self._db.execute("UPDATE runs SET active_at = ? WHERE id = ?", (clock.now(), run))

    def finish(
        self,
        run: int,
        state: str,
        summary: dict[str, Any],
        loss: str | None = None,
        streak: int = 0,
        accepted: bool = False,
    ) -> None:
        self._db.execute(
            "UPDATE runs SET state = ?, summary = ?, loss = ?, streak = ?, accepted = ? "
            "WHERE id = ?",
            (state, json.dumps(summary), loss, streak, accepted, run),
        )

    def supersede_held(self) -> None:
        """Its history rows are about to be taken back, so it can no longer be accepted."""
        self._db.execute("UPDATE runs SET acceptable = 0 WHERE state = 'held'")

    def drop_working_rows(self) -> None:
        working = [run.id for run in (self.unfinished(), self.held()) if run]
        comparable = [*working, *(run.id for run in [self.published()] if run)]
        for table, kept in (("answers", working), ("detours", working), ("sitemaps", comparable)):
            self._db.execute(f"DELETE FROM {table} WHERE run NOT IN ({', '.join(map(str, kept))})")

    def prune(self, keep: int) -> None:
        """Keep `keep` published runs, as many others since then, and what they use."""
        db = self._db
        newest = "SELECT id FROM runs WHERE state {} 'published' ORDER BY id DESC LIMIT ?1"
        oldest = db.value(f"SELECT min(id) FROM ({newest.format('=')})", (keep,)) or 0
        held = self.held()
        db.execute(
            "DELETE FROM runs WHERE id != ?3 AND (id < ?2 OR state != 'published'"
            f" AND id NOT IN ({newest.format('!=')}))",
            (keep, oldest, held.id if held else 0),
        )
        self.drop_working_rows()
        if held is None and db.value("SELECT state FROM runs ORDER BY id DESC") == "published":
            self._collect_garbage(oldest)

    def _collect_garbage(self, oldest: int) -> None:
        db = self._db
        db.execute("DELETE FROM history WHERE until <= ?", (oldest,))
        db.execute(
            "DELETE FROM cache WHERE NOT EXISTS (SELECT 1 FROM history h"
            f" WHERE h.url = cache.url AND until = {FOREVER})"
        )
        db.execute(
            "DELETE FROM contents WHERE id NOT IN (SELECT content FROM history WHERE content"
            " UNION SELECT content FROM cache WHERE content)"
        )
        db.execute("DELETE FROM links WHERE content NOT IN (SELECT id FROM contents)")
        unused = set(
            db.column(
                "SELECT id FROM urls u WHERE NOT EXISTS (SELECT 1 FROM history WHERE url = u.id)"
            )
        )
        for sql in (
            "SELECT url FROM sitemaps",
            "SELECT canonical FROM contents WHERE canonical",
            *(f"SELECT {c} FROM history WHERE {c}" for c in ("found_on", "target", "sure_target")),
        ):
            if unused:
                unused.difference_update(db.column(sql))
        blobs = "SELECT entries FROM sitemaps UNION ALL SELECT children FROM sitemaps"
        for blob in db.column(f"{blobs} UNION ALL SELECT links FROM links"):
            if not unused:
                return
            unused.difference_update(unpack(blob))
        db.executemany("DELETE FROM urls WHERE id = ?", ((url,) for url in unused))
        db.executemany("INSERT INTO free_ids VALUES (?)", ((url,) for url in unused))
