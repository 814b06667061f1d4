"""Which URLs belong to the site, and which of those are filtered out."""

import re
from collections.abc import Iterable
from enum import StrEnum

from crawlarr.web.buttons import presses_a_button
from crawlarr.web.hosts import share_domain
from crawlarr.web.patterns import UrlPatterns, comparable
from crawlarr.web.urls import Parts, split

_PAGE_SUFFIX = re.compile(
    r"\.(?:[sxp]?html?|php\d?|aspx?|jspx?|jsf|cfml?|cgi|pl|do|action)$", re.IGNORECASE
)
_FILE_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")


class MatchType(StrEnum):
    """How far from baseUrl the site reaches."""

    SAME_BASE = "SAME_BASE"
    SAME_HOST = "SAME_HOST"
    SAME_ORIGIN = "SAME_ORIGIN"
    ANY = "DANGEROUS_NO_MATCH_TYPE_ONLY_ENABLE_IF_YOU_KNOW_WHAT_YOURE_DOING"


def base_folder(path: str) -> str:
    """The folder that a base URL's path stands for, ending in a slash."""
    if _PAGE_SUFFIX.search(path):
        return path[: path.rindex("/") + 1]
    return path if path.endswith("/") else path + "/"


def looks_like_page(path: str) -> bool:
    """Whether it is HTML, as far as its path tells."""
    return bool(_PAGE_SUFFIX.search(path)) or not _FILE_SUFFIX.search(path)


class Scope:
    """The site's extent. It grows when baseUrl turns out to redirect within its domain."""

    def __init__(self, base_url: str, match_type: MatchType) -> None:
        self._base = split(base_url)
        self._match_type = match_type
        self._folder = comparable(base_folder(self._base.path))
        self._homes = {(self._base.host, self._base.port)}
        self.is_on_https = self._base.scheme == "https"

    def is_same_site(self, url: Parts) -> bool:
        return share_domain(url.host, self._base.host)

    def is_home(self, url: Parts) -> bool:
        """Whether it is on the base URL's host and port, or on one that the base moved to."""
        return (url.host, url.port) in self._homes

    def adopt(self, url: Parts) -> None:
        """Take a URL that baseUrl led to for the site's own."""
        self._homes.add((url.host, url.port))
        self.is_on_https |= url.scheme == "https"

    def may_get_credentials(self, url: Parts) -> bool:
        """Once the site is known to be on https, its credentials never travel in the clear."""
        return self.is_home(url) and (url.scheme == "https" or not self.is_on_https)

    def has_pages_at(self, origin: Parts) -> bool:
        return self.is_home(origin) or self.contains(origin)

    def contains(self, url: Parts) -> bool:
        match self._match_type:
            case MatchType.SAME_BASE:
                return self.is_home(url) and (
                    self._folder == "/" or comparable(url.path + "/").startswith(self._folder)
                )
            case MatchType.SAME_HOST:
                return any(url.host == host for host, _ in self._homes)
            case MatchType.SAME_ORIGIN:
                return self.is_same_site(url)
            case MatchType.ANY:
                return True


class Filters:
    """The settings `include`, `exclude` and `defaultExcludes`."""

    def __init__(self, include: Iterable[str], exclude: Iterable[str], defaults: bool) -> None:
        self._include = UrlPatterns(include)
        self._exclude = UrlPatterns(exclude)
        self._defaults = defaults

    def reject(self, url: str, target: str) -> bool:
        if self.exclude(url, target):
            return True
        return bool(self._include) and not self._include.match(url, target)

    def exclude(self, url: str, target: str) -> bool:
        if self._defaults and presses_a_button(target):
            return True
        return bool(self._exclude) and self._exclude.match(url, target)
