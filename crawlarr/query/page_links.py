"""The links out of a page, into a URL, or of the whole site."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from crawlarr.extract.page import link_fragments, link_relations, link_texts
from crawlarr.model.records import UrlId
from crawlarr.store.database import Database
from crawlarr.store.rows import unpack
from crawlarr.store.state import IN_URL_ORDER, WITH_LINKS, url_of
from crawlarr.store.urls import Urls

_REMEMBERED_TARGETS = 50_000


class LinkRow(NamedTuple):
    """All of one page's links to one URL."""

    source: str
    target: str
    text: str
    rel: str
    status: int | None  # the target's own; None if it was not requested, or gave no answer


def page_links(db: Database, source: str | None, target: str | None) -> Iterator[LinkRow]:
    """By source and target, in URL order. A target with a fragment has only the links to that."""
    ids = Urls(db)
    address, _, fragment = (target or "").partition("#")
    source_id, target_id = ids.find(source or ""), ids.find(address)
    if (source and not source_id) or (target and not target_id):
        return

    @lru_cache(_REMEMBERED_TARGETS)
    def describe(url_id: UrlId) -> tuple[str, int | None]:
        sql = f"SELECT {url_of('?1')}, (SELECT status FROM state WHERE url = ?1)"
        url, status = db.one(sql, (url_id,))
        return target or url, status

    for page_id, page, packed, packed_texts, packed_fragments in db.execute(
        f"SELECT s.url, u.url, links, link_texts, fragments FROM {IN_URL_ORDER} {WITH_LINKS}"
        f" WHERE {f'u.id = {source_id:d}' if source else 1} ORDER BY u.url"
    ):
        links = unpack(packed)
        if target_id == page_id and _has(packed_fragments, 0, fragment):
            yield LinkRow(page, target or "", "", "", describe(page_id)[1])
        if target_id and target_id not in links:
            continue
        texts, relations = link_texts(packed_texts), link_relations(packed_texts)
        found = {}
        for at in [links.index(target_id)] if target_id else reversed(range(len(links))):
            if not fragment or _has(packed_fragments, at + 1, fragment):
                url, status = describe(links[at])
                found[url] = LinkRow(page, url, texts[at], relations.get(at, ""), status)
        yield from (found[url] for url in sorted(found))


def _has(packed_fragments: bytes, line: int, fragment: str) -> bool:
    lines = link_fragments(packed_fragments)
    return bool(fragment) and line < len(lines) and fragment in lines[line].split(" ")
