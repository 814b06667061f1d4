"""From a page's bytes to the record that is stored of it."""

import hashlib
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from crawlarr.extract import facts, text
from crawlarr.extract.dom import Document, Dom, ReadOptions
from crawlarr.extract.facts import Facts
from crawlarr.extract.outline import write_outline
from crawlarr.extract.selectors import FIELD_PREFIX, Selectors, Watch, read_fields
from crawlarr.extract.text import Text
from crawlarr.web.charset import to_utf8
from crawlarr.web.codings import Decoded

# Raise it whenever the same bytes would give other links: stored pages are then read again.
LINKS_VERSION = 1


class Page(NamedTuple):
    """All that is read from one HTML answer."""

    facts: Facts
    versions: Mapping[str, str]  # of each fact
    text: Text
    links: list[str]  # the last `assets` of them are assets on the page's host
    assets: int
    link_texts: bytes
    digest: bytes  # of the facts and links
    size: int
    damage: str | None  # why the body could not be decoded to its end
    cut: str | None  # which cap it met


def _unwatched(_: str) -> AbstractContextManager[None]:
    return nullcontext()


def fact_versions(selectors: Selectors) -> dict[str, str]:
    """A field's version is its selector, so a new selector is no change of the site."""
    return {
        **{fact.name: str(fact.version) for fact in facts.ALL},
        **{FIELD_PREFIX + name: selector for name, selector in selectors.fields},
        text.NAME: str(text.VERSION),
        text.SETTINGS: repr((selectors.content, sorted(selectors.ignored), selectors.ignored_text)),
    }


def read_page(document: Document, options: ReadOptions, watch: Watch = _unwatched) -> Page:
    decoded = Decoded(document.body, document.codings, options.max_size)
    body = b"".join(decoded)
    size, whole = len(body), document.whole and not decoded.damage and not decoded.too_large
    body, codec = to_utf8(body, document.charset, whole)
    dom = Dom(document, body, document.query_codec or codec, options)

    values = {fact.name: value for fact in facts.ALL if (value := fact.extract(dom)) != fact.empty}
    values.update(read_fields(dom, options.selectors, watch))
    versions = fact_versions(options.selectors)
    if options.with_text_hash:
        values[facts.text_hash.name] = facts.text_hash.extract(dom)
        versions[facts.text_hash.name] = str(facts.text_hash.version)
    targets = [*dom.links, *dom.assets]
    texts = "\n".join([*dom.links.values(), *dom.assets.values()]).encode()
    described = repr((values, len(dom.assets))) + "\n".join(targets)
    outline = write_outline(dom, options.selectors, watch, document.with_selectors)
    cut = None
    if decoded.too_large:
        cut = too_large(options.max_size)
    elif not dom.has_all_links:
        cut = f"has too many links; only the first {len(targets):,} were read"
    return Page(
        facts=Facts(values),
        versions=versions,
        text=text.pack_text(outline, dom.url, options.keep_text),
        links=targets,
        assets=len(dom.assets),
        link_texts=zlib.compress(texts, 1),
        digest=hashlib.sha256(described.encode() + texts).digest()[:16],
        size=size,
        damage=decoded.damage,
        cut=cut,
    )


def link_texts(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split("\n")


def too_large(max_size: int) -> str:
    return f"larger than maxPageSize; only the first {max_size:,} bytes were read"
