"""What the link graph says of each URL: inlinks, and the shortest chain of clicks."""

from array import array
from collections import deque

from crawlarr.store.records import unpack
from crawlarr.store.workspace import Workspace

_NONE = 0


class Graph:
    def __init__(self, store: Workspace, base: int) -> None:
        self._store = store
        size = store.urls.highest + 1
        self.inlinks = array("I", bytes(4 * size))
        self.in_sitemap = bytearray(size)
        self.clicked_on = array("I", bytes(4 * size))
        self._steps = array("I", bytes(4 * size))  # clicks + 1
        self._contents = array("I", bytes(4 * size))
        inlinks = self.inlinks
        for source, content in store.frontier.all_sources():
            self._contents[source] = content
            blob, assets = store.frontier.links(content)
            for url in set(unpack(blob)) if assets else unpack(blob):
                inlinks[url] += 1
        for blob in store.answers.sitemap_entries():
            for url in unpack(blob):
                self.in_sitemap[url] = True
        # Without a sitemap's short cuts, the walk has found the same chains already.
        self.differs_from_walk = any(self.in_sitemap)
        if self.differs_from_walk:
            self._click_through(base)

    def clicks(self, url: int) -> int | None:
        return self._steps[url] - 1 if self._steps[url] else None

    def _click_through(self, base: int) -> None:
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
                for url in unpack(self._store.frontier.links(content)[0]):
                    if not steps[url]:
                        steps[url], clicked_on[url] = here + 1, source
                        waiting.append(url)
