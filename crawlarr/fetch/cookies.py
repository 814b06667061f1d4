"""Keep cookies as RFC 6265 says, and send them back exactly as they came.

aiohttp's jar and `http.cookies` decode quoted values, which breaks signed ones.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlarr import clock, limits
from crawlarr.fetch.transport import Response, http_time
from crawlarr.web import urls
from crawlarr.web.hosts import registrable_domain
from crawlarr.web.urls import Parts

_BLANK = " \t"
_UNSENDABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")  # the last: not UTF-8
_SECONDS = re.compile(r"-?\d{1,20}", re.ASCII)
_NEVER = float("inf")


class Cookie(NamedTuple):
    """One cookie. One that has expired takes its namesake out of a jar."""

    name: str
    value: str
    domain: str  # with a dot in front if it is for subdomains too
    path: str
    expires: float
    secure: bool
    http_only: bool

    def is_for(self, url: Parts) -> bool:
        """Its domain is the jar's business."""
        path = url.path
        return (
            (path == self.path or path.startswith(self.path.removesuffix("/") + "/"))
            and (not self.secure or url.scheme == "https" or _is_loopback(url.host))
            and self.expires > clock.now()
        )


class Jar:
    """Cookies by domain, oldest first."""

    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._domains: dict[str, dict[tuple[str, str], Cookie]] = {}
        self.update(cookies)

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookies in self._domains.values() for cookie in cookies.values())

    def __bool__(self) -> bool:
        return bool(self._domains)

    def update(self, cookies: Iterable[Cookie]) -> None:
        for cookie in cookies:
            kept = self._domains.setdefault(cookie.domain, {})
            kept[cookie.path, cookie.name] = cookie
            if len(kept) > limits.COOKIES_PER_DOMAIN:
                del kept[next(iter(kept))]
            if len(self._domains) > limits.COOKIE_DOMAINS:
                del self._domains[next(iter(self._domains))]

    def for_url(self, url: Parts) -> list[Cookie]:
        """In the order in which they are sent."""
        if not self._domains:
            return []
        labels = url.host.split(".")
        domains = [url.host, *("." + ".".join(labels[n:]) for n in range(len(labels)))]
        kept = (cookie for domain in domains for cookie in self._domains.get(domain, {}).values())
        return sorted((each for each in kept if each.is_for(url)), key=lambda each: -len(each.path))


def cookie_header(cookies: Iterable[Cookie], configured: str = "") -> str:
    """What is configured comes first, and keeps out cookies of the same names."""
    taken = {pair.partition("=")[0].strip() for pair in configured.split(";") if configured}
    pairs = [
        f"{cookie.name}={cookie.value}" if cookie.name else cookie.value
        for cookie in cookies
        if cookie.name not in taken
    ]
    return "; ".join([configured.rstrip("; "), *pairs] if configured else pairs)


def set_by(response: Response) -> list[Cookie]:
    lines = response.headers.getall("Set-Cookie", ())
    return [cookie for line in lines if (cookie := _parse(line, response))]


def _parse(line: str, response: Response) -> Cookie | None:
    pair, *rest = line.split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    name, value = name.strip(_BLANK), value.strip(_BLANK)
    if _UNSENDABLE.search(pair) or not 0 < len((name + value).encode()) <= limits.COOKIE_BYTES:
        return None
    said = {
        key.strip(_BLANK).lower(): text.strip(_BLANK)
        for key, _, text in (attribute.partition("=") for attribute in rest)
        if len(text) <= limits.COOKIE_BYTES
    }
    url = urls.split(response.url)
    if (domain := _domain(said.get("domain", ""), url.host)) is None:
        return None
    path = said.get("path", "")
    if not path.startswith("/"):
        path = url.path.rpartition("/")[0] or "/"
    expires = _expiry(said, response)
    return Cookie(name, value, domain, path, expires, "secure" in said, "httponly" in said)


def _domain(said: str, host: str) -> str | None:
    """None for one that this host may not speak for, such as `co.uk`."""
    if not (said := said.removeprefix(".").lower()):
        return host
    if f".{host}".endswith(f".{said}") and f".{said}".endswith(f".{registrable_domain(host)}"):
        return f".{said}"
    return None


def _expiry(said: dict[str, str], response: Response) -> float:
    if _SECONDS.fullmatch(age := said.get("max-age", "")):
        return clock.now() + int(age) if int(age) > 0 else 0
    if (until := http_time(said.get("expires", ""))) is None:
        return _NEVER
    # Against the server's own clock, which may not agree with ours.
    sent = http_time(response.header("Date"))
    return until if sent is None else clock.now() + until - sent


def _is_loopback(host: str) -> bool:
    """Browsers take these for secure."""
    return host in ("127.0.0.1", "[::1]") or f".{host}".endswith(".localhost")
