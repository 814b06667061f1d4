"""The linked URLs that are in trouble, and the pages that link to them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from crawlarr import limits
from crawlarr.extract.page import link_texts
from crawlarr.model.enums import TROUBLE, Verdict
from crawlarr.model.records import UrlId
from crawlarr.store.database import Database
from crawlarr.store.rows import one_of, unpack
from crawlarr.store.state import WITH_LINKS, url_of

# A link is judged by where its redirects end.
_TABLES = f"""
DROP TABLE IF EXISTS temp.trouble;
DROP TABLE IF EXISTS temp.broken;
CREATE TEMP TABLE trouble (url INTEGER PRIMARY KEY, status, error, verdict, since, inlinks);
CREATE TEMP TABLE broken (url INTEGER, page INTEGER, text TEXT);
INSERT INTO trouble WITH RECURSIVE chain AS (
    SELECT url AS start, 0 AS step, status, error, target, ends, trouble_since,
        inlinks + declared_by + is_start_url AS inlinks
    FROM state WHERE ends IN {one_of(TROUBLE)} AND inlinks + declared_by + is_start_url
    UNION ALL
    SELECT start, step + 1, s.status, s.error, s.target, c.ends, c.trouble_since, c.inlinks
    FROM chain c JOIN state s ON s.url = c.target
    WHERE c.error IS NULL AND step < {limits.REDIRECTS}
) SELECT start, status, error, ends, trouble_since, inlinks
FROM (SELECT *, max(step) FROM chain GROUP BY start)
"""
_FEW = 20  # up to here, searching a page's links beats indexing them


class BrokenRow(NamedTuple):
    """A row of broken.csv."""

    url: str
    status: int | None
    verdict: str
    found_on: str
    text: str
    since: int


class TroubledUrl(NamedTuple):
    """A URL in trouble, with the answer where its redirects end."""

    url: str
    status: int | None
    error: str | None
    inlinks: int


class BrokenLinks:
    """Found once for a snapshot, by reading every page's links."""

    def __init__(self, db: Database) -> None:
        self._db = db
        db.script(_TABLES)
        db.executemany("INSERT INTO broken VALUES (?, ?, ?)", self._links_to_trouble())
        db.execute(
            "INSERT INTO broken SELECT url, NULL, '' FROM trouble JOIN state USING (url)"
            " WHERE is_start_url AND url NOT IN (SELECT url FROM broken)"
        )

    def _links_to_trouble(self) -> Iterator[tuple[UrlId, UrlId, str]]:
        """Target, page and link text."""
        troubled = set(self._db.column("SELECT url FROM trouble"))
        sql = f"SELECT s.url, links, link_texts FROM state s {WITH_LINKS}"
        for page, blob, packed_texts in self._db.execute(sql) if troubled else ():
            if found := troubled.intersection(links := unpack(blob)):
                texts = link_texts(packed_texts)
                position: Callable[[int], int] = links.index
                if len(found) > _FEW:
                    position = {id_: at for at, id_ in reversed(list(enumerate(links)))}.__getitem__
                for url_id in found:
                    yield url_id, page, texts[position(url_id)]

    def rows(self) -> Iterator[BrokenRow]:
        rows = self._db.execute(
            f"SELECT {url_of('b.url')} AS link, status, verdict,"
            f" coalesce({url_of('page')}, '') AS source, text, since"
            " FROM broken b JOIN trouble USING (url) ORDER BY link, source"
        )
        return map(BrokenRow._make, rows)

    def urls(self, verdict: Verdict) -> Iterator[str]:
        sql = f"SELECT {url_of('t.url')} FROM trouble t WHERE verdict = ?"
        return self._db.column(sql, (verdict,))

    def page_with(self, url: str) -> str:
        """A page that links to this URL in trouble, or to a redirect that ends there."""
        sql = (
            "WITH RECURSIVE leading(url) AS (SELECT id FROM urls WHERE url = ?"
            " UNION SELECT t.url FROM trouble t JOIN state s USING (url)"
            " JOIN leading l ON s.target = l.url)"
            f" SELECT min({url_of('page')}) FROM broken WHERE url IN leading"
        )
        return self._db.value(sql, (url,)) or ""

    def most_linked(self, verdict: Verdict) -> Iterator[TroubledUrl]:
        sql = (
            f"SELECT {url_of('t.url')}, status, error, inlinks FROM trouble t WHERE verdict = ?"
            " ORDER BY inlinks DESC, 1"
        )
        return map(TroubledUrl._make, self._db.execute(sql, (verdict,)))
