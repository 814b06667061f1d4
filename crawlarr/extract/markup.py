"""Pull links and text out of HTML in one pass.

This is a parser target, not a tree: lxml's tree builder drops the rest of a page below a certain
depth, and a tree of an enormous page would not fit in memory.
"""

import hashlib
from collections.abc import Callable, Mapping

from crawlarr import limits
from crawlarr.extract.attributes import refresh_target, says_noindex, srcset_urls
from crawlarr.web.targets import TargetParser

Attributes = Mapping[str, str]

_UNSEEN = frozenset({"script", "style", "template", "title", "iframe", "noframes", "noembed"})
_AROUND_MAIN = frozenset({"nav", "header", "footer", "aside", "noscript"})
_FOREIGN = frozenset({"svg", "math"})
_SPANS = _UNSEEN | _AROUND_MAIN | _FOREIGN | {"main", "h1"}
_ASSET_SOURCES = {
    "img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "audio": ("src",),
    "track": ("src",),
    "script": ("src",),
    "input": ("src",),
}
_ASSET_RELS = frozenset(
    {"stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon"}
    | {"modulepreload"}
)
_PRELOADED = frozenset({"image", "script", "style", "audio", "video"})
_NOTABLE = _SPANS | _ASSET_SOURCES.keys() | {"area", "frame", "base", "meta", "link"}
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_WHITE_SPACE = b" \t\n\f\r"
_TEXT_PIECES = 256  # enough of a link's or heading's text, however much it encloses


def collapse(text: str, limit: int) -> str:
    """Strip and collapse ASCII white space, as `document.title` does. A cut ends in an ellipsis."""
    if len(text) > 100 * limit:
        text = text.lstrip()[: 100 * limit]
    text = b" ".join(text.encode().split()).decode()
    return text if len(text) <= limit else text[: limit - 1] + "…"


