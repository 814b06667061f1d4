"""Write a run's outcome into the history: a new version for each URL whose state differs."""

from collections.abc import Callable, Iterator

from crawlarr import limits
from crawlarr.history.graph import Graph
from crawlarr.store import records
from crawlarr.store.history import History
from crawlarr.store.records import (
    BROKEN,
    FORBIDDEN,
    LIVE,
    REDIRECT,
    UNVERIFIED,
    Answer,
    Placed,
    State,
)
from crawlarr.store.workspace import Workspace

_NO_ANSWER = Answer(verdict=None)  # type: ignore[arg-type]
_NEW = State._make([None] * len(State._fields))


def record(store: Workspace, base_url: str, robots_error: Callable[[str], str | None]) -> None:
    """`robots_error` says why a URL's robots.txt could not be read, if it could not."""
    history = History(store.db)
    history.take_back_after(store.published.id if store.published else 0)
    history.record(store.run.id, _Recorder(store, history, base_url, robots_error).changed())


class _Recorder:
    def __init__(
        self,
        store: Workspace,
        history: History,
        base_url: str,
        robots_error: Callable[[str], str | None],
    ) -> None:
        self._store, self._history, self._robots_error = store, history, robots_error
        self._graph = Graph(store, store.urls.id(base_url))
        self._now = store.answers.now
        self._obeyed_robots = bool(store.published and store.published.obeys_robots)

    def changed(self) -> Iterator[tuple[int, State]]:
        for placed, answer, old in self._store.frontier.outcomes():
            new = self._state(placed, answer or _NO_ANSWER, old or _NEW)
            if new != old:
                yield placed.url, new

    def _state(self, placed: Placed, answer: Answer, old: State) -> State:
        url, reason, now = placed.url, placed.reason, self._now
        verdict, error = answer.verdict, answer.error
        if reason == records.ROBOTS and old.live and self._obeyed_robots:
            verdict, error = UNVERIFIED, self._robots_error(self._store.urls.text(url)) or FORBIDDEN
        ends: str | None = verdict
        if verdict == REDIRECT:
            ends, chain_error = self._end_of_chain(url)
            error = chain_error or error

        unsure = verdict == UNVERIFIED or answer.partial or reason in records.CUT_OFF
        unsure_since = (old.unsure_since or now) if unsure else None
        kept = unsure_since is not None and unsure_since > now - records.GRACE_SECONDS
        media_type, content = answer.media_type, answer.content
        if kept and old.live:
            media_type, content = old.media_type, old.content or content
        if verdict == LIVE:
            live = listed = reason is None
        else:
            live = bool(old.live) and reason != records.SCOPE
            live = live and (kept if reason in records.CUT_OFF else unsure)
            listed = live and kept and reason in (None, records.ROBOTS) and error != FORBIDDEN

        in_trouble = ends in (BROKEN, UNVERIFIED)
        graph = self._graph
        clicks, clicked_on = placed.hops, placed.found_on
        if graph.differs_from_walk:
            clicks, clicked_on = graph.clicks(url), graph.clicked_on[url] or None
        return State(
            reason=reason,
            hops=placed.hops,
            found_on=placed.found_on,
            status=answer.status,
            verdict=verdict,
            ends=ends,
            error=error,
            target=answer.target,
            media_type=media_type,
            content=content,
            followed=bool(placed.follow and content and reason not in records.CUT_OFF),
            listed=listed,
            live=live,
            sure_ends=old.sure_ends if ends == UNVERIFIED else ends,
            sure_target=(old.sure_target if kept else None) if unsure else answer.target,
            unsure_since=unsure_since,
            trouble_since=(old.trouble_since if old.ends == ends else now) if in_trouble else None,
            first_seen=old.first_seen or now,
            changed_at=self._changed_at(answer, content, old),
            inlinks=graph.inlinks[url],
            clicks=clicks,
            clicked_on=clicked_on,
            in_sitemap=bool(graph.in_sitemap[url]),
        )

    def _end_of_chain(self, url: int) -> tuple[str | None, str | None]:
        """The verdict where the redirects end (None if that was not requested), and any error."""
        chain = list(self._store.answers.chain(url, limits.REDIRECTS))
        last = chain[-1][1]
        if last is None or last.verdict != REDIRECT:
            return (last.verdict if last else None), None
        if any(last.target == earlier for earlier, _ in chain):
            return BROKEN, "redirect loop"
        return UNVERIFIED, f"over {limits.REDIRECTS} redirects"

    def _changed_at(self, answer: Answer, content: int | None, old: State) -> int | None:
        """When the page was seen to change; until then, what the server says, if anything."""
        if content and old.content and content != old.content:
            before, after = self._history.facts(old.content), self._history.facts(content)
            comparable = before.reader == after.reader and before.whole and after.whole
            if comparable and (before.title, before.text_hash) != (after.title, after.text_hash):
                return self._now
        stated = answer.modified if answer.modified and 0 < answer.modified <= self._now else None
        return (old.changed_at or stated) if content else (stated or old.changed_at)
