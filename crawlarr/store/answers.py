"""What URLs answered in one run, and the contents and validators that outlive it.

An answer says nothing of how the URL was reached. So a walk can be made again over the stored
answers without a request, which is all that resuming is.
"""

from collections.abc import Iterator

from crawlarr.extract.page import Page
from crawlarr.store.database import Database, marks
from crawlarr.store.records import (
    GRACE_SECONDS,
    NOT_TRIED,
    REDIRECT,
    UNVERIFIED,
    Answer,
    Cached,
    Run,
    SitemapFile,
    pack,
)
from crawlarr.store.urls import Urls

_FIELDS = ", ".join(Answer._fields)
_SAVE = f"INSERT OR REPLACE INTO answers VALUES (?, ?, {marks(Answer._fields)})"
_SAVE_CACHED = f"INSERT OR REPLACE INTO cache VALUES (?, {marks(Cached._fields)})"
_SITEMAP = f"SELECT {', '.join(SitemapFile._fields)} FROM sitemaps WHERE run = ? AND url = ?"


class Answers:
    def __init__(self, db: Database, urls: Urls, run: Run, published: Run | None) -> None:
        self._db, self._urls = db, urls
        self._run, self._published = run.id, published.id if published else 0
        self.now = int(run.started_at)

    def get(self, url: int) -> Answer | None:
        row = self._db.one(
            f"SELECT {_FIELDS} FROM answers WHERE run = ? AND url = ?", (self._run, url)
        )
        return Answer._make(row) if row else None

    def save(self, url: int, answer: Answer) -> None:
        self._db.execute(_SAVE, (self._run, url, *answer))

    def forget(self, url: int) -> None:
        self._db.execute("DELETE FROM answers WHERE run = ? AND url = ?", (self._run, url))

    def forget_for_resume(self) -> None:
        """Cookies are never stored, so the redirects that gave them are followed again."""
        self._db.execute(
            "DELETE FROM answers WHERE run = ? AND (error = ? OR cookie)",
            (self._run, NOT_TRIED),
        )
        self._db.execute("DELETE FROM sitemaps WHERE run = ? AND unsure_since", (self._run,))

    def chain(
        self, url: int, most: int, through_walls: bool = False
    ) -> Iterator[tuple[int, Answer | None]]:
        """The URL and those that it redirects through, until one repeats."""
        seen: set[int] = set()
        current: int | None = url
        while current is not None and current not in seen and len(seen) <= most:
            seen.add(current)
            answer = self.get(current)
            yield current, answer
            goes_on = answer and (
                answer.verdict == REDIRECT or (through_walls and answer.is_walled)
            )
            current = answer.target if answer and goes_on else None

    def redirecting_to(self, target: int) -> list[int]:
        sql = "SELECT url FROM answers WHERE run = ? AND target = ?"
        return list(self._db.column(sql, (self._run, target)))

    def take_as_detour(self, url: int) -> None:
        """Forget the URL's redirect, but let every walk still pass through its target."""
        self._db.execute(
            "INSERT OR IGNORE INTO detours"
            " SELECT run, url, target FROM answers WHERE run = ? AND url = ? AND target",
            (self._run, url),
        )
        self.forget(url)

    def mark_walled(self, url: int, error: str) -> bool:
        """False when it was marked already."""
        return (
            self._db.execute(
                "UPDATE answers SET verdict = ?, error = ? WHERE run = ? AND url = ? AND "
                "verdict = ?",
                (UNVERIFIED, error, self._run, url, REDIRECT),
            ).rowcount
            > 0
        )

    def cached(self, url: int) -> Cached | None:
        row = self._db.one("SELECT * FROM cache WHERE url = ?", (url,))
        return Cached._make(row[1:]) if row else None

    def save_cached(self, url: int, cached: Cached) -> None:
        self._db.execute(_SAVE_CACHED, (url, *cached))

    def save_page(self, page: Page, reader: str, whole: bool, earlier: int | None) -> int:
        """The content's id; that of `earlier` when the page is the same."""
        same = "SELECT 1 FROM contents WHERE id = ? AND digest = ? AND reader = ?"
        if earlier and self._db.one(same, (earlier, page.digest, reader)):
            return earlier
        canonical = self._urls.id(page.canonical) if page.canonical else None
        content = self._db.execute(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (page.digest, reader, whole, *page[:3], canonical, *page[4:7]),
        ).lastrowid
        links = pack(self._urls.ids(page.links))
        self._db.execute(
            "INSERT INTO links VALUES (?, ?, ?, ?)", (content, page.assets, links, page.link_texts)
        )
        return content or 0

    def title(self, content: int | None) -> str:
        return str(self._db.value("SELECT title FROM contents WHERE id = ?", (content,)) or "")

    def sitemap(self, url: int) -> SitemapFile | None:
        row = self._db.one(_SITEMAP, (self._run, url))
        return SitemapFile._make(row) if row else None

    def published_sitemap(self, url: int) -> SitemapFile | None:
        """What the file held at the last published run, while that may stand in for it."""
        row = self._db.one(_SITEMAP, (self._published, url))
        file = SitemapFile._make(row) if row else None
        return file if file and (file.unsure_since or self.now) > self.now - GRACE_SECONDS else None

    def sitemap_entries(self) -> Iterator[bytes]:
        return self._db.column("SELECT entries FROM sitemaps WHERE run = ?", (self._run,))

    def save_sitemap(self, url: int, file: SitemapFile) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sitemaps VALUES (?, ?, ?, ?, ?, ?)", (self._run, url, *file)
        )
