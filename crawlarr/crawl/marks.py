"""What a walk remembers of each URL, in a few bytes."""

from collections.abc import Sequence

# How a URL has been met. Its depth is its hops, or one less when a sitemap entry leads to it.
UNMET, AT_HOPS, BELOW_HOPS, EARLIER = range(4)
_SETTLE = bytes([UNMET, EARLIER, EARLIER, EARLIER]) + bytes(252)

# What became of it. A URL that was too deep or out of scope may get in when it is met another way.
UNJUDGED, ADMITTED, OUT_OF_SCOPE, TOO_DEEP, REFUSED = range(5)


class Marks:
    def __init__(self) -> None:
        self.linked = bytearray()
        self.embedded = bytearray()  # as an asset, by a page on its own host
        self.fate = bytearray()
        self.in_sitemap = bytearray()

    def grow(self, highest: int) -> None:
        if (missing := highest + 1 - len(self.fate)) > 0:
            for marks in (self.linked, self.embedded, self.fate, self.in_sitemap):
                marks.extend(bytes(missing))

    def way(self, url: int) -> int:
        """The shallowest way in which it was met on this level."""
        return max(self.linked[url] % EARLIER, self.embedded[url] % EARLIER)

    def next_level(self) -> "Marks":
        """Settle this level, and give its marks as they were."""
        level = Marks()
        level.linked, level.embedded = self.linked, self.embedded
        self.linked, self.embedded = (
            self.linked.translate(_SETTLE),
            self.embedded.translate(_SETTLE),
        )
        return level


def meet(marks: bytearray, urls: Sequence[int], way: int) -> list[int]:
    """Mark them, and give those that are new or now shallower."""
    fresh = [url for url in urls if marks[url] < way]
    for url in fresh:
        marks[url] = way
    return fresh
