"""One recorded run, as the reports read it. Rows come in URL order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from crawlarr import limits
from crawlarr.extract.page import link_texts
from crawlarr.store.database import Database
from crawlarr.store.records import UNMET, UNREACHED, unpack

_TABLES = """
DROP VIEW IF EXISTS temp.state;
DROP TABLE IF EXISTS temp.changes;
DROP TABLE IF EXISTS temp.trouble;
DROP TABLE IF EXISTS temp.broken;
CREATE TEMP VIEW state AS SELECT * FROM history WHERE since <= {run} AND until > {run};
CREATE TEMP TABLE changes (kind TEXT, url INTEGER, before TEXT, after TEXT);
CREATE TEMP TABLE trouble (url INTEGER PRIMARY KEY, status, error, verdict, since);
CREATE TEMP TABLE broken (url INTEGER, page INTEGER, text TEXT)
"""
_FEW = 20  # up to here, searching a page's links beats indexing them
# Walks the index of URLs, so nothing is sorted.
IN_URL_ORDER = "urls u CROSS JOIN state s ON s.url = u.id"
CONTENT = "LEFT JOIN contents c ON c.id = s.content"
INDEXABLE = "listed AND NOT noindex AND (c.canonical IS NULL OR c.canonical = s.url)"


def url_of(column: str) -> str:
    return f"(SELECT url FROM urls WHERE id = {column})"


class PageRow(NamedTuple):
    url: str
    status: int | None
    title: str | None
    media_type: str | None
    hops: int
    found_on: str | None
    target: str | None
    error: str | None
    clicks: int | None
    inlinks: int
    in_sitemap: bool
    canonical: str | None
    listed: bool
    noindex: bool | None
    description: str | None
    h1: str | None
    size: int | None
    milliseconds: int | None
    first_seen: int
    changed_at: int | None


class BrokenRow(NamedTuple):
    url: str
    status: int | None
    verdict: str
    found_on: str
    text: str
    since: int
    error: str | None


class Results:
    def __init__(
        self, db: Database, run: int, changes: Iterable[tuple[str, int, str, str]]
    ) -> None:
        self.db, self._run = db, run
        db.script(_TABLES.format(run=run))
        db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?)", changes)

    def trace_broken_links(self) -> None:
        """Find the pages that link to each URL in trouble, for `broken`."""
        db = self.db
        db.execute(
            "INSERT INTO trouble WITH RECURSIVE chain AS ("
            "  SELECT url AS start, 0 AS step, status, error, target, ends, trouble_since "
            "FROM state"
            "  WHERE ends IN ('broken', 'unverified') AND inlinks"
            "  UNION ALL SELECT start, step + 1, s.status, s.error, s.target, chain.ends,"
            "  chain.trouble_since FROM chain JOIN state s ON s.url = chain.target"
            f" WHERE chain.error IS NULL AND step < {limits.REDIRECTS})"
            " SELECT start, status, error, ends, trouble_since FROM"
            " (SELECT *, max(step) FROM chain GROUP BY start)"
        )
        if not (troubled := set(db.column("SELECT url FROM trouble"))):
            return
        for page, blob, packed_texts in db.execute(
            "SELECT s.url, links, link_texts FROM state s JOIN links USING (content) WHERE followed"
        ):
            if found := troubled.intersection(links := unpack(blob)):
                texts = link_texts(packed_texts)
                by_url: Callable[[int], int] = links.index
                if len(found) > _FEW:
                    by_url = {url: at for at, url in reversed(list(enumerate(links)))}.__getitem__
                db.executemany(
                    "INSERT INTO broken VALUES (?, ?, ?)",
                    [(url, page, texts[by_url(url)]) for url in found],
                )

    def links(self) -> Iterator[str]:
        return self.db.column(
            f"SELECT u.url FROM {IN_URL_ORDER} WHERE reason IS NULL ORDER BY u.url"
        )

    def listed(self) -> Iterator[tuple[str, str | None, str | None]]:
        return self.db.execute(
            f"SELECT u.url, title, media_type FROM {IN_URL_ORDER} {CONTENT} WHERE listed "
            "ORDER BY u.url"
        )

    def indexable(self) -> Iterator[tuple[str, int | None]]:
        return self.db.execute(
            f"SELECT u.url, changed_at FROM {IN_URL_ORDER} {CONTENT}"
            f" WHERE {INDEXABLE} ORDER BY u.url"
        )

    def pages(self) -> Iterator[PageRow]:
        rows = self.db.execute(
            f"SELECT u.url, s.status, title, s.media_type, hops, {url_of('found_on')},"
            f" {url_of('s.target')}, s.error, clicks, inlinks, in_sitemap, {url_of('canonical')},"
            " listed, noindex, description, h1, size, milliseconds, first_seen, changed_at"
            f" FROM {IN_URL_ORDER} {CONTENT}"
            f" LEFT JOIN answers a ON a.run = {self._run} AND a.url = s.url"
            " WHERE reason IS NULL ORDER BY u.url"
        )
        return map(PageRow._make, rows)

    def skipped(self) -> Iterator[tuple[str, str, str | None]]:
        return self.db.execute(
            f"SELECT u.url, reason, {url_of('found_on')} FROM state s CROSS JOIN urls u ON "
            "u.id = s.url"
            f" WHERE reason NOT IN ('{UNMET}', '{UNREACHED}') ORDER BY +u.url"
        )

    def changes(
        self, kind: str | None = None, most: int = -1
    ) -> Iterator[tuple[str, str, str, str]]:
        return self.db.execute(
            "SELECT kind, u.url, before, after FROM changes c CROSS JOIN urls u ON u.id = c.url"
            " WHERE ?1 IS NULL OR kind = ?1 ORDER BY +u.url, kind LIMIT ?2",
            (kind, most),
        )

    def change_counts(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT kind, count(*) FROM changes GROUP BY kind"))

    def broken(self) -> Iterator[BrokenRow]:
        rows = self.db.execute(
            f"SELECT {url_of('b.url')} AS link, status, verdict, {url_of('page')} AS source, text,"
            " since, error FROM broken b JOIN trouble USING (url) ORDER BY link, source"
        )
        return map(BrokenRow._make, rows)

    def counts(self) -> dict[str, Any]:
        cursor = self.db.execute(
            "SELECT total(reason IS NULL) AS urls, total(listed) AS pages,"
            " total(reason IS NULL AND verdict = 'redirect') AS redirects,"
            " total(reason IS NULL AND ends = 'broken') AS broken,"
            " total(reason IS NULL AND verdict = 'unverified') AS unverified,"
            " total(ends = 'broken' AND inlinks) AS brokenLinks,"
            f" total(reason NOT IN ('{UNMET}', '{UNREACHED}')) AS skipped,"
            f" total(listed AND shell) AS scriptShells FROM state s {CONTENT}"
        )
        return {
            name: int(n)
            for (name, *_), n in zip(cursor.description, cursor.fetchone(), strict=True)
        }

    def example_skipped(self, reason: str) -> str:
        sql = f"SELECT min({url_of('s.url')}) FROM state s WHERE reason = ?"
        return str(self.db.value(sql, (reason,)))

    def landing(self) -> str:
        """Where baseUrl led."""
        sql = f"SELECT {url_of('s.url')} FROM state s WHERE hops = 0 AND listed ORDER BY target"
        return str(self.db.value(sql))
