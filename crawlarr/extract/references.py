"""Find what a page links to and embeds, as it is written."""

from collections.abc import Callable, Iterable
from itertools import chain, islice

from crawlarr import limits
from crawlarr.extract.attributes import refresh_target, srcset_urls
from crawlarr.extract.tags import NO_TEXT
from crawlarr.extract.tree import Element, collapse, text_of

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
ASSET_TAGS = ("link", *_ASSET_SOURCES)


class References:
    """Each reference with the first text that says something."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.is_cut = False

    def add(self, reference: str, text: str = "") -> None:
        if len(self.texts) >= limits.LINKS_PER_PAGE and reference not in self.texts:
            self.is_cut = True
        elif not self.texts.get(reference):
            tidy = len(text) <= limits.LINK_TEXT_LENGTH and text.isprintable() and "  " not in text
            self.texts[reference] = text if tidy else collapse(text, limits.LINK_TEXT_LENGTH)


def find_links(elements: Callable[[str], Iterable[Element]]) -> References:
    """`elements` gives the page's elements of one tag."""
    found = References()
    has_text = found.texts.get
    for link in elements("a"):
        if (reference := link.get("href")) is not None:
            reference = reference.partition("#")[0]
            if not has_text(reference):
                found.add(reference, _link_text(link).strip() or _label(link))
    for area in elements("area"):
        if (reference := area.get("href")) is not None:
            found.add(reference, area.get("alt", ""))
    for frame in chain(elements("frame"), elements("iframe")):
        if (reference := frame.get("src", "")).strip():
            found.add(reference, frame.get("title", ""))
    for meta in elements("meta"):
        is_refresh = meta.get("http-equiv", "").strip().lower() == "refresh"
        if is_refresh and (target := refresh_target(meta.get("content", ""))):
            found.add(target)
    return found


def _link_text(link: Element) -> str:
    """Most links hold plain text or one plain element, and those need no walk."""
    if not (children := len(link)):
        return link.text or ""
    child = link[0]
    if children == 1 and not len(child) and child.tag not in NO_TEXT:
        return f"{link.text or ''}{child.text or ''}{child.tail or ''}"
    return text_of(link)


def _label(link: Element) -> str:
    alts = (image.get("alt") for image in islice(link.iter("img"), 20))
    return link.get("aria-label") or next(filter(None, alts), "")


def find_assets(elements: Iterable[Element]) -> References:
    """In elements of ASSET_TAGS."""
    found = References()
    for element in elements:
        for reference in _asset_references(element):
            if reference.strip() and not reference.startswith("data:"):
                found.add(reference, element.get("alt", ""))
    return found


def _asset_references(element: Element) -> Iterable[str]:
    if element.tag == "link":
        relations = element.get("rel", "").lower().split()
        is_preloaded = "preload" in relations and element.get("as") in _PRELOADED
        if is_preloaded or _ASSET_RELS.intersection(relations):
            yield element.get("href", "")
    elif element.tag != "input" or element.get("type", "").lower() == "image":
        for name in _ASSET_SOURCES[str(element.tag)]:
            value = element.get(name, "")
            yield from srcset_urls(value) if name == "srcset" else [value]
