"""Work through a list of URLs, all hosts side by side, holding only a few of each in memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator

from crawlarr.config.models import Site
from crawlarr.model.progress import Progress
from crawlarr.store.answers import Answers
from crawlarr.store.frontier import Queue
from crawlarr.store.records import BROKEN, UNVERIFIED, Answer
from crawlarr.web import urls

Visit = Callable[[int, str], Awaitable[Answer | None]]
_HOSTS_AT_ONCE = 500


class Dispatcher:
    def __init__(self, site: Site, queue: Queue, answers: Answers, progress: Progress) -> None:
        self._queue, self._answers, self._progress = queue, answers, progress
        # More than may be in flight, so that parsing and back-off leave no slot idle.
        self._per_host = 3 * site.concurrency + 8
        self._deadline = site.max_duration and time.monotonic() + site.max_duration
        self.out_of_time = False

    async def in_time(self, work: Callable[[], Awaitable[object]]) -> None:
        """Do as much of it as maxDuration allows."""
        left = self._deadline and self._deadline - time.monotonic()
        if left is not None and left <= 0:
            self.out_of_time = True
            return
        try:
            async with asyncio.timeout(left):
                await work()
        except TimeoutError:
            self.out_of_time = True

    async def visit_all(
        self,
        wanted: Iterable[tuple[int, str]],
        visit: Visit,
        before: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`before` is awaited only if there is anything to visit."""
        count = self._queue.fill((urls.split(text).host, url, text) for url, text in wanted)
        self._progress.queued = count
        if count and before:
            await self.in_time(before)
        if count:
            await self.in_time(lambda: self._drain(visit))

    async def _drain(self, visit: Visit) -> None:
        async def serve(hosts: Iterator[str]) -> None:
            for host in hosts:
                waiting = self._queue.urls(host)
                await _side_by_side(self._per_host, lambda: self._visit_each(waiting, visit))  # noqa: B023

        hosts = self._queue.hosts()
        shared = iter(hosts)
        await _side_by_side(min(len(hosts), _HOSTS_AT_ONCE), lambda: serve(shared))

    async def _visit_each(self, waiting: Iterator[tuple[int, str]], visit: Visit) -> None:
        for number, (url, text) in enumerate(waiting):
            if answer := await visit(url, text):
                self._answers.save(url, answer)
                self._progress.errors += answer.verdict in (BROKEN, UNVERIFIED)
            self._progress.done += 1
            self._progress.queued -= 1
            if number % 100 == 99:  # a host that was given up answers without ever waiting
                await asyncio.sleep(0)


async def _side_by_side(count: int, work: Callable[[], Awaitable[None]]) -> None:
    """The first failure ends the others, and is raised as itself."""

    async def run() -> None:
        await work()

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(run())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
