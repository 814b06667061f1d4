"""A page as facts are read from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from crawlarr import limits
from crawlarr.extract.attributes import SEARCH_BOTS, robots_directives
from crawlarr.extract.marks import BREAK, MARK
from crawlarr.extract.references import ASSET_TAGS, find_assets, find_links
from crawlarr.extract.resolver import resolver_for
from crawlarr.extract.selectors import Selectors
from crawlarr.extract.tree import Element, parse_html, walk
from crawlarr.web import urls

# Each pass over a tree takes a tenth as long as building it, so these are gathered in one.
_GATHERED = frozenset(
    {"area", "base", "dialog", "form", "frame", "h1", "iframe", "link", "main", "meta", "script"}
    | {"template", "title"}
)


class ReadOptions(NamedTuple):
    """The settings that decide what is read from a page."""

    keep_query: bool = True
    ignore_params: tuple[str, ...] = ()
    assets: bool = False
    max_size: int = 32 * limits.MB
    keep_text: bool = True
    selectors: Selectors = Selectors()
    with_text_hash: bool = False  # the last run has pages that can be compared by nothing else


class Document(NamedTuple):
    """An HTML answer as it arrived."""

    url: str
    body: Sequence[bytes]
    codings: str = ""
    charset: str = ""
    robots_header: str = ""
    link_header: str = ""
    whole: bool = True
    query_codec: str = ""  # set on a rendered DOM, which has lost the page's own encoding
    with_selectors: bool = False  # the text says for each block which element it is in


class Dom:
    """A parsed page, with its links resolved. What is in a `<template>` is left out."""

    def __init__(self, document: Document, utf8: bytes, codec: str, options: ReadOptions) -> None:
        self.document, self.utf8, self._codec = document, utf8, codec
        self._resolver = resolver_for(options.keep_query, options.ignore_params)
        self.url = self._resolver.cleaner.clean(document.url)
        self.host = urls.split(self.url).host
        self.root, self.has_all_links = parse_html(utf8, options.assets)
        self._gather()
        # A shadow root is written as a template, but it is shown.
        if inert := [t for t in self.elements("template") if t.get("shadowrootmode") is None]:
            for template in inert:
                template.clear(keep_tail=True)
            self._gather()
        self.base = self._find_base()
        self.links, self.assets = self._find_urls(options.assets)

    def elements(self, tag: str) -> Iterator[Element]:
        return iter(self._by_tag[tag]) if tag in _GATHERED else self.root.iter(tag)

    def meta(self, name: str) -> list[str]:
        """The contents of the `<meta>` tags with this name."""
        return [content for each, content in self._metas if each == name]

    @cached_property
    def directives(self) -> set[tuple[str, str]]:
        """What its tags and headers tell robots: agent ("" for all) and directive."""
        found = robots_directives(self.document.robots_header)
        for bot in ("", *SEARCH_BOTS):
            for content in self.meta(bot or "robots"):
                said = robots_directives(content.replace("\n", " "))
                found |= {(agent or bot, directive) for agent, directive in said}
        return found

    @cached_property
    def _metas(self) -> list[tuple[str, str]]:
        metas = self.elements("meta")
        return [(each.get("name", "").strip().lower(), each.get("content", "")) for each in metas]

    def resolve(self, reference: str) -> str:
        """The URL that it means on this page; empty if that is no http(s) URL."""
        return self._resolver.cleaner.clean(urls.resolve(self.base, reference, self._codec) or "")

    def main_text(self) -> Iterator[bytes]:
        """The text of `<main>`, else of the page, without what surrounds it or any white space."""
        mains = [m for m in self.elements("main") if next(m.iterancestors("main"), None) is None]
        for node in chain.from_iterable(map(walk, mains or [self.root])):
            if isinstance(node, str):
                yield node.replace(MARK + BREAK, "").encode().translate(None, b" \t\n\f\r")

    def _gather(self) -> None:
        self._by_tag: dict[object, list[Element]] = defaultdict(list)
        for element in self.root.iter(*_GATHERED):
            self._by_tag[element.tag].append(element)

    def _find_base(self) -> str:
        own = self.document.url
        for element in self.elements("base"):
            if (reference := element.get("href")) is not None:
                base = urls.resolve(own, reference, self._codec) or ""
                return base if urls.is_web_url(base) else own
        return own

    def _find_urls(self, with_assets: bool) -> tuple[dict[str, str], dict[str, str]]:
        """Links and assets, each with its text. An asset on another host counts as a link."""
        found = []
        for references in (
            find_links(self.elements),
            find_assets(self.root.iter(*ASSET_TAGS) if with_assets else ()),
        ):
            resolved, fitted = self._resolver.resolve_all(self.base, self._codec, references.texts)
            self.has_all_links &= fitted and not references.is_cut
            found.append(resolved)
        (links, embedded), assets = found, {}
        links.pop(self.url, None)
        for url, text in embedded.items():
            if urls.split(url).host == self.host:
                assets[url] = text
            else:
                links.setdefault(url, text)
        return links, assets
