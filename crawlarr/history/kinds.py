"""Every kind of change. To add one, declare it here.

changes.csv, the summary, the report, messages, `failOn` and `notify.events` all follow from these
declarations. Only what the answers prove is reported.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from crawlarr.extract import facts
from crawlarr.history.comparison import Comparison, Transition
from crawlarr.model.enums import TROUBLE, Reason, Verdict
from crawlarr.model.records import UrlId


class Tone(StrEnum):
    """How worrying a change is, the worst first."""

    BAD = "bad"
    WARN = "warn"
    PLAIN = "plain"
    GOOD = "good"


class Change(NamedTuple):
    """What differs at one URL."""

    before: str
    after: str


Detect = Callable[[Transition], Change | None]


@dataclass(frozen=True)
class ChangeKind:
    """One kind of change. Its function's docstring is what the report says of it."""

    id: str
    label: str
    tone: Tone
    is_alarm: bool  # it is among the default `notify.events`
    meaning: str
    detect: Detect


KINDS: dict[str, ChangeKind] = {}


def _kind(
    id_: str, label: str, tone: Tone, *, alarm: bool = False
) -> Callable[[Detect], ChangeKind]:
    def declare(detect: Detect) -> ChangeKind:
        KINDS[id_] = ChangeKind(id_, label, tone, alarm, detect.__doc__ or "", detect)
        return KINDS[id_]

    return declare


def worst_first() -> list[ChangeKind]:
    return sorted(KINDS.values(), key=lambda kind: list(Tone).index(kind.tone))


def find_changes(runs: Comparison) -> Iterator[tuple[str, UrlId, Change]]:
    for url in runs.transitions():
        for kind in KINDS.values():
            if change := kind.detect(url):
                yield kind.id, url.url_id, change


def _outcomes(url: Transition) -> Change:
    return Change(url.old.outcome, url.new.outcome)


@_kind("added", "Added", Tone.GOOD)
def added(url: Transition) -> Change | None:
    """New and live."""
    is_page = url.is_live and url.new.reason is None
    if is_page and not url.old.live and url.old.ends not in TROUBLE:
        return _outcomes(url) if url.is_new_to_site and not url.is_duplicate else None
    return None


@_kind("gone", "Gone", Tone.BAD, alarm=True)
def gone(url: Transition) -> Change | None:
    """Was live, and answers 404 or 410 now."""
    return _outcomes(url) if url.is_lost and url.new.verdict is Verdict.BROKEN else None


@_kind("moved", "Moved", Tone.PLAIN)
def moved(url: Transition) -> Change | None:
    """Was live, and redirects now."""
    if not (url.is_lost and url.new.verdict is Verdict.REDIRECT and url.new.target):
        return None
    runs = url.runs
    target = runs.urls.text(url.new.target)
    # It may have redirected all along, and only added parameters that were dropped then.
    if not runs.has_same_scope and runs.earlier_cleaner.clean(target) == url.url:
        return None
    return Change(url.old.outcome, target)


@_kind("unlinked", "Unlinked", Tone.WARN)
def unlinked(url: Transition) -> Change | None:
    """Still live, but nothing leads to it now."""
    if url.is_unlinked and url.is_live and url.old.live:
        return None if url.runs.is_limited or url.is_duplicate else _outcomes(url)
    return None


@_kind("unverified", "Unverified", Tone.WARN, alarm=True)
def unverified(url: Transition) -> Change | None:
    """Was live, and could not be checked. It may be fine."""
    is_new = url.new.verdict is Verdict.UNVERIFIED and url.old.verdict is not Verdict.UNVERIFIED
    return _outcomes(url) if url.is_lost and is_new else None


@_kind("newlyBroken", "Newly broken", Tone.BAD, alarm=True)
def newly_broken(url: Transition) -> Change | None:
    """A link that leads nowhere."""
    if url.new.ends is not Verdict.BROKEN or not url.new.inlinks or gone.detect(url):
        return None
    if url.old.sure_ends is Verdict.LIVE:
        # A link that worked. If it ends at a page that is gone, that row says it all.
        is_news = not gone.detect(url.end)
    else:
        # A new link that could not be checked at first is news when it first proves broken.
        first = url
        while first.old.inlinks and first.old.ends is Verdict.UNVERIFIED and first.previous:
            first = first.previous
        is_news = not first.old.inlinks and first.is_new_to_site
    return Change(url.old.outcome, url.end.new.outcome) if is_news else None


@_kind("fixed", "Fixed", Tone.GOOD)
def fixed(url: Transition) -> Change | None:
    """Was in trouble, and is live now."""
    if not url.is_live or url.is_unlinked or url.old.ends not in TROUBLE:
        return None
    is_by_setting = url.old.reason is Reason.ROBOTS and not url.runs.after.obeys_robots
    return None if is_by_setting else _outcomes(url)


@_kind("retitled", "Retitled", Tone.PLAIN)
def retitled(url: Transition) -> Change | None:
    """Its title changed."""
    return Change(*url.values(facts.title)) if url.differs(facts.title) else None


@_kind("edited", "Edited", Tone.PLAIN)
def edited(url: Transition) -> Change | None:
    """Its main text changed."""
    return Change("", "") if url.differs(facts.text_hash) and not url.is_duplicate else None


@_kind("indexing", "Indexing", Tone.WARN)
def indexing(url: Transition) -> Change | None:
    """Its noindex or canonical changed."""
    # Other scope settings may spell the same canonical differently.
    if url.differs(facts.noindex) or (url.runs.has_same_scope and url.differs(facts.canonical)):
        return Change(*map(_indexing, url.values(facts.noindex), url.values(facts.canonical)))
    return None


def _indexing(noindex: bool, canonical: str) -> str:
    return ("noindex" if noindex else "index") + (f", canonical {canonical}" if canonical else "")