class Markup:
    """What one page holds. References are as written, less their fragments."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self.data: Callable[[str], None] = self._text.append  # no Python frame per piece of text
        self.reset(with_assets=False)

    def reset(self, with_assets: bool) -> None:
        self.links: dict[str, str] = {}  # reference -> link text
        self.assets: dict[str, str] = {}
        self.too_many_links = False
        self.base: str | None = None
        self.title: str | None = None
        self.description: str | None = None
        self.h1: str | None = None
        self.canonical: str | None = None
        self.noindex = False
        self.scripted = False
        self.text_hash = b""
        self.text_size = 0

        self._with_assets = with_assets
        self._text.clear()
        self._open: list[tuple[str, int]] = []
        self._link: str | None = None
        self._link_start, self._link_label = 0, ""
        self._main: list[str] | None = None
        self._inert = self._foreign = self._in_main = 0

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "a":
            if self._link is not None:
                self._end_link(self._link)
            reference = attributes.get("href")
            if reference is not None and not self._inert:
                reference = reference.partition("#")[0]
                if not self.links.get(reference):
                    self._link, self._link_start = reference, len(self._text)
                    self._link_label = attributes.get("aria-label", "")
        elif tag in _NOTABLE:
            if not self._inert:
                self._read(tag, attributes)
            # A shadow root is written as a template, but it is shown.
            if tag in _SPANS and (
                tag != "template" or self._inert or "shadowrootmode" not in attributes
            ):
                self._open.append((tag, len(self._text)))
                self._count(tag, 1)

    def end(self, tag: str) -> None:
        if tag == "a":
            if self._link is not None:
                self._end_link(self._link)
        elif tag in _SPANS and self._open and self._open[-1][0] == tag:
            start = self._open.pop()[1]
            self._count(tag, -1)
            if not self._inert:
                self._keep(tag, start)
            if tag in _UNSEEN or tag in _AROUND_MAIN:
                del self._text[start:]

    def close(self) -> None:
        if self._link is not None:
            self._end_link(self._link)
        while self._open:
            self.end(self._open[-1][0])
        text = "".join(self._text if self._main is None else self._main)
        squeezed = text.encode().translate(None, _WHITE_SPACE)
        self.text_hash, self.text_size = hashlib.sha256(squeezed).digest()[:8], len(squeezed)
        self._text.clear()
        self._main = None

    def _count(self, tag: str, step: int) -> None:
        if tag == "template":
            self._inert += step
        elif tag == "main":
            self._in_main += step
        elif tag in _FOREIGN:
            self._foreign += step

    def _keep(self, tag: str, start: int) -> None:
        if tag == "title" and self.title is None and not self._foreign:
            self.title = collapse("".join(self._text[start:]), limits.TITLE_LENGTH)
        elif tag == "h1" and not self.h1:
            self.h1 = collapse(
                "".join(self._text[start : start + _TEXT_PIECES]), limits.TITLE_LENGTH
            )
        elif tag == "main" and not self._in_main:
            self._main = self._main or []
            self._main += self._text[start:]

    def _end_link(self, reference: str) -> None:
        self._link = None
        text = "".join(self._text[self._link_start : self._link_start + _TEXT_PIECES]).strip()
        self._add(self.links, reference, text or self._link_label)

    def _add(self, found: dict[str, str], reference: str, text: str = "") -> None:
        if len(found) >= limits.LINKS_PER_PAGE and reference not in found:
            self.too_many_links = True
        elif not found.get(reference):
            tidy = len(text) <= limits.LINK_TEXT_LENGTH and text.isprintable() and "  " not in text
            found[reference] = text if tidy else collapse(text, limits.LINK_TEXT_LENGTH)

    def _read(self, tag: str, attributes: Attributes) -> None:
        if tag == "meta":
            self._read_meta(attributes)
        elif tag == "link":
            self._read_link(attributes)
        elif tag == "base":
            if self.base is None:
                self.base = attributes.get("href")
        elif tag == "area":
            if "href" in attributes:
                self._add(self.links, attributes["href"], attributes.get("alt", ""))
        elif tag in ("frame", "iframe"):
            if attributes.get("src", "").strip():
                self._add(self.links, attributes["src"], attributes.get("title", ""))
        elif tag in _ASSET_SOURCES:
            self._read_embedded(tag, attributes)

    def _read_meta(self, attributes: Attributes) -> None:
        name, content = attributes.get("name", "").strip().lower(), attributes.get("content", "")
        if name == "description" and self.description is None:
            self.description = collapse(content, limits.TITLE_LENGTH)
        elif name == "robots":
            self.noindex |= says_noindex(content.replace("\n", " "))
        elif attributes.get("http-equiv", "").strip().lower() == "refresh" and (
            target := refresh_target(content)
        ):
            self._add(self.links, target)

    def _read_link(self, attributes: Attributes) -> None:
        relations = attributes.get("rel", "").lower().split()
        if "canonical" in relations and self.canonical is None:
            self.canonical = attributes.get("href")
        elif self._with_assets and (
            _ASSET_RELS.intersection(relations)
            or ("preload" in relations and attributes.get("as") in _PRELOADED)
        ):
            self._add_asset(attributes.get("href", ""))

    def _read_embedded(self, tag: str, attributes: Attributes) -> None:
        kind, alt = attributes.get("type", "").lower(), attributes.get("alt", "")
        if tag == "script":
            self.scripted |= kind in _SCRIPT_TYPES
        elif tag == "img" and self._link is not None:
            self._link_label = self._link_label or alt
        if not self._with_assets or (tag == "input" and kind != "image"):
            return
        for name in _ASSET_SOURCES[tag]:
            value = attributes.get(name, "")
            for reference in srcset_urls(value) if name == "srcset" else [value]:
                self._add_asset(reference, alt)

    def _add_asset(self, reference: str, text: str = "") -> None:
        if reference.strip() and not reference.startswith("data:"):
            self._add(self.assets, reference, text)


_PARSER = TargetParser(Markup, "utf-8")


def parse_markup(utf8: bytes, with_assets: bool) -> Markup:
    """The result is good until this thread's next call."""
    _PARSER.target.reset(with_assets)
    return _PARSER.parse(utf8)
