"""What release 1.0.0, which read fewer kinds of link and answer, would have found today."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from crawlarr.model.enums import Problem, Reason
from crawlarr.model.records import ContentId, UrlId, Version
from crawlarr.store.contents import Contents
from crawlarr.store.database import Database
from crawlarr.store.history import History
from crawlarr.store.runs import Run
from crawlarr.store.sitemaps import Sitemaps
from crawlarr.store.urls import Urls
from crawlarr.web import urls


class Upgrade:
    """Follows a run's links again, without those that the run before it could not have seen."""

    def __init__(
        self,
        db: Database,
        before: Run,
        after: Run,
        old_version: Callable[[UrlId], Version],
    ) -> None:
        history, run, self._urls = History(db), after.id, Urls(db)
        self._contents, self._old_version = Contents(db, self._urls), old_version
        self._open_origins = {urls.split(url).origin for _, url, _ in history.crawled(before.id)}
        self._linked: set[UrlId] = set()
        unlisted = Sitemaps(db, run, before.id, int(after.started_at)).newly_readable_entries()
        self._reached = {
            url_id
            for url_id, version in history.versions(run)
            if (version.in_sitemap and url_id not in unlisted)
            or version.hops == 0
            or _was_crawled(old_version(url_id))
        }
        waiting = list(self._reached)
        while waiting:
            url_id = waiting.pop()
            if self.could_not_load(url_id):
                continue
            version = history.version(url_id, run) or Version()
            content = version.content if version.followed else version.file_content
            onward = self.plain_links(url_id, content) if content else set()
            self._linked |= onward
            onward.update(filter(None, (version.target, version.sure_target)))
            waiting += onward - self._reached
            self._reached |= onward

    def plain_links(self, page: UrlId, content: ContentId) -> set[UrlId]:
        """The links of this content that the earlier run would have read on the page."""
        links = self._contents.links(content)
        found = set(chain(links.linked, links.declared, links.embedded))
        old = self._old_version(page)
        earlier = old.content or old.file_content
        if not earlier or self._contents.get(earlier).is_from_format_1:
            found.difference_update(self._contents.newly_read_links(content))
            if earlier:
                found.difference_update(self._once_cut_short(found, earlier))
        return found

    def _once_cut_short(self, links: set[UrlId], earlier: ContentId) -> list[UrlId]:
        """Release 1.0.0 read `/forum?PHPSESSID=…;topic=1` as `/forum`.

        The id is not stored, so this goes by its traces: several queries on a path that the
        page seemed to link only bare.
        """
        before = set(self._contents.links(earlier).linked)
        queries: dict[str, list[UrlId]] = defaultdict(list)
        for link in links - before:
            path, _, query = self._urls.text(link).partition("?")
            if query:
                queries[path].append(link)
        if not queries:
            return []
        old = [self._urls.text(link).partition("?") for link in before]
        bare = {path for path, _, _ in old} - {path for path, _, query in old if query}
        return [link for path in bare if len(queries[path]) > 1 for link in queries[path]]

    def could_not_load(self, url_id: UrlId) -> bool:
        """For its sloppy HTTP or old TLS, or for that of its host's robots.txt."""
        old = self._old_version(url_id)
        if old.sure_ends:  # it once could
            return False
        if old.reason is Reason.ROBOTS:
            return urls.split(self._urls.text(url_id)).origin not in self._open_origins
        return old.problem is Problem.TOO_STRICT

    def was_in_reach(self, url_id: UrlId) -> bool:
        return url_id in self._reached and not self.could_not_load(url_id)

    def has_plain_link(self, url_id: UrlId) -> bool:
        return url_id in self._linked


def _was_crawled(version: Version) -> bool:
    return version.verdict is not None and version.reason is None
