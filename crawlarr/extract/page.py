"""From a page's bytes to the record that is stored of it."""

import hashlib
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from crawlarr.extract import facts
from crawlarr.extract.dom import Document, Dom, ReadOptions
from crawlarr.extract.facts import Facts
from crawlarr.web.charset import to_utf8
from crawlarr.web.codings import Decoded

# Raise it whenever the same bytes would give other links: stored pages are then read again.
LINKS_VERSION = 1


class Page(NamedTuple):
    """All that is read from one HTML answer."""

    facts: Facts
    versions: Mapping[str, str]  # of each fact
    links: list[str]  # the last `assets` of them are assets on the page's host
    assets: int
    link_texts: bytes
    digest: bytes  # of the facts and links
    size: int
    damage: str | None  # why the body could not be decoded to its end
    cut: str | None  # which cap it met


def fact_versions() -> dict[str, str]:
    return {fact.name: str(fact.version) for fact in facts.ALL}


def read_page(document: Document, options: ReadOptions) -> Page:
    decoded = Decoded(document.body, document.codings, options.max_size)
    body = b"".join(decoded)
    size, whole = len(body), document.whole and not decoded.damage and not decoded.too_large
    body, codec = to_utf8(body, document.charset, whole)
    dom = Dom(document, body, document.query_codec or codec, options)

    values = {fact.name: value for fact in facts.ALL if (value := fact.extract(dom))}
    targets = [*dom.links, *dom.assets]
    texts = "\n".join([*dom.links.values(), *dom.assets.values()]).encode()
    described = repr((values, len(dom.assets))) + "\n".join(targets)
    cut = None
    if decoded.too_large:
        cut = too_large(options.max_size)
    elif not dom.has_all_links:
        cut = f"has too many links; only the first {len(targets):,} were read"
    return Page(
        facts=Facts(values),
        versions=fact_versions(),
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
