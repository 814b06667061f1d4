"""Two runs side by side. It answers the questions that the kinds of change ask."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from crawlarr import limits
from crawlarr.extract import facts
from crawlarr.extract.facts import Fact
from crawlarr.model.enums import LIMITS, Reason, Verdict
from crawlarr.model.records import UrlId, Version
from crawlarr.store.contents import Content, Contents
from crawlarr.store.database import Database
from crawlarr.store.history import History
from crawlarr.store.runs import Run, Runs
from crawlarr.store.urls import Urls
from crawlarr.web.urls import Cleaner

_CUT_SHORT = (*LIMITS, Reason.UNREACHED)
_UNKNOWN = Version()
Result = TypeVar("Result")
Value = TypeVar("Value")


class Comparison:
    """An earlier run and a later one."""

    def __init__(self, db: Database, before: Run, after: Run) -> None:
        self.db, self.before, self.after = db, before, after
        self.history, self.urls = History(db), Urls(db)
        self.contents = Contents(db, self.urls)
        self.has_same_scope = before.scope == after.scope
        self._shared: dict[object, Any] = {}

    def shared(self, work: Callable[["Comparison"], Result]) -> Result:
        """For what several kinds of change need. It is done once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        result: Result = self._shared[work]
        return result

    def transitions(self) -> Iterator["Transition"]:
        """One for each URL that was asked for, and is not as it was."""
        for url_id, old, new, is_current in self.history.differences(self.before.id, self.after.id):
            # A version that has ended still tells how its URL left, between two distant runs.
            if new.verdict and (is_current or (old and old.live and not new.live)):
                yield Transition(self, url_id, old or _UNKNOWN, new)

    @cached_property
    def was_limited(self) -> bool:
        return not self.history.reasons(self.before.id).keys().isdisjoint(_CUT_SHORT)

    @cached_property
    def is_limited(self) -> bool:
        return not self.history.reasons(self.after.id).keys().isdisjoint(_CUT_SHORT)

    @cached_property
    def previous(self) -> "Comparison | None":
        """The one that led to the earlier run, while both its runs are kept."""
        run = Runs(self.db).published_before(self.before.id)
        return Comparison(self.db, run, self.before) if run else None

    def is_same_url(self, one: str, other: str) -> bool:
        """But for parameters that the settings of one run dropped, and those of the other kept."""
        for scope in () if self.has_same_scope else (self.before.scope, self.after.scope):
            cleaner = Cleaner(scope.get("keep_query", True), scope.get("ignore_params", ()))
            one, other = cleaner.clean(one), cleaner.clean(other)
        return one == other

    def old_version(self, url_id: UrlId | None) -> Version:
        return self.history.version(url_id, self.before.id) or _UNKNOWN

    def new_version(self, url_id: UrlId | None) -> Version:
        return self.history.version(url_id, self.after.id) or _UNKNOWN

    def is_duplicate(self, url_id: UrlId, version: Version) -> bool:
        """Whether its canonical is another live page."""
        if not version.content:
            return False
        canonical = self.contents.get(version.content).facts[facts.canonical]
        other = self.urls.find(canonical) if canonical else None
        return other not in (None, url_id) and bool(self.new_version(other).live)


@dataclass
class Transition:
    """One URL in the two runs. Where a run did not know it, its version there is empty."""

    runs: Comparison
    url_id: UrlId
    old: Version
    new: Version

    @property
    def url(self) -> str:
        return self.runs.urls.text(self.url_id)

    @property
    def is_live(self) -> bool:
        return self.new.verdict is Verdict.LIVE

    @property
    def is_lost(self) -> bool:
        """It was a live page of the site, and gave another answer now."""
        return bool(self.old.live) and not self.is_live and self.new.reason is not Reason.SCOPE

    @property
    def is_unlinked(self) -> bool:
        return self.new.reason is Reason.UNLINKED

    @property
    def is_random_target(self) -> bool:
        """It came or went with a redirect that leads somewhere else on every request."""
        return bool(self.runs.new_version(self.new.found_on or self.old.found_on).target_varies)

    @cached_property
    def is_duplicate(self) -> bool:
        return self.runs.is_duplicate(self.url_id, self.new)

    @cached_property
    def contents(self) -> tuple[Content, Content] | None:
        """Old and new, for a page that was live, still is, and has other content."""
        old, new = self.old.content, self.new.content
        if not (self.old.live and self.is_live and not self.is_unlinked):
            return None
        get = self.runs.contents.get
        return (get(old), get(new)) if old and new and old != new else None

    def differs(self, fact: Fact[Any]) -> bool:
        """Whether this fact changed on the site, and not merely in how it is read."""
        return bool(self.contents and self.contents[0].differs(self.contents[1], fact))

    def values(self, fact: Fact[Value]) -> tuple[Value, Value]:
        assert self.contents
        return self.contents[0].facts[fact], self.contents[1].facts[fact]

    @property
    def is_new_to_site(self) -> bool:
        """False when the earlier run's settings or limits merely hid it."""
        runs = self.runs
        if not (runs.has_same_scope and runs.was_limited):
            return runs.has_same_scope
        # The nearest URL on the way to it that the earlier run knew says whether that run stopped.
        old, step, seen = self.old, self.new, set()
        while old is _UNKNOWN and step is not _UNKNOWN and step.found_on not in seen:
            seen.add(step.found_on)
            old, step = runs.old_version(step.found_on), runs.new_version(step.found_on)
        return old.reason not in (*_CUT_SHORT, Reason.UNLINKED)

    @cached_property
    def end(self) -> "Transition":
        """The URL where its redirects end now."""
        url_id, version = self.url_id, self.new
        for _ in range(limits.REDIRECTS):
            following = self.runs.new_version(version.target) if version.target else _UNKNOWN
            if version.error or following is _UNKNOWN or not version.target:
                break
            url_id, version = version.target, following
        return Transition(self.runs, url_id, self.runs.old_version(url_id), version)

    @property
    def previous(self) -> "Transition | None":
        """The same URL, one published run earlier."""
        if not (runs := self.runs.previous):
            return None
        return Transition(runs, self.url_id, runs.old_version(self.url_id), self.old)
