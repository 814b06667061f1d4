"""The findings of a site audit, for the report. Each gives its total, and its first rows."""

from typing import Any, NamedTuple

from crawlarr import limits
from crawlarr.extract import facts
from crawlarr.model.enums import Verdict
from crawlarr.query.snapshot import Snapshot
from crawlarr.store.state import fact, url_of

ROWS = 200
_EXAMPLES = 5
_URL, _TITLE = url_of("s.url"), fact(facts.title)


class Finding(NamedTuple):
    """How many there are, and the first."""

    total: int
    rows: list[Any]


class Audit:
    """What the report says of one run."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._db = snapshot, snapshot.db

    def _find(self, query: str, order: str = "1") -> Finding:
        total = self._db.value(f"SELECT count(*) FROM ({query})")
        rows = (
            self._db.execute(f"{query} ORDER BY {order} LIMIT {ROWS}").fetchall() if total else []
        )
        return Finding(total, rows)

    def _pages(self, condition: str, detail: str = _TITLE) -> Finding:
        return self._find(f"SELECT {_URL}, {detail} FROM state s WHERE {condition}")

    def broken_links(self, verdict: Verdict) -> Finding:
        links = self._snapshot.broken_links
        return Finding(links.count(verdict), links.most_linked(verdict, ROWS, _EXAMPLES))

    def has_sitemap(self) -> bool:
        return self._db.one("SELECT 1 FROM state WHERE in_sitemap") is not None

    def orphans(self) -> Finding:
        return self._pages("in_sitemap AND listed AND clicks IS NULL")

    def dead_entries(self) -> Finding:
        return self._pages(
            f"in_sitemap AND reason IS NULL AND verdict = '{Verdict.BROKEN}'", "status"
        )

    def redirecting_entries(self) -> Finding:
        return self._pages(
            f"in_sitemap AND reason IS NULL AND verdict = '{Verdict.REDIRECT}'", url_of("target")
        )

    def missing_from_sitemap(self) -> Finding:
        return self._pages("NOT in_sitemap AND indexable AND is_canonical")

    def untitled(self) -> Finding:
        return self._pages(f"listed AND content AND coalesce({_TITLE}, '') = ''", fact(facts.h1))

    def duplicate_titles(self) -> Finding:
        """Title, how many pages have it, and some of them."""
        indexable = "FROM state s WHERE indexable AND is_canonical"
        found = self._find(
            f"SELECT {_TITLE} AS title, count(*) {indexable} AND title != '' GROUP BY title"
            " HAVING count(*) > 1",
            "2 DESC, 1",
        )
        pages: dict[str, list[str]] = {title: [] for title, _ in found.rows}
        for title, url in self._db.execute(f"SELECT {_TITLE}, {_URL} {indexable}") if pages else ():
            if title in pages:
                pages[title] = sorted([*pages[title], url])[:_EXAMPLES]
        return Finding(found.total, [(title, count, pages[title]) for title, count in found.rows])

    def redirect_chains(self) -> Finding:
        """Of two redirects or more, each as its steps: URL and status."""
        found = self._find(
            f"SELECT {_URL}, s.url FROM state s JOIN state t ON t.url = s.target"
            f" WHERE s.reason IS NULL AND s.verdict = '{Verdict.REDIRECT}'"
            " AND t.verdict = s.verdict AND (s.inlinks OR s.in_sitemap OR s.found_on IS NULL)"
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
