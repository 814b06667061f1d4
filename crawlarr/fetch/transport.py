"""One request and its answer, as the parts of the crawl pass them around."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from functools import lru_cache

from multidict import CIMultiDict, CIMultiDictProxy

from crawlarr.extract.page import Document

_REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_NO_HEADERS: CIMultiDictProxy[str] = CIMultiDictProxy(CIMultiDict())


class Want(Enum):
    NO_BODY = auto()
    HTML = auto()
    ANY_BODY = auto()


class Fault(Enum):
    NETWORK = auto()
    NO_SUCH_HOST = auto()
    CERTIFICATE = auto()
    PRIVATE = auto()
    CHALLENGE = auto()
    UNUSABLE = auto()  # the same would happen again
    FORBIDDEN = auto()  # by robots.txt
    NOT_TRIED = auto()


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    want: Want
    limit: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    method: str = "GET"
    body: bytes | None = None
    # Set when a rendered page asks for it. It is called when the wait in line is over.
    for_script: Callable[[], None] | None = None


@dataclass(slots=True)
class Response:
    """With both a status and a fault, the body broke off or is a challenge."""

    url: str
    status: int | None = None
    headers: CIMultiDictProxy[str] = field(default_factory=lambda: _NO_HEADERS)
    media_type: str = ""
    body: list[bytes] = field(default_factory=list)
    size: int = 0
    too_large: bool = False
    fault: Fault | None = None
    error: str | None = None
    seconds: float = 0  # until the headers came

    def header(self, name: str) -> str:
        """All its lines, with bytes that are not UTF-8 percent-encoded."""
        text = "\n".join(self.headers.getall(name, ()))
        return text if text.isascii() else _RAW_BYTE.sub(lambda m: f"%{ord(m[0]) & 0xFF:02X}", text)

    @property
    def codings(self) -> str:
        return self.header("Content-Encoding").replace("\n", ",")

    @property
    def is_success(self) -> bool:
        return 200 <= (self.status or 0) < 300 and self.fault is not Fault.CHALLENGE

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS and self.fault is None

    @property
    def location(self) -> str:
        return self.header("Location").partition("\n")[0].strip() if self.is_redirect else ""

    @property
    def is_throttled(self) -> bool:
        return self.status in (429, 503) and self.fault is None

    @property
    def may_pass(self) -> bool:
        """Whether another try could go better."""
        if self.fault:
            return self.fault is Fault.NETWORK
        return self.status in (408, 429) or (self.status or 0) >= 500

    @property
    def problem(self) -> str:
        return self.error or f"HTTP {self.status}"

    def retry_after(self, now: float) -> float | None:
        value = self.header("Retry-After").partition("\n")[0].strip()
        if re.fullmatch(r"\d+(\.\d+)?", value, re.ASCII):
            return float(value)
        until = http_time(value)
        # Against the server's own clock, which may not agree with ours.
        return None if until is None else until - (http_time(self.header("Date")) or now)


@dataclass(frozen=True)
class Rendered:
    document: Document | None
    error: str | None = None
    again: bool = False
    denial: str | None = None  # the error, if the page turns out to have needed what gave a 4xx


@lru_cache(maxsize=256)
def http_time(value: str) -> int | None:
    try:
        parts = parsedate_tz(value)
        return mktime_tz((*parts[:9], parts[9] or 0)) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None
