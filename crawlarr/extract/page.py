"""From a page's bytes to the record that is stored of it."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from crawlarr import limits
from crawlarr.extract.attributes import header_canonical, says_noindex
from crawlarr.extract.markup import parse_markup
from crawlarr.web import urls
from crawlarr.web.charset import to_utf8
from crawlarr.web.codings import Decoded

# Raise it whenever the same bytes would give another Page: stored pages are then read again.
PARSER_VERSION = 1

_SHELL_TEXT_BYTES = 200
# Where the common frameworks put an app, while it holds no more than a word on loading.
_EMPTY_MOUNT = re.compile(
    rb"""<(?:app-root|(?:div|main)\s[^<>]{0,200}?\bid=["']?(?:root|app|__next|__nuxt|___gatsby)"""
    rb"""(?![\w-]))[^<>]{0,200}>[^<]{0,200}</""",
    re.IGNORECASE,
)
_CACHED_LINK_BYTES = 4 * limits.MB


class ReadOptions(NamedTuple):
    keep_query: bool = True
    ignore_params: tuple[str, ...] = ()
    assets: bool = False
    max_size: int = 32 * limits.MB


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


class Page(NamedTuple):
    title: str
    description: str
    h1: str
    canonical: str | None
    noindex: bool
    shell: bool  # it seems to need JavaScript to show anything
    text_hash: bytes
    links: list[str]  # the last `assets` of them are assets on the page's host
    assets: int
    link_texts: bytes
    digest: bytes  # of all the above
    size: int
    damage: str | None  # why the body could not be decoded to its end
    cut: str | None  # which cap it met


def link_texts(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split("\n")


class _Resolver:
    """Resolves each distinct reference once per folder."""

    def __init__(self, options: ReadOptions) -> None:
        self.cleaner = urls.Cleaner(options.keep_query, options.ignore_params)
        self._folders: dict[tuple[str, str], dict[str, str]] = {}
        self._cached_bytes = 0

    def resolve_all(
        self, base: str, codec: str, references: dict[str, str]
    ) -> tuple[dict[str, str], bool]:
        """Each URL with its first link text, and whether all of them fitted."""
        if self._cached_bytes > _CACHED_LINK_BYTES:
            self._folders, self._cached_bytes = {}, 0
        origin, folder = urls.split(base).origin, base.partition("?")[0].rpartition("/")[0]
        known = self._folders.setdefault((folder, codec), {})
        self._cached_bytes += len(base)
        found: dict[str, str] = {}
        room = limits.LINK_BYTES_PER_PAGE
        for reference, text in references.items():
            url = known.get(reference)
            if url is None:
                url = urls.resolve_rooted(origin, reference)
            if url is None:
                plain = urls.resolve_plain(folder, reference)
                url = self.cleaner.clean(plain or urls.resolve(base, reference, codec) or "")
                if plain or _depends_on_folder_alone(reference):
                    known[reference] = url
                    self._cached_bytes += len(reference) + len(url)
            if not found.get(url):
                found[url] = text
                if (room := room - len(url)) < 0:
                    break
        found.pop("", None)
        return found, room >= 0


def _depends_on_folder_alone(reference: str) -> bool:
    # "", "?page=2" and "http:" all keep the page's own file name.
    path = reference.partition("#")[0].partition("?")[0].strip(urls.CONTROLS_AND_SPACE)
    return bool(path) and not path.endswith(":")


@lru_cache(maxsize=64)
def _resolver(options: ReadOptions) -> _Resolver:
    return _Resolver(options)


def read_page(document: Document, options: ReadOptions) -> Page:
    decoded = Decoded(document.body, document.codings, options.max_size)
    body = b"".join(decoded)
    size, whole = len(body), document.whole and not decoded.damage and not decoded.too_large
    body, codec = to_utf8(body, document.charset, whole)
    codec = document.query_codec or codec
    markup = parse_markup(body, options.assets)

    resolver = _resolver(options)
    own_url = resolver.cleaner.clean(document.url)
    base = document.url
    if markup.base is not None:
        base = urls.resolve(document.url, markup.base, codec) or ""
        base = base if urls.is_web_url(base) else document.url
    links, all_links = resolver.resolve_all(base, codec, markup.links)
    embedded, all_assets = resolver.resolve_all(base, codec, markup.assets)
    links.pop(own_url, None)
    host = urls.split(own_url).host
    shell = (
        markup.scripted
        and markup.text_size < _SHELL_TEXT_BYTES
        and not document.query_codec
        and (
            all(urls.split(link).host != host for link in links)
            or _EMPTY_MOUNT.search(body) is not None
        )
    )
    assets = {}
    for url, text in embedded.items():
        if urls.split(url).host == host:
            assets[url] = text
        else:
            links.setdefault(url, text)

    canonical = None
    if (reference := markup.canonical or header_canonical(document.link_header)) is not None:
        canonical = resolver.cleaner.clean(urls.resolve(base, reference, codec) or "") or None
    noindex = markup.noindex or says_noindex(document.robots_header)
    cut = None
    if decoded.too_large:
        cut = too_large(options.max_size)
    elif markup.too_many_links or not (all_links and all_assets):
        cut = f"has too many links; only the first {len(links) + len(assets):,} were read"

    facts = (markup.title or "", markup.description or "", markup.h1 or "", canonical, noindex)
    targets = [*links, *assets]
    texts = "\n".join([*links.values(), *assets.values()]).encode()
    described = repr((*facts, shell, len(assets), whole)) + "\n".join(targets)
    digest = hashlib.sha256(described.encode() + markup.text_hash + texts).digest()[:16]
    return Page(
        *facts, shell, markup.text_hash, targets, len(assets), zlib.compress(texts, 1), digest,
        size, decoded.damage, cut,
    )  # fmt: skip


def too_large(max_size: int) -> str:
    return f"larger than maxPageSize; only the first {max_size:,} bytes were read"
