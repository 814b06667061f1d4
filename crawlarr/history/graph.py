"""What the link graph says of each URL: inlinks, and the shortest chain of clicks."""

from array import array
from collections import deque
from itertools import chain

from crawlarr.model.records import UrlId
from crawlarr.store.rows import unpack
from crawlarr.store.workspace import Workspace

_NONE = 0


class Graph:
    """Arrays by URL id."""

    def __init__(self, store: Workspace, base: UrlId) -> None:
        self._store = store
        size = store.urls.highest + 1
        self.inlinks = array("I", bytes(4 * size))
        self.declared_by = array("I", bytes(4 * size))
        self.in_sitemap = bytearray(size)
        self.clicked_on = array("I", bytes(4 * size))
        self._steps = array("I", bytes(4 * size))  # clicks + 1
        self._contents = array("I", bytes(4 * size))
        inlinks = self.inlinks
        for source, content in store.frontier.all_sources():
            self._contents[source] = content
            linked, embedded, declared, _ = store.contents.links(content)
            for url_id in {*linked, *embedded} if embedded else linked:
                inlinks[url_id] += 1
            for url_id in declared:
                self.declared_by[url_id] += url_id not in embedded
        for blob in store.sitemaps.entries():
            for url_id in unpack(blob):
                self.in_sitemap[url_id] = True
        self.start_urls = set(store.start_urls)
        # A walk that went by just the links that can be clicked has found the chains already.
        self.differs_from_walk = bool(self.start_urls) or (
            any(self.in_sitemap) or any(self.declared_by) or "nofollow" in store.run.scope
        )
        if self.differs_from_walk:
            self._click_through(base)

    def clicks(self, url_id: UrlId) -> int | None:
        return self._steps[url_id] - 1 if self._steps[url_id] else None

    def _click_through(self, base: UrlId) -> None:
        redirects = dict(self._store.frontier.all_redirects())
        steps, clicked_on = self._steps, self.clicked_on
        steps[base] = 1
        waiting = deque([base])
        while waiting:
            source = waiting.popleft()
            here = steps[source]
            target = redirects.get(source, _NONE)
            if target and not 0 < steps[target] <= here:  # a redirect costs no click
                steps[target], clicked_on[target] = here, source
                waiting.appendleft(target)
            if content := self._contents[source]:
                links = self._store.contents.links(content)
                for url_id in chain(links.linked, links.embedded):
                    if not steps[url_id]:
                        steps[url_id], clicked_on[url_id] = here + 1, source
                        waiting.append(url_id)
