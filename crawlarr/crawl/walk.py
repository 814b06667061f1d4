"""The walk: breadth first, one level of hops at a time.

A level is finished before the next begins, so hops are the true minimum however the answers
arrive. It goes in rounds: first its URLs, then the targets of their redirects, and so on.
"""

import heapq
from collections.abc import Iterator, Sequence, Sized

from crawlarr import limits
from crawlarr.crawl.admission import Admission
from crawlarr.crawl.dispatch import Dispatcher, Visit
from crawlarr.crawl.marks import ADMITTED, AT_HOPS, BELOW_HOPS, EARLIER, UNJUDGED, Marks, meet
from crawlarr.crawl.sitemaps import SitemapFinder
from crawlarr.model.progress import Progress
from crawlarr.store.answers import Answers
from crawlarr.store.frontier import Frontier
from crawlarr.store.records import REDIRECT, TRAP, Placed, unpack
from crawlarr.store.urls import Urls
from crawlarr.web import urls


class CookieWalls:
    """Finds redirects that came back to one of their own URLs after a cookie was set."""

    def __init__(self, answers: Answers, cookies: Sized) -> None:
        self._answers, self._cookies = answers, cookies
        self._tried_with: dict[tuple[int, int | None], int] = {}

    def worth_another_request(self, source: int, target: int) -> list[int]:
        if not (cookies := len(self._cookies)):
            return []
        chain = list(self._answers.chain(target, limits.REDIRECTS))
        answers = [answer for _, answer in chain if answer and answer.verdict == REDIRECT]
        if len(answers) < len(chain) or (chain[-1][0], answers[-1].target) != (source, target):
            return []
        wall = answers[0].target
        if self._tried_with.get((target, wall), 0) >= cookies:
            return []
        # Other pages that met the same wall at the same time will get through too.
        stopped = (
            {target}
            if wall in (target, None)
            else {target, *self._answers.redirecting_to(wall or 0)}
        )
        self._tried_with.update({(url, wall): cookies for url in stopped})
        return sorted(stopped)


class Walk:
    def __init__(
        self,
        admission: Admission,
        frontier: Frontier,
        answers: Answers,
        ids: Urls,
        dispatcher: Dispatcher,
        visit: Visit,
        walls: CookieWalls,
        progress: Progress,
        assets: bool,
    ) -> None:
        self._admission, self._frontier, self._answers, self._ids = (
            admission,
            frontier,
            answers,
            ids,
        )
        self._dispatcher, self._visit, self._walls = dispatcher, visit, walls
        self._progress, self._assets = progress, assets
        self._marks = admission.marks
        self._hops = self._round = self._first_round = 0
        self._beyond_redirect_limit: list[Placed] = []

    async def start(self, base: int) -> None:
        """Level 0: baseUrl and its redirects."""
        self._frontier.clear()
        self._meet(None, [base], AT_HOPS)
        await self._finish_level()

    async def go_on(self, discovery: SitemapFinder, landing: str) -> None:
        sitemaps: list[str] = []

        async def discover() -> None:
            sitemaps.extend(await discovery.sitemaps(landing))

        await self._dispatcher.in_time(discover)
        self._expand(sitemaps)
        while self._frontier.has_candidates():
            self._progress.hop = self._hops = self._hops + 1
            await self._finish_level()
            self._expand([])
        self._frontier.place(
            p for p in reversed(self._beyond_redirect_limit) if self._marks.fate[p.url] == UNJUDGED
        )

    async def _finish_level(self) -> None:
        self._first_round = self._round
        for step in range(limits.REDIRECTS + 1):
            await self._admission.admit(self._hops, self._round)
            await self._dispatcher.visit_all(self._frontier.unanswered(self._round), self._visit)
            redirects = self._frontier.redirects(self._round)
            self._round += 1
            self._marks.grow(self._ids.highest)
            if step == limits.REDIRECTS:
                self._beyond_redirect_limit += [
                    Placed(target, TRAP, self._hops, source, False) for source, target in redirects
                ]
                return
            for source, target in redirects:
                self._follow_redirect(source, target)
            if not (self._pass_cookie_walls(redirects) or self._frontier.has_candidates()):
                return

    def _follow_redirect(self, source: int, target: int) -> None:
        way = self._marks.way(source) or AT_HOPS
        if self._marks.linked[source] or not self._on_one_host(source, target):
            self._meet(source, [target], way)
        else:
            self._meet(source, [target], way, embedded=True)

    def _on_one_host(self, *ids: int) -> bool:
        return len({urls.split(self._ids.text(url)).host for url in ids}) == 1

    def _pass_cookie_walls(self, redirects: list[tuple[int, int]]) -> bool:
        if self._dispatcher.out_of_time:
            return False
        stopped = {url for pair in redirects for url in self._walls.worth_another_request(*pair)}
        stopped = {url for url in stopped if self._marks.fate[url] == ADMITTED}
        for url in stopped:
            self._answers.take_as_detour(url)
            self._frontier.revisit(url, self._round)
        return bool(stopped)

    def _expand(self, sitemaps: list[str]) -> None:
        """Propose what this level's pages lead to. The first in URL order is where it was found."""
        self._marks.grow(self._ids.highest)
        level = self._marks.next_level()
        files = ((self._ids.id(text), text, 0, None) for text in sitemaps)
        pages: Iterator[tuple[int, str, int, int | None]] = self._frontier.sources(
            self._first_round
        )
        for source, _, content, partial in heapq.merge(pages, files, key=lambda row: row[1]):
            if not content:
                self._expand_sitemap(source)
                continue
            self._expand_page(source, content, level)
            if partial and partial != content:
                self._expand_page(source, partial, level)

    def _expand_page(self, source: int, content: int, level: Marks) -> None:
        blob, assets = self._frontier.links(content)
        links, way = unpack(blob), level.linked[source] % EARLIER or AT_HOPS
        if assets:
            links, embedded = links[:-assets], links[-assets:]
            if self._assets:
                self._meet(source, embedded, way, embedded=True)
        self._meet(source, links, way)

    def _expand_sitemap(self, source: int) -> None:
        file = self._answers.sitemap(source)
        entries = unpack(file.entries if file else b"")
        for url in entries:
            self._marks.in_sitemap[url] = True
        self._meet(source, entries, BELOW_HOPS)

    def _meet(
        self, source: int | None, ids: Sequence[int], way: int, embedded: bool = False
    ) -> None:
        self._marks.grow(self._ids.highest)
        if fresh := meet(self._marks.embedded if embedded else self._marks.linked, ids, way):
            self._frontier.propose(fresh, source)
