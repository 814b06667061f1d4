"""The findings of a site audit, for the report. Each gives its total, and its first rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from crawlarr import limits
from crawlarr.store.results import CONTENT, IN_URL_ORDER, INDEXABLE, Results, url_of
from crawlarr.store.runs import Runs

ROWS = 200
_EXAMPLES = 5
_URL = url_of("s.url")


class Finding(NamedTuple):
    total: int
    rows: list[Any]


class Audit:
    def __init__(self, results: Results) -> None:
        self._db = results.db

    def _find(self, query: str, order: str = "1") -> Finding:
        total = self._db.value(f"SELECT count(*) FROM ({query})")
        rows = (
            self._db.execute(f"{query} ORDER BY {order} LIMIT {ROWS}").fetchall() if total else []
        )
        return Finding(total, rows)

    def _pages(self, condition: str, detail: str = "title") -> Finding:
        return self._find(f"SELECT {_URL}, {detail} FROM state s {CONTENT} WHERE {condition}")

    def broken_links(self, verdict: str) -> Finding:
        """The most linked first: URL, status, error, since, how many pages link to it, and some."""
        found = self._find(
            f"SELECT {url_of('t.url')}, t.status, t.error, t.since, s.inlinks, t.url"
            f" FROM trouble t JOIN state s ON s.url = t.url WHERE t.verdict = '{verdict}'",
            "5 DESC, 1",
        )
        places: dict[int, list[tuple[str, str]]] = {row[-1]: [] for row in found.rows}
        for url, page, text in self._db.execute(
            f"SELECT b.url, {url_of('page')}, text FROM broken b"
            f" WHERE b.url IN ({', '.join(map(str, places))}) ORDER BY 2"
        ):
            if len(places[url]) < _EXAMPLES:
                places[url].append((page, text))
        return Finding(found.total, [(*row[:-1], places[row[-1]]) for row in found.rows])

    def has_sitemap(self) -> bool:
        return self._db.one("SELECT 1 FROM state WHERE in_sitemap") is not None

    def orphans(self) -> Finding:
        return self._pages("in_sitemap AND listed AND clicks IS NULL")

    def dead_entries(self) -> Finding:
        return self._pages("in_sitemap AND reason IS NULL AND verdict = 'broken'", "status")

    def redirecting_entries(self) -> Finding:
        return self._pages(
            "in_sitemap AND reason IS NULL AND verdict = 'redirect'", url_of("target")
        )

    def missing_from_sitemap(self) -> Finding:
        return self._pages(f"NOT in_sitemap AND {INDEXABLE}")

    def untitled(self) -> Finding:
        return self._pages("listed AND title = ''", "h1")

    def duplicate_titles(self) -> Finding:
        """Title, how many pages have it, and some of them."""
        indexable = f"FROM state s {CONTENT} WHERE {INDEXABLE}"
        found = self._find(
            f"SELECT title, count(*) {indexable} AND title != '' GROUP BY title HAVING "
            "count(*) > 1",
            "2 DESC, 1",
        )
        pages: dict[str, list[str]] = {title: [] for title, _ in found.rows}
        for title, url in self._db.execute(f"SELECT title, {_URL} {indexable}") if pages else ():
            if title in pages:
                pages[title] = sorted([*pages[title], url])[:_EXAMPLES]
        return Finding(found.total, [(title, count, pages[title]) for title, count in found.rows])

    def redirect_chains(self) -> Finding:
        """Of two redirects or more, each as its steps: URL and status."""
        found = self._find(
            f"SELECT {_URL}, s.url FROM state s JOIN state t ON t.url = s.target"
            " WHERE s.reason IS NULL AND s.verdict = 'redirect' AND t.verdict = 'redirect'"
            " AND (s.inlinks OR s.in_sitemap OR s.found_on IS NULL)"
        )
        return Finding(found.total, [self._chain(url) for _, url in found.rows])

    def _chain(self, url: int | None) -> list[tuple[str, int | None]]:
        steps: list[tuple[str, int | None]] = []
        sql = (
            f"SELECT {_URL}, status, CASE WHEN status >= 300 THEN target END FROM state s "
            "WHERE s.url = ?"
        )
        while url and len(steps) <= limits.REDIRECTS and (row := self._db.one(sql, (url,))):
            steps.append(row[:2])
            url = None if steps[-1] in steps[:-1] else row[2]
        return steps

    def distributions(self) -> tuple[Counter[int | None], Counter[str], Counter[int | None]]:
        """URLs by status, and live pages by media type and by click depth."""
        statuses: Counter[int | None] = Counter()
        types: Counter[str] = Counter()
        depths: Counter[int | None] = Counter()
        for status, listed, media_type, clicks, count in self._db.execute(
            "SELECT status, listed, media_type, clicks, count(*) FROM state WHERE reason IS NULL"
            " GROUP BY 1, 2, 3, 4"
        ):
            statuses[status] += count
            if listed:
                types[media_type] += count
                depths[clicks] += count
        return statuses, types, depths

    def earlier_runs(self) -> list[tuple[str, int]]:
        """When each published run began, and its pages."""
        runs = (run for run in reversed(Runs(self._db).all()) if run.state == "published")
        return [(run.summary["startedAt"], run.summary["counts"]["pages"]) for run in runs]

    def table(
        self, most: int
    ) -> Iterator[tuple[str, int | None, str, str | None, int | None, int]]:
        return self._db.execute(
            "SELECT u.url, status, coalesce(title, error, ''), CASE WHEN listed THEN "
            "media_type END,"
            f" clicks, inlinks FROM {IN_URL_ORDER} {CONTENT} WHERE reason IS NULL ORDER BY "
            "u.url LIMIT ?",
            (most,),
        )
