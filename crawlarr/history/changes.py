"""What changed between two runs. Only what the answers prove is reported."""

from collections.abc import Iterator
from functools import cached_property

from crawlarr import limits
from crawlarr.config.models import Change
from crawlarr.store import records
from crawlarr.store.database import Database
from crawlarr.store.history import History
from crawlarr.store.records import BROKEN, LIVE, REDIRECT, UNVERIFIED, Run, State
from crawlarr.store.runs import Runs
from crawlarr.store.urls import Urls
from crawlarr.web.urls import Cleaner

Row = tuple[Change, int, str, str]  # kind, URL, before, after
_CUT = (*records.LIMITS, records.UNREACHED)


def outcome(state: State | None) -> str:
    if state is None:
        return ""
    if state.verdict == LIVE or not state.error:
        return str(state.status or "")
    plain = state.status is None or str(state.status) in state.error
    return state.error.removeprefix("HTTP ") if plain else f"{state.status}: {state.error}"


def is_duplicate(history: History, url: int, state: State, run: int) -> bool:
    """Whether its canonical is another live page."""
    canonical = history.facts(state.content).canonical if state.content else None
    if canonical is None or canonical == url:
        return False
    other = history.state(canonical, run)
    return bool(other and other.live)


class Comparison:
    def __init__(self, db: Database, before: Run, after: Run) -> None:
        self._db, self._history, self._urls = db, History(db), Urls(db)
        self._earlier_run, self._before, self._after = before, before.id, after.id
        self._same_scope = before.scope == after.scope
        self._obeys_robots = after.obeys_robots
        self._earlier_cleaner = Cleaner(
            before.scope.get("keep_query", True), before.scope.get("ignore_params", ())
        )

    @cached_property
    def _was_limited(self) -> bool:
        return not self._history.reasons(self._before).keys().isdisjoint(_CUT)

    @cached_property
    def _is_limited(self) -> bool:
        return not self._history.reasons(self._after).keys().isdisjoint(_CUT)

    @cached_property
    def _previous(self) -> "Comparison | None":
        """The one that led to the earlier run, while both its runs are kept."""
        run = Runs(self._db).published_before(self._before)
        return Comparison(self._db, run, self._earlier_run) if run else None

    def rows(self) -> Iterator[Row]:
        for url, old, new, current in self._history.differences(self._before, self._after):
            # A version that has ended still tells how its URL left, between two distant runs.
            if new.verdict and (current or (old and old.live and not new.live)):
                for kind, before, after in self._changes(url, old, new):
                    yield kind, url, before, after

    def _changes(
        self, url: int, old: State | None, new: State
    ) -> Iterator[tuple[Change, str, str]]:
        was_live = bool(old and old.live)
        if new.verdict == LIVE:
            yield from self._changes_of_live(url, old, new)
        elif was_live and new.reason != records.SCOPE:
            assert old
            if new.status in (404, 410) and new.verdict == BROKEN:
                yield Change.GONE, outcome(old), outcome(new)
                return
            if new.verdict == REDIRECT and new.target:
                target = self._urls.text(new.target)
                if not self._redirected_unseen(url, target):
                    yield Change.MOVED, outcome(old), target
            elif old.verdict != UNVERIFIED:
                yield Change.UNVERIFIED, outcome(old), outcome(new)
        if new.ends == BROKEN and new.inlinks and self._is_newly_broken(url, old, new):
            yield Change.NEWLY_BROKEN, outcome(old), outcome(self._end_of(new))

    def _changes_of_live(
        self, url: int, old: State | None, new: State
    ) -> Iterator[tuple[Change, str, str]]:
        if new.reason == records.UNMET:
            if old and old.live and not self._is_limited and not self._is_duplicate(url, new):
                yield Change.UNLINKED, outcome(old), outcome(new)
            return
        if old and old.ends in (BROKEN, UNVERIFIED):
            if old.reason != records.ROBOTS or self._obeys_robots:
                yield Change.FIXED, outcome(old), outcome(new)
        elif (
            new.reason is None
            and not (old and old.live)
            and self._is_new_to_site(old, new)
            and not self._is_duplicate(url, new)
        ):
            yield Change.ADDED, outcome(old), outcome(new)
        if old and old.live and old.content and new.content and old.content != new.content:
            yield from self._changes_of_content(url, old.content, new.content, new)

    def _changes_of_content(
        self, url: int, old_content: int, new_content: int, state: State
    ) -> Iterator[tuple[Change, str, str]]:
        old, new = self._history.facts(old_content), self._history.facts(new_content)
        if old.reader != new.reader or not (old.whole and new.whole):
            return  # the difference may be ours, not the site's
        if old.title != new.title:
            yield Change.RETITLED, old.title, new.title
        if old.text_hash != new.text_hash and not self._is_duplicate(url, state):
            yield Change.EDITED, "", ""
        if old.noindex != new.noindex or (self._same_scope and old.canonical != new.canonical):
            yield Change.INDEXING, self._indexing(old), self._indexing(new)

    def _indexing(self, facts: records.Facts) -> str:
        canonical = f", canonical {self._urls.text(facts.canonical)}" if facts.canonical else ""
        return ("noindex" if facts.noindex else "index") + canonical

    def _is_duplicate(self, url: int, state: State) -> bool:
        return is_duplicate(self._history, url, state, self._after)

    def _is_new_to_site(self, old: State | None, new: State) -> bool:
        """False when the earlier run's settings or limits merely hid it."""
        if not self._same_scope:
            return False
        # The nearest URL on the way to it that the earlier run knew says whether that run stopped.
        step: State | None = new
        seen = set()
        while self._was_limited and old is None and step and step.found_on not in seen:
            seen.add(step.found_on)
            old = self._history.state(step.found_on or 0, self._before)
            step = self._history.state(step.found_on or 0, self._after)
        return not (self._was_limited and old and old.reason in (*_CUT, records.UNMET))

    def _redirected_unseen(self, url: int, target: str) -> bool:
        """Whether the redirect only adds parameters that the earlier run's settings dropped."""
        return not self._same_scope and self._earlier_cleaner.clean(target) == self._urls.text(url)

    def _is_newly_broken(self, url: int, old: State | None, new: State) -> bool:
        if old and old.sure_ends == LIVE:
            # A link that worked. If it ends at a page that is gone, that row says it all.
            end = self._last_url(new)
            earlier = self._history.state(end, self._before) if end else None
            return not (earlier and earlier.live and self._end_of(new).status in (404, 410))
        # A new link that could not be checked at first is news when it first proves broken.
        step = self
        while old and old.inlinks and old.ends == UNVERIFIED and step._previous:
            step, new = step._previous, old
            old = self._history.state(url, step._before)
        return not (old and old.inlinks) and step._is_new_to_site(old, new)

    def _last_url(self, state: State) -> int | None:
        url = None
        for _ in range(limits.REDIRECTS):
            following = self._history.state(state.target, self._after) if state.target else None
            if state.error or following is None:
                break
            url, state = state.target, following
        return url

    def _end_of(self, state: State) -> State:
        url = self._last_url(state)
        return (self._history.state(url, self._after) if url else None) or state
