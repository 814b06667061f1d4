"""Decide which candidates get in, and give each of the others its reason.

Candidates come in URL order and nothing else is running, so every limit cuts the same URLs in
every run.
"""

import structlog

from crawlarr.config.models import Site
from crawlarr.crawl.dispatch import Dispatcher
from crawlarr.crawl.marks import (
    ADMITTED,
    BELOW_HOPS,
    OUT_OF_SCOPE,
    REFUSED,
    TOO_DEEP,
    UNJUDGED,
    Marks,
)
from crawlarr.fetch.network import Network
from crawlarr.fetch.origins import Origins, unreadable
from crawlarr.model.progress import Progress
from crawlarr.store import records
from crawlarr.store.frontier import Frontier
from crawlarr.store.records import Placed
from crawlarr.web import urls
from crawlarr.web.scope import Filters, Scope
from crawlarr.web.urls import Parts

log = structlog.get_logger()

_BATCH = 2000
_FATES = {None: ADMITTED, records.SCOPE: OUT_OF_SCOPE, records.DEPTH_LIMIT: TOO_DEEP}


class Admission:
    """For one walk."""

    def __init__(
        self,
        site: Site,
        scope: Scope,
        network: Network,
        origins: Origins,
        frontier: Frontier,
        dispatcher: Dispatcher,
        progress: Progress,
    ) -> None:
        self._site, self._scope, self._network, self._origins = site, scope, network, origins
        self._frontier, self._dispatcher, self._progress = frontier, dispatcher, progress
        self._filters = Filters(site.include, site.exclude, site.default_excludes)
        self._cleaner = urls.Cleaner(site.keep_query, site.ignore_params)
        self._room = site.max_pages
        self.marks = Marks()

    async def admit(self, hops: int, round_: int) -> None:
        for batch in self._frontier.take_candidates(_BATCH):
            screened = [
                (url, text, found_on, *self._screen(url, text, hops))
                for url, text, found_on in batch
                if self._needs_judging(url, text, round_)
            ]
            if self._room > 0 or hops == 0:  # past maxPages, no further host is troubled
                await self._learn({parts.origin for *_, parts, reason in screened if not reason})
            placed = []
            for url, text, found_on, parts, reason in screened:
                reason = self._judge(url, parts, hops, reason)
                self.marks.fate[url] = _FATES.get(reason, REFUSED)
                # A page that robots.txt now forbids takes part with what is stored of it.
                takes_part = reason in (None, records.ROBOTS)
                follow = takes_part and self._is_followed(url, parts)
                placed.append(
                    Placed(url, reason, hops, found_on, follow, round_ if takes_part else None)
                )
                if reason and self._site.debug:
                    log.debug("skipped", url=text, reason=reason)
            self._frontier.place(placed)

    async def _learn(self, origins: set[str]) -> None:
        if not all(map(self._origins.known, origins)):
            await self._dispatcher.in_time(lambda: self._origins.learn(origins))

    def _is_followed(self, url: int, parts: Parts) -> bool:
        return bool(self.marks.linked[url]) and self._scope.contains(parts)

    def _needs_judging(self, url: int, text: str, round_: int) -> bool:
        fate = self.marks.fate[url]
        if fate == ADMITTED:  # met in a better way, which its links and its redirect inherit
            self._frontier.revisit(url, round_, self._is_followed(url, urls.split(text)))
        return (
            fate == UNJUDGED
            or (fate == OUT_OF_SCOPE and self.marks.embedded[url] > 0)
            or (fate == TOO_DEEP and self.marks.way(url) == BELOW_HOPS)
        )

    def _screen(self, url: int, text: str, hops: int) -> tuple[Parts, str | None]:
        """The reasons that need no request and no count."""
        parts, site = urls.split(text), self._site
        if not urls.is_web_url(text):
            return parts, records.INVALID
        if hops == 0:  # baseUrl and its redirects
            if not self._scope.is_same_site(parts):
                return parts, None if self._scope.contains(parts) else records.SCOPE
            if not self._scope.is_home(parts):
                log.info(f"baseUrl redirects to {parts.authority}, which is now in scope too")
                self._scope.adopt(parts)
            return parts, None
        if not (self.marks.embedded[url] or self._scope.contains(parts)):
            return parts, records.SCOPE
        if self._network.refuses_literal(parts):
            return parts, records.PRIVATE
        # Links stored under earlier settings may still have parameters that are dropped now.
        if self._filters.reject(text, parts.target) or self._cleaner.clean(text) != text:
            return parts, records.EXCLUDED
        if urls.looks_endless(text, parts.path):
            return parts, records.TRAP
        if site.max_hops is not None and hops > site.max_hops:
            return parts, records.MAX_HOPS
        if hops - (self.marks.way(url) == BELOW_HOPS) > site.depth_limit:
            return parts, records.DEPTH_LIMIT
        return parts, None

    def _judge(self, url: int, parts: Parts, hops: int, reason: str | None) -> str | None:
        if reason not in (None, records.MAX_HOPS, records.DEPTH_LIMIT):
            return reason
        origin = self._origins.known(parts.origin)
        if origin and origin.private:
            return records.PRIVATE
        path = parts.origin + parts.path
        is_variant = hops > 0 and "?" in parts.target and not self.marks.in_sitemap[url]
        if is_variant and self._frontier.variants(path) >= self._site.max_query_variants:
            return records.VARIANTS
        if reason:
            return reason
        if origin and not origin.allows(parts.target):
            if origin.unreadable and hops > 0:
                self._progress.warn(
                    f"{parts.origin}: {unreadable(origin.unreadable)}, so nothing there "
                    "was crawled."
                )
            return records.ROBOTS
        if self._room <= 0 and hops > 0:
            return records.MAX_PAGES
        if origin is None:
            return records.MAX_DURATION
        self._room -= 1
        if is_variant:
            self._frontier.count_variant(path)
        return None

    def may_check(self, text: str) -> bool:
        """Whether an out-of-scope link may be requested."""
        parts = urls.split(text)
        return not (
            self._filters.exclude(text, parts.target) or urls.looks_endless(text, parts.path)
        )
