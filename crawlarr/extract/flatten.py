"""Rewrite a page that is too deep or has too many tags for a tree, as one that fits.

Its start stays as it is. After that, all text is kept, but only the tags that facts and links are
read from, and each of those once.
"""

import html
import io
from collections.abc import Mapping
from typing import Any

from lxml import etree

from crawlarr import limits
from crawlarr.extract.marks import BREAK, MARK
from crawlarr.extract.tags import BLOCK_TAGS, UNSEEN

_PLAIN_ELEMENTS, _PLAIN_DEPTH, _DEEPEST = 100_000, 500, 1500
_MOST_ELEMENTS = _PLAIN_ELEMENTS + limits.LINKS_PER_PAGE + 10_000
_RAW_TEXT = frozenset({"script", "style", "xmp", "iframe", "noembed", "noframes", "plaintext"})
_HIDES_TEXT = UNSEEN | {"template"}
_NEEDED = _HIDES_TEXT | {"a", "area", "frame", "base", "meta", "link", "h1", "svg", "math"}
_NEEDED |= {"main", "form"}
_ASSETS = frozenset({"img", "source", "video", "audio", "track", "input"})
_VOID = frozenset({"area", "base", "br", "col", "frame", "hr", "img", "input", "link", "meta"})


class _Flattener:
    """An lxml parser target that writes the page again."""

    def __init__(self, with_assets: bool) -> None:
        self.output = io.StringIO()
        self.has_all_links = True
        self._needed = _NEEDED | _ASSETS if with_assets else _NEEDED
        self._open: list[tuple[str, bool]] = []  # each tag, and whether it was written
        self._seen: set[int] = set()
        self._written = self._depth = self._hidden = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        written = not self._hidden and self._is_worth_writing(tag, attributes)
        self._open.append((tag, written))
        if written:
            self._written += 1
            self._depth += 1
            pairs = "".join(f' {name}="{html.escape(value)}"' for name, value in attributes.items())
            self.output.write(f"<{tag}{pairs}>")
        elif tag in _HIDES_TEXT:
            self._hidden += 1
        elif tag in BLOCK_TAGS:
            self.data(MARK + BREAK)

    def end(self, _: str) -> None:
        tag, written = self._open.pop()
        if written:
            self._depth -= 1
            self.output.write("" if tag in _VOID else f"</{tag}>")
        elif tag in _HIDES_TEXT:
            self._hidden -= 1
        elif tag in BLOCK_TAGS:
            self.data(MARK + BREAK)

    def data(self, text: str) -> None:
        if not self._hidden:
            tag, written = self._open[-1] if self._open else ("", False)
            self.output.write(text if written and tag in _RAW_TEXT else html.escape(text, False))

    def close(self) -> None:
        pass

    def _is_worth_writing(self, tag: str, attributes: Mapping[str, str]) -> bool:
        if self._written < _PLAIN_ELEMENTS and self._depth < _PLAIN_DEPTH:
            return True
        if tag not in self._needed:
            return False
        target = attributes.get("href", "").partition("#")[0]
        identity = hash((tag, target) if tag == "a" else (tag, *attributes.items()))
        if identity in self._seen:
            return False
        if self._written >= _MOST_ELEMENTS or self._depth >= _DEEPEST:
            self.has_all_links = False
            return False
        self._seen.add(identity)
        return True


def flatten(utf8: bytes, with_assets: bool) -> tuple[bytes, bool]:
    """The new page, and whether it has all the links of the old."""
    flattener = _Flattener(with_assets)
    target: Any = flattener  # the stubs want every callback, and each one costs time
    etree.fromstring(utf8, etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True))
    return flattener.output.getvalue().encode(), flattener.has_all_links
