"""Ask for a URL with and without a parameter, to see whether that is a session id there."""

import re
from enum import Enum, auto

from crawlarr.extract import facts
from crawlarr.extract.page import Page
from crawlarr.fetch.transport import Response
from crawlarr.fetch.trials import Trials
from crawlarr.model.blocks import Zone
from crawlarr.web import urls
from crawlarr.web.urls import Cleaner, SessionId


class Outcome(Enum):
    """What a trial showed of the parameter."""

    IDLE = auto()
    NEEDED = auto()
    UNSURE = auto()


class Trial:
    """Tries one parameter. Nothing that it reads is stored."""

    def __init__(self, trials: Trials, cleaner: Cleaner, suspect: SessionId) -> None:
        self._trials, self._suspect = trials, suspect
        self._cleaner = cleaner.with_also(suspect._replace(any_path=True))
        self._value = re.compile(rf"[?&;]{re.escape(suspect.name)}=([^&;]*)")
        self._last_source: tuple[str, list[str]] = ("", [])

    async def of(self, url: str, found_on: str | None) -> Outcome:
        response, page = await self._ask(url)
        if page and (text := _own_text(page, url, self._cleaner)):
            return await self._by_text(url, text)
        # Files, redirects and errors can look alike where the value does name something.
        if response.status and found_on and await self._is_handed_out(url, found_on):
            without, _ = await self._ask(self._cleaner.clean(url))
            if self._looks(response) == self._looks(without):
                return Outcome.IDLE
        return Outcome.UNSURE

    async def _by_text(self, url: str, first: list[str]) -> Outcome:
        if (without := await self._text(self._cleaner.clean(url))) is None:
            return Outcome.UNSURE
        if first == without or len(first) != len(without):
            return Outcome.IDLE if first == without else Outcome.NEEDED
        # A clock or a counter differs between any two requests.
        if (again := await self._text(url)) is None:
            return Outcome.UNSURE
        steady = [a == b for a, b, c in zip(first, without, again, strict=False) if a == c]
        is_same = len(again) == len(first) and len(steady) * 2 > len(first) and all(steady)
        return Outcome.IDLE if is_same else Outcome.NEEDED

    async def _text(self, url: str) -> list[str] | None:
        """None after a fault that may pass."""
        response, page = await self._ask(url)
        if response.may_pass:
            return None
        return _own_text(page, url, self._cleaner) if page else []

    async def _is_handed_out(self, url: str, found_on: str) -> bool:
        """Whether its source now gives the link another value, or that of a known session."""
        links = await self._links(found_on)
        bare = self._cleaner.clean(url)
        now = self._values([link for link in links if self._cleaner.clean(link) == bare])
        sessions = self._values([x for x in links if urls.split(x).path in self._suspect.idle_on])
        return bool(now) and (now.isdisjoint(self._values([url])) or now <= sessions)

    async def _links(self, url: str) -> list[str]:
        if self._last_source[0] != url:
            response, page = await self._ask(url)
            links = page.links if page else [_target(response)]
            self._last_source = url, list(filter(urls.is_web_url, links))
        return self._last_source[1]

    def _values(self, links: list[str]) -> set[str]:
        return {value for link in links for value in self._value.findall(link)}

    def _looks(self, response: Response) -> tuple[object, ...]:
        """All that tells one answer without text from another."""
        if response.is_success:
            return response.status, response.media_type, response.header("Content-Disposition")
        return response.status, self._cleaner.clean(_target(response))

    async def _ask(self, url: str) -> tuple[Response, Page | None]:
        return await self._trials.ask_on_trial(url, self._cleaner)


def _target(response: Response) -> str:
    return (response.location and urls.resolve(response.url, response.location)) or ""


def _own_text(page: Page, url: str, cleaner: Cleaner) -> list[str]:
    """Its title and words, or else its links. A script shell has nothing to tell it by."""
    if page.facts[facts.shell]:
        return []
    blocks = [each.text for each in page.text.blocks(url) if each.zone is Zone.OWN and each.text]
    links = {cleaner.clean(link) for link in page.links} - {cleaner.clean(url)}
    return [page.facts[facts.title], *(" ".join(blocks).split() or sorted(links))]
