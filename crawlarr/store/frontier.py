"""The walk's own tables. They are temporary: every walk builds them anew from the answers."""

from collections.abc import Iterable, Iterator

from crawlarr.store.database import Database, prefixed
from crawlarr.store.records import (
    GRACE_SECONDS,
    MAX_DURATION,
    NOT_TRIED,
    ROBOTS,
    SCOPE,
    UNMET,
    UNREACHED,
    Answer,
    Placed,
    Run,
    State,
)

_TABLES = """
CREATE TEMP TABLE frontier (
    url INTEGER PRIMARY KEY, reason TEXT, hops INTEGER, found_on INTEGER, follow INTEGER,
    round INTEGER
);
CREATE INDEX temp.frontier_by_round ON frontier (round) WHERE round IS NOT NULL;
CREATE TEMP TABLE candidates (url INTEGER PRIMARY KEY, found_on INTEGER);
CREATE TEMP TABLE variants (path TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TEMP TABLE queue (position INTEGER PRIMARY KEY, host TEXT, url INTEGER, text TEXT);
CREATE INDEX temp.queue_by_host ON queue (host)
"""


class Frontier:
    """Rounds are numbered through the whole walk, so a level is a range of them."""

    def __init__(self, db: Database, run: Run, published: Run | None) -> None:
        self._db = db
        db.script(_TABLES)
        last, now = published.id if published else 0, int(run.started_at)
        self._joined = (
            f"frontier f LEFT JOIN answers a ON a.run = {run.id} AND a.url = f.url"
            # An earlier walk may have requested what this one leaves out.
            f" AND (f.reason IS NULL OR f.reason IN ('{UNMET}', '{SCOPE}'))"
            f" LEFT JOIN history h ON h.url = f.url AND h.since <= {last} AND h.until > {last}"
        )
        self._run, self._last = run.id, last
        # What a URL gave when last sure stands in for it while it cannot be checked.
        self._in_grace = f"coalesce(h.unsure_since, {now}) > {now - GRACE_SECONDS}"
        unsure = "a.verdict = 'unverified' OR a.partial"
        if published and published.obeys_robots:  # else the setting changed, not the site
            unsure += f" OR f.reason = '{ROBOTS}'"
        self._kept = f"(({unsure}) AND {self._in_grace})"
        self._content = f"coalesce(CASE WHEN {self._kept} AND h.live THEN h.content END, a.content)"

    def clear(self) -> None:
        self._db.script("DELETE FROM frontier;\nDELETE FROM candidates;\nDELETE FROM variants")

    def propose(self, urls: Iterable[int], found_on: int | None) -> None:
        """The first proposal of a URL names where it was found."""
        self._db.executemany(
            "INSERT OR IGNORE INTO candidates VALUES (?, ?)", [(url, found_on) for url in urls]
        )

    def has_candidates(self) -> bool:
        return self._db.one("SELECT 1 FROM candidates") is not None

    def take_candidates(self, size: int) -> Iterator[list[tuple[int, str, int | None]]]:
        """Batches of id, URL and where it was found, in URL order."""
        rows = self._db.execute(
            "SELECT c.url, u.url, c.found_on FROM candidates c CROSS JOIN urls u ON u.id = c.url"
            " ORDER BY +u.url"
        )
        while batch := rows.fetchmany(size):
            yield batch
        self._db.execute("DELETE FROM candidates")

    def place(self, placed: Iterable[Placed]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO frontier VALUES (?, ?, ?, ?, ?, ?)", placed)

    def revisit(self, url: int, round_: int, follow: bool = False) -> None:
        """Let a URL that has its place take part in this round too."""
        self._db.execute(
            "UPDATE frontier SET round = ?, follow = follow OR ? WHERE url = ?",
            (round_, follow, url),
        )

    def variants(self, path: str) -> int:
        return int(self._db.value("SELECT count FROM variants WHERE path = ?", (path,)) or 0)

    def count_variant(self, path: str) -> None:
        self._db.execute(
            "INSERT INTO variants VALUES (?, 1) ON CONFLICT (path) DO UPDATE SET count = count + 1",
            (path,),
        )

    def _urls(self, condition: str, order: str = "+u.url") -> Iterator[tuple[int, str]]:
        return self._db.execute(
            f"SELECT f.url, u.url FROM {self._joined} CROSS JOIN urls u ON u.id = f.url"
            f" WHERE {condition} ORDER BY {order}"
        )

    def unanswered(self, round_: int) -> Iterator[tuple[int, str]]:
        return self._urls(f"f.round = {round_} AND f.reason IS NULL AND a.url IS NULL")

    def unanswered_unmet(self) -> Iterator[tuple[int, str]]:
        return self._urls(f"f.reason = '{UNMET}' AND a.url IS NULL")

    def unanswered_external(self) -> Iterator[tuple[int, str]]:
        return self._urls(f"f.reason = '{SCOPE}' AND a.url IS NULL")

    def doubtful(self, external: bool) -> Iterator[tuple[int, str]]:
        """Failures that may pass, and pages that were live and now seem not to be."""
        lost = "h.live AND a.verdict IN ('broken', 'unverified') AND a.status BETWEEN 400 AND 428"
        ours = (
            f"f.reason = '{SCOPE}'" if external else f"(f.reason IS NULL OR f.reason = '{UNMET}')"
        )
        # Scattered, so that one dead section does not make the whole host seem dead again.
        scattered = f"a.error IS NOT '{NOT_TRIED}', f.url * 1327217885 % 2147483648"
        return self._urls(f"{ours} AND (a.again OR {lost})", scattered)

    def forbidden_live_pages(self) -> Iterator[tuple[int, str]]:
        return self._urls(f"f.reason = '{ROBOTS}' AND h.live")

    def newly_temporary_redirects(self) -> Iterator[tuple[int, str, str, str | None]]:
        """Pages that were live: id, URL, target, and their error in the last run."""
        return self._db.execute(
            f"SELECT f.url, u.url, t.url, h.error FROM {self._joined}"
            " JOIN urls u ON u.id = f.url JOIN urls t ON t.id = a.target"
            f" WHERE h.live AND {self._in_grace}"
            f" AND a.status IN (302, 303, 307) AND (f.reason IS NULL OR f.reason = '{UNMET}')"
        )

    def redirects(self, round_: int) -> list[tuple[int, int]]:
        """Source and target, in the sources' URL order."""
        target = f"CASE WHEN {self._kept} THEN h.sure_target END"
        rows = self._db.execute(
            f"SELECT f.url, a.target, {target}, d.target FROM {self._joined}"
            f" LEFT JOIN detours d ON d.run = {self._run} AND d.url = f.url"
            f" CROSS JOIN urls u ON u.id = f.url WHERE f.round = {round_}"
            f" AND (a.target OR {target} OR d.target) ORDER BY +u.url"
        )
        return [(source, target) for source, *targets in rows for target in targets if target]

    def sources(self, first_round: int) -> Iterator[tuple[int, str, int, int | None]]:
        """The level's pages in URL order: id, URL, content, and any content that came in part."""
        return self._db.execute(
            f"SELECT f.url, u.url, {self._content}, CASE WHEN a.partial THEN a.content END"
            f" FROM {self._joined} CROSS JOIN urls u ON u.id = f.url"
            f" WHERE f.round >= {first_round} AND f.follow AND {self._content} ORDER BY +u.url"
        )

    def all_sources(self) -> Iterator[tuple[int, int]]:
        return self._db.execute(
            f"SELECT f.url, {self._content} FROM {self._joined} WHERE f.follow AND {self._content}"
        )

    def all_redirects(self) -> Iterator[tuple[int, int]]:
        target = f"coalesce(CASE WHEN {self._kept} THEN h.sure_target END, a.target)"
        return self._db.execute(
            f"SELECT f.url, {target} FROM {self._joined} WHERE f.round IS NOT NULL AND {target}"
        )

    def links(self, content: int) -> tuple[bytes, int]:
        """The packed ids, and how many at their end are assets."""
        row: tuple[bytes, int] = self._db.one(
            "SELECT links, assets FROM links WHERE content = ?", (content,)
        )
        return row

    def cut_off_unanswered(self) -> None:
        self._db.execute(
            f"UPDATE frontier SET reason = CASE WHEN reason IS NULL THEN '{MAX_DURATION}'"
            f" ELSE '{UNREACHED}' END WHERE (reason IS NULL OR reason = '{UNMET}') AND NOT EXISTS"
            f" (SELECT 1 FROM answers WHERE run = {self._run} AND url = frontier.url)"
        )

    def add_unmet(self) -> None:
        """The live pages of the last published run that this walk did not meet."""
        self._db.execute(
            f"INSERT OR IGNORE INTO frontier (url, reason, follow) SELECT url, '{UNMET}', 0"
            f" FROM history h WHERE since <= {self._last} AND until > {self._last}"
            f" AND live AND {self._in_grace}"
        )

    def outcomes(self) -> Iterator[tuple[Placed, Answer | None, State | None]]:
        """Every URL of the run, with its answer and its published state."""
        answer_at = len(Placed._fields)
        state_at = answer_at + len(Answer._fields)
        for row in self._db.execute(
            f"SELECT {prefixed('f', Placed._fields)}, {prefixed('a', Answer._fields)},"
            f" {prefixed('h', State._fields)}, h.url FROM {self._joined} ORDER BY f.url"
        ):
            yield (
                Placed._make(row[:answer_at]),
                Answer._make(row[answer_at:state_at]) if row[answer_at] else None,
                State._make(row[state_at:-1]) if row[-1] else None,
            )


class Queue:
    """The URLs that wait to be requested, on disk and by host."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def fill(self, urls: Iterable[tuple[str, int, str]]) -> int:
        self._db.execute("DELETE FROM queue")
        return self._db.executemany("INSERT INTO queue VALUES (NULL, ?, ?, ?)", urls).rowcount

    def hosts(self) -> list[str]:
        return list(self._db.column("SELECT DISTINCT host FROM queue"))

    def urls(self, host: str) -> Iterator[tuple[int, str]]:
        position = 0
        while batch := self._db.execute(
            "SELECT position, url, text FROM queue WHERE host = ? AND position > ?"
            " ORDER BY position LIMIT 100",
            (host, position),
        ).fetchall():
            position = batch[-1][0]
            yield from (row[1:] for row in batch)
