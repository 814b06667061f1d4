"""What the store holds. Tuples, because millions of them pass to and from SQLite."""

import sys
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

LIVE: Final = "live"
REDIRECT: Final = "redirect"
BROKEN: Final = "broken"
UNVERIFIED: Final = "unverified"

# Why a URL is not in links.txt. None means that it is.
INVALID: Final = "invalid"
SCOPE: Final = "scope"
PRIVATE: Final = "private"
EXCLUDED: Final = "excluded"
TRAP: Final = "trap"
VARIANTS: Final = "maxQueryVariants"  # shown as a trap, but it counts as a limit
MAX_HOPS: Final = "maxHops"
DEPTH_LIMIT: Final = "depthLimit"
ROBOTS: Final = "robots"
MAX_PAGES: Final = "maxPages"
MAX_DURATION: Final = "maxDuration"
UNMET: Final = "unmet"  # was live and nothing led to it, so it was requested to learn why
UNREACHED: Final = "unreached"  # was live, and maxDuration ran out before anything led to it
LIMITS: Final = (VARIANTS, MAX_HOPS, DEPTH_LIMIT, MAX_PAGES, MAX_DURATION)

CUT_OFF: Final = (MAX_DURATION, UNREACHED)

NOT_TRIED: Final = "not tried"
WALLED: Final = "behind a login wall at "
FORBIDDEN: Final = "forbidden by robots.txt"
# How long an unverified page keeps its row and its links.
GRACE_SECONDS: Final = 7 * 86400


class Answer(NamedTuple):
    """What one URL said in this run."""

    verdict: str
    status: int | None = None
    error: str | None = None
    target: int | None = None
    media_type: str | None = None
    content: int | None = None
    size: int | None = None
    milliseconds: int | None = None
    modified: int | None = None  # Last-Modified
    partial: bool = False  # the body broke off, so the last whole one still counts
    again: bool = False  # worth one more try at the end of the run
    cookie: bool = False  # it is a redirect that set one

    @property
    def is_walled(self) -> bool:
        return (self.error or "").startswith(WALLED)


class Cached(NamedTuple):
    """What is needed to ask whether a URL changed, and to do without its body if not."""

    recipe: str  # the settings and parser that it was read with
    etag: str | None
    last_modified: str | None
    directives: str | None  # what its headers said of indexing, which validators do not cover
    body_hash: bytes | None
    media_type: str | None
    content: int | None
    size: int | None


class Placed(NamedTuple):
    """A URL's place in this run's walk."""

    url: int
    reason: str | None
    hops: int | None
    found_on: int | None
    follow: bool  # its links count
    round: int | None = None


class State(NamedTuple):
    """One version of a URL in the history. It holds for a range of runs."""

    reason: str | None
    hops: int | None
    found_on: int | None
    status: int | None
    verdict: str | None
    ends: str | None  # the verdict where its redirects end
    error: str | None
    target: int | None
    media_type: str | None
    content: int | None
    followed: bool  # its content's links count
    listed: bool  # it is in sitemap.csv
    live: bool  # a page of the site whose last sure answer was 2xx
    sure_ends: str | None  # the last `ends` that was sure
    sure_target: int | None  # where it redirected when last sure
    unsure_since: int | None
    trouble_since: int | None
    first_seen: int | None
    changed_at: int | None
    inlinks: int
    clicks: int | None
    clicked_on: int | None
    in_sitemap: bool


class Facts(NamedTuple):
    """The part of a page's content that changes are judged by."""

    title: str
    canonical: int | None
    noindex: bool
    text_hash: bytes
    reader: str
    whole: bool


class SitemapFile(NamedTuple):
    entries: bytes
    children: bytes
    problem: str | None = None
    unsure_since: int | None = None


@dataclass(frozen=True)
class Run:
    id: int
    state: str  # running, published, held or failed
    started_at: float
    active_at: float
    scope: dict[str, Any]
    summary: dict[str, Any]
    loss: str | None  # a held run's fingerprint of what it lost
    streak: int  # how many runs in a row were held for that loss
    accepted: bool
    acceptable: bool  # a held run is, until a later run is recorded

    @property
    def obeys_robots(self) -> bool:
        return bool(self.scope.get("robots", True))


def pack(ids: Iterable[int]) -> bytes:
    packed = array("I", ids)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def unpack(blob: bytes) -> "array[int]":
    ids = array("I", blob)
    if sys.byteorder == "big":
        ids.byteswap()
    return ids
