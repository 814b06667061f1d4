"""Find the query parameters that hold a session id, and take them out of what was read."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import structlog

from crawlarr.extract import facts
from crawlarr.extract.page import Page
from crawlarr.fetch.downloader import Downloader, UnsureError
from crawlarr.model.blocks import Zone
from crawlarr.model.records import Cached, UrlId
from crawlarr.store.workspace import Workspace
from crawlarr.web import urls
from crawlarr.web.urls import Cleaner, SessionId

log = structlog.get_logger()

_USUAL_NAME = r"s|zenid|cftoken|[\w.-]{0,20}(?:sid|sess(?:ion)?(?:[_-]?(?:id|key|token))?)"
_PARAMETER = re.compile(rf"[?&]({_USUAL_NAME})=({urls.TOKEN})(?=&|$)", re.IGNORECASE | re.ASCII)
_IS_RANDOM = re.compile(r"\d|[a-z][A-Z]")
_FIRST_TRIALS = 3
_MOST_FAILED_PATHS = 12  # then the parameter is left alone
_MOST_VALUES = 10_000

_Kind = tuple[str, str, int]  # host, name, and the length of the value


class SessionIds:
    """Learns from a round's URLs before they are requested, and in URL order."""

    def __init__(self, store: Workspace, downloader: Downloader, cleaner: Cleaner) -> None:
        self._store, self._downloader, self._cleaner = store, downloader, cleaner
        self._known = {_kind(each): each for each in store.session_ids.all()}
        cleaner.session_ids = tuple(self._known.values())
        self._first_link: dict[tuple[_Kind, str], str] = {}
        self._failed_paths: dict[_Kind, set[str]] = defaultdict(set)
        self._tried: set[str] = set()

    async def learn(self, round_: int) -> bool:
        """True if the walk must begin again, since URLs have lost a parameter."""
        learnt = False
        for kind, suspects in self._suspects(round_).items():
            learnt |= await self._try(kind, suspects)
        if learnt:
            self._cleaner.session_ids = tuple(self._known.values())
            self._forget_what_has_them()
        return learnt

    def _suspects(self, round_: int) -> dict[_Kind, dict[str, str]]:
        """URLs with their values: one that different links share, or any under a known name."""
        found: dict[tuple[_Kind, str], list[str]] = defaultdict(list)
        for _, url in self._store.frontier.with_query(round_):
            for name, value in _PARAMETER.findall(url):
                if _IS_RANDOM.search(value):
                    found[(urls.split(url).host, name, len(value)), value].append(url)
        suspects: dict[_Kind, dict[str, str]] = defaultdict(dict)
        for (kind, value), links in found.items():
            if len(self._first_link) < _MOST_VALUES:
                self._first_link.setdefault((kind, value), links[0])
            if kind in self._known or links != [self._first_link.get((kind, value), links[0])]:
                suspects[kind].update(dict.fromkeys(links, value))
        return suspects

    async def _try(self, kind: _Kind, suspects: dict[str, str]) -> bool:
        known, failed = self._known.get(kind), self._failed_paths[kind]
        passed: dict[str, str] = {}
        most = urls.PATHS_FOR_ALL if known else _FIRST_TRIALS
        for url in _paths_first(url for url in suspects if url not in self._tried):
            if (path := urls.split(url).path) in failed or (known and path in passed):
                continue
            if not most or len(failed) >= _MOST_FAILED_PATHS:
                break
            most -= 1
            self._tried.add(url)
            try:
                if await self._is_same_without(url, kind):
                    passed[path] = suspects[url]
                else:
                    failed.add(path)
                    passed.pop(path, None)
            except UnsureError:
                continue
        if not passed:
            return False
        if not known:
            log.info(f"`{kind[1]}` in the URLs of {kind[0]} is a session id, and is dropped")
        self._known[kind] = learnt = SessionId(
            *kind,
            value=(known and known.value) or next(iter(passed.values())),
            idle_on=tuple(sorted({*passed, *(known.idle_on if known else ())})),
            needed_on=tuple(sorted({*failed, *(known.needed_on if known else ())})),
        )
        self._store.session_ids.save(learnt)
        return True

    async def _is_same_without(self, url: str, kind: _Kind) -> bool:
        cleaner = self._cleaner.with_also(SessionId(*kind, any_path=True))

        async def own_text(address: str) -> list[str] | None:
            page = await self._downloader.read_on_trial(address, cleaner)
            return page and _own_text(page, address, cleaner)

        if not (first := await own_text(url)):
            raise UnsureError
        without = await own_text(cleaner.clean(url))
        if first == without or not without or len(first) != len(without):
            return first == without
        # A clock or a counter differs between any two requests.
        again = await own_text(url) or []
        steady = [a == b for a, b, c in zip(first, without, again, strict=False) if a == c]
        return len(again) == len(first) and len(steady) * 2 > len(first) and all(steady)

    def _forget_what_has_them(self) -> None:
        """Pages are then read again, which mends their canonicals and link texts too."""
        store = self._store
        cleaned = {
            url_id: clean
            for url_id, url in store.urls.with_query()
            if (clean := self._cleaner.clean(url)) != url
        }
        for url_id, content, target in store.answers.leading_on():
            links: Iterable[UrlId] = chain(*store.contents.links(content)) if content else ()
            if target in cleaned or not cleaned.keys().isdisjoint(links):
                store.answers.forget(url_id)
                last = store.published_version(url_id)
                store.cache.save(url_id, Cached("", content=last.content if last else None))
        store.sitemaps.replace_entries(
            lambda url_id: store.urls.id(cleaned[url_id]) if url_id in cleaned else url_id
        )


def _kind(session_id: SessionId) -> _Kind:
    return session_id.host, session_id.name, session_id.length


def _paths_first(suspects: Iterable[str]) -> list[str]:
    """One URL of each path, and then the others."""
    ordered = sorted(suspects)
    firsts = {urls.split(url).path: url for url in reversed(ordered)}
    return list(dict.fromkeys([*sorted(firsts.values()), *ordered]))


def _own_text(page: Page, url: str, cleaner: Cleaner) -> list[str]:
    """Its title and words, or else its links. A script shell has nothing to tell it by."""
    if page.facts[facts.shell]:
        return []
    blocks = [each.text for each in page.text.blocks(url) if each.zone is Zone.OWN and each.text]
    links = {cleaner.clean(link) for link in page.links} - {cleaner.clean(url)}
    return [page.facts[facts.title], *(" ".join(blocks).split() or sorted(links))]
