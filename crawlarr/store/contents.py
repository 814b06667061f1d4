"""Pages as they were read. A content is never changed: a page that differs gets a new one."""

import json
from array import array
from collections.abc import Mapping
from typing import Any, NamedTuple

from crawlarr.extract.facts import Fact, Facts
from crawlarr.extract.page import Page
from crawlarr.model.records import ContentId
from crawlarr.store.database import Database
from crawlarr.store.rows import pack, unpack
from crawlarr.store.urls import Urls

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Content(NamedTuple):
    """A page's facts, and how they were read."""

    facts: Facts
    versions: Mapping[str, str]  # of each fact
    rendered: bool
    whole: bool

    def can_compare(self, other: "Content", fact: str) -> bool:
        """False when a difference in this fact might be ours, and not the site's."""
        return (
            bool(self.whole and other.whole)
            and self.rendered == other.rendered
            and fact in self.versions
            and self.versions[fact] == other.versions.get(fact)
        )

    def differs(self, other: "Content", fact: Fact[Any]) -> bool:
        return self.can_compare(other, fact.name) and self.facts[fact] != other.facts[fact]


class Links(NamedTuple):
    """The ids of the URLs that a page links to, and of those that it embeds from its own host."""

    linked: "array[int]"
    embedded: "array[int]"


class Contents:
    """The table of contents, with their links."""

    def __init__(self, db: Database, urls: Urls) -> None:
        self._db, self._urls = db, urls
        self._readers = {
            reader: json.loads(versions)
            for reader, versions in db.execute("SELECT id, versions FROM readers")
        }

    def get(self, content: ContentId) -> Content:
        facts, reader, rendered, whole = self._db.one(
            "SELECT facts, reader, rendered, whole FROM contents WHERE id = ?", (content,)
        )
        return Content(Facts(json.loads(facts)), self._readers[reader], rendered, whole)

    def links(self, content: ContentId) -> Links:
        blob, assets = self._db.one("SELECT links, assets FROM links WHERE content = ?", (content,))
        ids = unpack(blob)
        return Links(ids[: len(ids) - assets], ids[len(ids) - assets :])

    def save(self, page: Page, rendered: bool, whole: bool, earlier: ContentId | None) -> ContentId:
        """The new content's id, or `earlier` when the page is the same."""
        identity = (page.digest, self._reader(page.versions), rendered, whole)
        same = "SELECT digest, reader, rendered, whole FROM contents WHERE id = ?"
        if earlier and self._db.one(same, (earlier,)) == identity:
            return earlier
        content = self._db.insert(
            "INSERT INTO contents (digest, reader, rendered, whole, facts) VALUES (?, ?, ?, ?, ?)",
            (*identity, _to_json(page.facts.values)),
        )
        links = pack(self._urls.ids(page.links))
        self._db.execute(
            "INSERT INTO links VALUES (?, ?, ?, ?)", (content, page.assets, links, page.link_texts)
        )
        return content

    def _reader(self, versions: Mapping[str, str]) -> int:
        for reader, known in self._readers.items():
            if known == versions:
                return int(reader)
        reader = self._db.insert("INSERT INTO readers VALUES (NULL, ?)", (_to_json(versions),))
        self._readers[reader] = versions
        return reader
