"""Polite requests: every one waits for its host's turn, and failures are tried again.

A request takes, in this order, one of its host's slots, the host's pace and a connection. So a
host that must wait holds nothing that another host needs.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

import structlog

from crawlarr import clock, limits
from crawlarr.config.models import Site
from crawlarr.config.values import show_duration
from crawlarr.fetch import failures, sockets
from crawlarr.fetch.cookies import Jar, cookie_header, set_by
from crawlarr.fetch.health import Health, backoff
from crawlarr.fetch.pacing import Paces
from crawlarr.fetch.transport import Request, Response, Transport
from crawlarr.model.enums import Problem
from crawlarr.model.warnings import Warnings
from crawlarr.web import urls
from crawlarr.web.scope import Scope

log = structlog.get_logger()

Refusal = Callable[[str], Awaitable[Response | None]]
_SECOND_CHANCE_SECONDS = 3  # for each of `retries`: time for a server to restart
_COARSE_TIMER = 0.001
_WHILE_NO_SOCKET = 0.02


class _Host:
    """One host's line of waiting requests."""

    def __init__(self, site: Site) -> None:
        self.line = asyncio.Lock()
        self.slots = asyncio.Semaphore(site.concurrency)
        self.health = Health(site.delay, site.concurrency)


class _Connections:
    """The right to have a request in flight, within the site's limit and the process's."""

    def __init__(self, site: Site) -> None:
        self._of_site = asyncio.Semaphore(site.max_connections)
        self._of_process = sockets.budget().in_flight

    async def acquire(self) -> None:
        await self._of_site.acquire()
        try:
            while not self._of_process.acquire(blocking=False):  # other threads free it
                await asyncio.sleep(_WHILE_NO_SOCKET)
        except asyncio.CancelledError:
            self._of_site.release()
            raise

    def release(self) -> None:
        self._of_process.release()
        self._of_site.release()


class Client:
    """Sends requests through a transport, politely."""

    def __init__(self, site: Site, scope: Scope, transport: Transport, paces: Paces) -> None:
        self._scope = scope
        self._site, self._transport, self._paces = site, transport, paces
        self.requests = self.bytes = 0
        self._connections = _Connections(site)
        self._hosts: dict[str, _Host] = {}
        self.cookies = Jar()
        self._configured_cookie = "; ".join(
            value.get_secret_value()
            for name, value in site.headers.items()
            if name.lower() == "cookie"
        )

    def _host(self, name: str) -> _Host:
        if name not in self._hosts:
            self._hosts[name] = _Host(self._site)
        return self._hosts[name]

    def slow_to(self, host: str, gap: float) -> None:
        health = self._host(host).health
        health.least_gap = max(health.least_gap, gap)

    async def get(self, request: Request, retries: int | None = None) -> Response:
        best = response = await self._once(request)
        for attempt in range(self._site.retries if retries is None else retries):
            if not is_worth_retrying(response):
                break
            if not response.is_throttled:  # then the whole host waits already
                await asyncio.sleep(backoff(attempt))
            response = await self._once(request)
            partial_is_better = best.is_success and response.may_pass and response.size < best.size
            if response.problem is not Problem.NOT_TRIED and not partial_is_better:
                best = response
        return best

    async def follow(
        self, request: Request, refusal: Refusal | None = None, retries: int | None = None
    ) -> Response:
        """For what is not a page: go where its redirects lead. A loop ends as a redirect."""
        cookies_at: dict[str, int] = {}
        for _ in range(limits.REDIRECTS + 1):
            cookies_at[request.url] = len(list(self.cookies))
            if refusal and (refused := await refusal(request.url)):
                return refused
            response = await self.get(request, retries)
            if not response.is_redirect:
                return response
            target = urls.resolve(request.url, response.location) if response.location else None
            if not target or not urls.is_web_url(target):
                return replace(
                    response, problem=Problem.UNUSABLE, error="a redirect that leads nowhere"
                )
            if cookies_at.get(target) == len(list(self.cookies)):
                return replace(response, error="redirect loop")
            request = replace(request, url=target)
        return replace(
            response, problem=Problem.UNUSABLE, error=f"over {limits.REDIRECTS} redirects"
        )

    async def _once(self, request: Request) -> Response:
        name = urls.split(request.url).host
        host = self._host(name)
        async with host.slots:
            if refused := await self._take_turn(request.url, host):
                return refused
            try:
                started = time.monotonic()
                if request.for_script:
                    request.for_script()
                response = await self._transport.fetch(self._with_cookies(request))
                self.cookies.update(set_by(response))
                # One page's failing requests must not get its whole host given up.
                counts = response.is_throttled or not request.for_script
                if counts and (pause := host.health.observe(response, started, time.monotonic())):
                    await self._paces.pause(name, pause)
            finally:
                self._connections.release()
        self.requests += 1
        self.bytes += response.size
        if self._site.debug:
            log.debug("request", url=request.url, status=response.status, error=response.error)
        if response.body:
            await asyncio.sleep(0)  # let the next request leave before this body is parsed
        return response

    def _with_cookies(self, request: Request) -> Request:
        url = urls.split(request.url)
        configured = self._configured_cookie if self._scope.may_get_credentials(url) else ""
        if not (header := cookie_header(self.cookies.for_url(url), configured)):
            return request
        others = {name: text for name, text in request.headers.items() if name.lower() != "cookie"}
        return replace(request, headers=others | {"Cookie": header})

    async def _take_turn(self, url: str, host: _Host) -> Response | None:
        """None with a connection in hand; else what stands in for the answer."""
        parts = urls.split(url)
        async with host.line:
            while not host.health.given_up:
                await self._connections.acquire()
                wait = _COARSE_TIMER
                try:
                    wait = await self._paces.claim(parts.host, host.health.gap)
                finally:
                    if wait:
                        self._connections.release()
                if not wait:
                    return None
                # Only another site's gap is longer than both of these.
                is_endless = wait > max(host.health.gap, limits.RETRY_AFTER_SECONDS) + 1
                if is_endless and not self._scope.has_pages_at(parts):
                    return Response(url, problem=Problem.THROTTLED, error=failures.CRAWL_DELAY)
                # In steps, to notice when the host is given up.
                await asyncio.sleep(min(max(wait, _COARSE_TIMER), 1))
        return Response(url, problem=Problem.NOT_TRIED, error="not tried")

    async def give_second_chance(self) -> None:
        healths = [host.health for host in self._hosts.values()]
        silent = [h for h in healths if h.given_up and h.given_up.problem is not Problem.CHALLENGE]
        if silent:
            rest = clock.real_seconds(_SECOND_CHANCE_SECONDS * self._site.retries)
            await asyncio.sleep(max(h.given_up_at for h in silent) + rest - time.monotonic())
        for health in healths:
            health.second_chance()

    def warn_of_hosts(self, warnings: Warnings) -> None:
        for name, host in self._hosts.items():
            if last := host.health.given_up:
                warnings.add(
                    f"Gave up on {name} ({last.cause}); its remaining URLs were not tried. "
                    f"{failures.ADMIT}."
                )
            if gap := host.health.slowest_gap:
                warnings.add(
                    f"{name} throttled the crawl or grew slow, so it was slowed down. "
                    f"Try `delay: {show_duration(round(gap + 0.004, 2))}`."
                )


def is_worth_retrying(response: Response) -> bool:
    asked = response.retry_after(clock.now()) if response.is_throttled else None
    return response.may_pass and (asked or 0) <= limits.RETRY_AFTER_SECONDS
