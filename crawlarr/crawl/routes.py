"""How a walk has reached each URL, in a few bytes."""

from collections.abc import Sequence

from crawlarr.model.records import UrlId

# A later route replaces an earlier one only if it is higher. A route through a sitemap is the
# better one: it takes as many hops, but one link fewer, and `depthLimit` counts links.
_NOT_MET, _BY_LINKS, _BY_SITEMAP, _ON_EARLIER_LEVEL = range(4)
_END_LEVEL = bytes([_NOT_MET, *[_ON_EARLIER_LEVEL] * 3]).ljust(256)


class Routes:
    """For each URL, whether it was linked or embedded, and whether by way of a sitemap."""

    def __init__(self) -> None:
        self._linked = bytearray()
        self._embedded = bytearray()  # as an asset, by a page on its own host
        self._listed = bytearray()
        self._linked_last_level = bytearray()

    def grow(self, highest: UrlId) -> None:
        if (missing := highest + 1 - len(self._linked)) > 0:
            for marks in (self._linked, self._embedded, self._listed):
                marks.extend(bytes(missing))

    def meet(self, url_ids: Sequence[UrlId], by_sitemap: bool, embedded: bool) -> list[UrlId]:
        """Note the route, and give the URLs that are new or now have a better one."""
        marks = self._embedded if embedded else self._linked
        route = _BY_SITEMAP if by_sitemap else _BY_LINKS
        improved = [url_id for url_id in url_ids if marks[url_id] < route]
        for url_id in improved:
            marks[url_id] = route
        return improved

    def note_entries(self, url_ids: Sequence[UrlId]) -> None:
        for url_id in url_ids:
            self._listed[url_id] = True

    def end_level(self) -> None:
        self._linked_last_level = self._linked
        self._linked = self._linked.translate(_END_LEVEL)
        self._embedded = self._embedded.translate(_END_LEVEL)

    def is_linked(self, url_id: UrlId) -> bool:
        return self._linked[url_id] != _NOT_MET

    def is_embedded(self, url_id: UrlId) -> bool:
        return self._embedded[url_id] != _NOT_MET

    def is_sitemap_entry(self, url_id: UrlId) -> bool:
        return bool(self._listed[url_id])

    def is_by_sitemap(self, url_id: UrlId) -> bool:
        """Whether a sitemap entry leads to it on this level."""
        return _BY_SITEMAP in (self._linked[url_id], self._embedded[url_id])

    def was_by_sitemap(self, page: UrlId) -> bool:
        """The same for a page of the level that has just ended."""
        return self._linked_last_level[page] == _BY_SITEMAP
