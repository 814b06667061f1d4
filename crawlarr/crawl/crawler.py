"""One site's crawl, from the first request to the last. What it learns is in the store."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import AsyncExitStack
from urllib.parse import unquote

import structlog

from crawlarr import limits
from crawlarr.config.models import Site
from crawlarr.crawl.admission import Admission
from crawlarr.crawl.dispatch import Dispatcher
from crawlarr.crawl.sitemaps import SitemapFinder
from crawlarr.crawl.walk import CookieWalls, Walk
from crawlarr.errors import CrawlarrError
from crawlarr.extract.pool import ParserPool
from crawlarr.fetch import failures
from crawlarr.fetch.client import Client
from crawlarr.fetch.downloader import Downloader, read_options
from crawlarr.fetch.http import HttpTransport
from crawlarr.fetch.network import Network
from crawlarr.fetch.origins import Origins, unreadable
from crawlarr.fetch.pacing import Paces
from crawlarr.fetch.render import Rendering
from crawlarr.fetch.render.loader import Loader
from crawlarr.model.progress import Progress
from crawlarr.store.frontier import Queue
from crawlarr.store.records import LIVE, NOT_TRIED, REDIRECT, UNVERIFIED, WALLED, Answer
from crawlarr.store.workspace import Workspace
from crawlarr.web import urls
from crawlarr.web.scope import Scope

log = structlog.get_logger()

_SECOND_LOOKS = 3
_LOGIN_WALL_PAGES = 3


class StartError(CrawlarrError):
    """baseUrl did not lead to a page."""


class Crawler:
    def __init__(
        self, site: Site, store: Workspace, paces: Paces, progress: Progress, fresh: bool
    ) -> None:
        self._site, self._store, self._progress = site, store, progress
        self._answers, self._frontier, ids = store.answers, store.frontier, store.urls
        self._scope = Scope(site.base_url, site.match_type)
        self._network = Network(site)
        self._fetcher = HttpTransport(site, self._network, self._scope)
        self._client = client = Client(site, self._fetcher, paces, progress)
        self._origins = origins = Origins(site, client, self._network, progress)
        self._parser = ParserPool(read_options(site))
        self._rendering = Rendering(
            site, Loader(client, origins), self._scope, self._fetcher.cookies, progress
        )
        self._visitor = Downloader(
            site,
            client,
            origins,
            self._parser,
            self._rendering,
            store.answers,
            ids,
            progress,
            fresh,
        )
        self._discovery = SitemapFinder(site, client, origins, store.answers, ids, progress)
        self._dispatcher = Dispatcher(site, Queue(store.db), store.answers, progress)
        self._walls = CookieWalls(store.answers, self._fetcher.cookies)
        self._base = ids.id(site.base_url)
        self._looked_twice: set[int] = set()
        self._recovered = False

    async def crawl(self) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._fetcher.close)
            stack.push_async_callback(self._parser.close)
            stack.push_async_callback(self._rendering.close)
            await self._network.judge_base()
            # A resumed run asks again: the site may be down by now, and its cookies are needed.
            for url, _ in self._way_in():
                self._answers.forget(url)
            admission = await self._walk()
            for _ in range(_SECOND_LOOKS):
                if not await self._second_look():
                    break
                admission = await self._walk()
            if self._site.check_external:
                await self._check_external(admission)
            self._frontier.cut_off_unanswered()
            self._client.warn_of_hosts()

    @property
    def out_of_time(self) -> bool:
        return self._dispatcher.out_of_time

    def robots_error(self, url: str) -> str | None:
        origin = self._origins.known(urls.split(url).origin)
        return unreadable(origin.unreadable) if origin and origin.unreadable else None

    async def _walk(self) -> Admission:
        """Only URLs without an answer are requested, so walking again costs no request."""
        self._progress.stage, self._progress.hop = "crawling", 0
        site, store, progress = self._site, self._store, self._progress
        admission = Admission(
            site,
            self._scope,
            self._network,
            self._origins,
            self._frontier,
            self._dispatcher,
            progress,
        )
        walk = Walk(
            admission, self._frontier, self._answers, store.urls, self._dispatcher,
            self._visit, self._walls, progress, site.assets,
        )  # fmt: skip
        await walk.start(self._base)
        await walk.go_on(self._discovery, await self._landing())
        if store.comparable:
            self._frontier.add_unmet()
            await self._dispatcher.visit_all(self._frontier.unanswered_unmet(), self._visit_unmet)
        return admission

    async def _visit(self, url: int, text: str) -> Answer:
        if self._progress.hop == 0 and text.startswith("https:"):
            self._fetcher.keep_credentials_secure()
        return await self._visitor.visit(url, text)

    async def _visit_unmet(self, url: int, text: str, retries: int | None = None) -> Answer:
        if refused := await self._origins.refusal(text):
            return Answer(UNVERIFIED, error=refused.error)
        return await self._visitor.visit(url, text, retries)

    def _way_in(self) -> list[tuple[int, Answer | None]]:
        """A login wall is a guess, so it is for the guard to weigh and never ends the run."""
        return list(self._answers.chain(self._base, limits.REDIRECTS, through_walls=True))

    async def _landing(self) -> str:
        """Where baseUrl ends. If that is no page of the site, the run fails and says why."""
        url, answer = self._way_in()[-1]
        text = self._store.urls.text(url)
        parts = urls.split(text)
        subject = f"baseUrl {text}" if url == self._base else f"baseUrl redirects to {text}, which"
        origin = self._origins.known(parts.origin)
        if not urls.is_web_url(text) or not self._scope.contains(parts):
            problem = "is out of scope. Set baseUrl to where the site is now, or widen matchType"
        elif answer and answer.verdict == LIVE:
            return text
        elif answer and answer.verdict == REDIRECT:
            problem = "redirects in a loop or without end. Check it in a browser"
        elif answer:
            failure = self._visitor.last_failure
            step = failures.next_step(failure) if failure else "Check it in a browser"
            problem = f"failed: {answer.error or f'HTTP {answer.status}'}. {step}"
        elif origin and origin.private:
            problem = f"is at {failures.PRIVATE}. Set allowPrivateHosts: true if that is meant"
        elif origin and (failed := origin.unreadable):
            problem = (
                f"cannot be crawled: {failed.problem}, on the request for {failed.url}. "
                f"{failures.next_step(failed)}"
            )
        elif self.out_of_time:
            problem = "gave no answer before maxDuration ran out. Raise maxDuration"
        else:
            problem = (
                f"is forbidden by {parts.origin}/robots.txt. Allow {self._site.user_agent} there, "
                "or set robots: false if the site is your own"
            )
        raise StartError(f"{subject} {problem}.")

    async def _second_look(self) -> bool:
        """Try failures once more before they count. True when the walk would now go differently."""
        self._progress.stage = "checking failures"
        self._recovered = False
        if not self.out_of_time:
            await self._retry(self._frontier.doubtful(external=False), external=False)
            for origin in {
                urls.split(text).origin for _, text in self._frontier.forbidden_live_pages()
            }:
                self._recovered |= await self._origins.try_again(origin)
        return self._find_login_walls() or self._recovered

    async def _retry(self, doubtful: Iterable[tuple[int, str]], external: bool) -> None:
        async def visit(url: int, text: str) -> Answer | None:
            first = self._answers.get(url)
            assert first
            retries = None if first.error == NOT_TRIED else 0
            if external:
                second = await self._visitor.check_external(text, retries)
            else:
                second = await self._visit_unmet(url, text, retries)
            if second is None or second.error == NOT_TRIED:
                return None
            self._looked_twice.add(url)
            self._progress.errors -= not first.partial
            if second.verdict == UNVERIFIED and first.verdict != UNVERIFIED:
                second = first
            self._recovered |= (second.verdict, second.content) != (first.verdict, first.content)
            return second

        wanted = ((url, text) for url, text in doubtful if url not in self._looked_twice)
        await self._dispatcher.visit_all(wanted, visit, before=self._client.give_second_chance)

    def _find_login_walls(self) -> bool:
        by_error, known_errors = defaultdict(list), set()
        for url, text, target, last_error in self._frontier.newly_temporary_redirects():
            page, _, query = target.partition("?")
            names_its_source = urls.split(unquote(text)).path in unquote(unquote(query))
            by_error[WALLED + (page if names_its_source else target)].append(url)
            known_errors.add(last_error)
        found = False
        for error, walled in by_error.items():
            if len(walled) >= _LOGIN_WALL_PAGES or error in known_errors:
                for url in walled:
                    found |= self._answers.mark_walled(url, error)
        return found

    async def _check_external(self, admission: Admission) -> None:
        self._progress.stage = "checking external links"
        links = (
            link for link in self._frontier.unanswered_external() if admission.may_check(link[1])
        )
        await self._dispatcher.visit_all(links, lambda _, text: self._visitor.check_external(text))
        await self._retry(self._frontier.doubtful(external=True), external=True)
