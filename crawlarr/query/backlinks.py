"""The pages that link to some URLs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlarr.extract.page import link_fragments, link_texts
from crawlarr.model.records import UrlId
from crawlarr.store.database import Database
from crawlarr.store.rows import unpack
from crawlarr.store.state import IN_URL_ORDER, WITH_LINKS
from crawlarr.store.urls import Urls


class Backlink(NamedTuple):
    """One page's link to a URL."""

    url: str
    page: str
    text: str


def backlinks(db: Database, urls: Iterable[str], most: int = -1) -> Iterator[Backlink]:
    """In the pages' URL order, and `most` to each. With a fragment, only the links to that."""
    given = Counter[str]()
    ids, wanted = Urls(db), defaultdict[UrlId, list[tuple[str, str]]](list)
    for url in urls:
        address, _, fragment = (url, "", "") if ids.find(url) else url.partition("#")
        if url_id := ids.find(address):
            wanted[url_id].append((url, fragment))
    sql = (
        f"SELECT s.url, u.url, links, link_texts, fragments FROM {IN_URL_ORDER} {WITH_LINKS}"
        " ORDER BY u.url"
    )
    for page_id, page, packed, packed_texts, packed_fragments in db.execute(sql) if wanted else ():
        links = unpack(packed)
        links.insert(0, page_id)  # as in its fragments, the page itself comes first
        if not (found := wanted.keys() & links):
            continue
        texts, lines = ["", *link_texts(packed_texts)], link_fragments(packed_fragments)
        positions = dict(zip(reversed(links), reversed(range(len(links))), strict=True))
        for position in sorted(map(positions.__getitem__, found)):
            named = lines[position].split(" ") if position < len(lines) else []
            url_id = links[position]
            for url, fragment in list(wanted.get(url_id, ())):
                if fragment in named if fragment else position:
                    yield Backlink(url, page, texts[position])
                    given[url] += 1
                    if given[url] == most:
                        wanted[url_id].remove((url, fragment))
            if not wanted[url_id]:
                del wanted[url_id]
        if not wanted:
            return
