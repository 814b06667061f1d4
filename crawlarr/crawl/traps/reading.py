"""What the pages of a survey say and show. Each is read once, and only when asked for."""

import re
from collections import Counter
from functools import cached_property

from crawlarr.crawl.traps.survey import Entry, Survey
from crawlarr.extract import facts
from crawlarr.model.blocks import Block, Zone
from crawlarr.model.records import UrlId

ALIKE = 3  # pages that show one wording, for it to be the site's and not theirs
_TEXTS_READ = 300  # of one set of pages; each takes about a millisecond
_WORD = re.compile(r"\d+|[^\W\d_]+")


class Reader:
    """Reads a survey's pages."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._blocks: dict[UrlId, list[Block]] = {}
        self._vocabularies: dict[UrlId, set[str]] = {}

    def texts(self, page: Entry) -> set[str]:
        """Its title, description and own text."""
        return {page.facts[facts.title], page.facts[facts.description], *self._own(page)} - {""}

    def body(self, page: Entry) -> set[str]:
        """Its own text without its headline, and without what the start page shows as well."""
        texts = self._own(page) - {page.facts[facts.title], page.facts[facts.h1]}
        start = self._survey.start
        return texts if page is start else texts - self._own(start)

    def vocabulary(self, page: Entry) -> set[str]:
        """All of its words, with those in menus and links."""
        if page.id not in self._vocabularies:
            texts = [page.facts[facts.title], *(block.text for block in self._read(page))]
            self._vocabularies[page.id] = words(" ".join(texts))
        return self._vocabularies[page.id]

    def embeds_own_file(self, page: Entry) -> bool:
        """Known only with `assets`."""
        return any(self._embeddings[file] < ALIKE for file in self._embedded(page))

    @cached_property
    def _embeddings(self) -> Counter[int]:
        return Counter(file for page in self._survey.pages for file in self._embedded(page))

    def _embedded(self, page: Entry) -> list[int]:
        assert page.met.content
        return list(self._survey.contents.links(page.met.content).embedded)

    def _own(self, page: Entry) -> set[str]:
        return {each.text for each in self._read(page) if each.zone is Zone.OWN and not each.source}

    def _read(self, page: Entry) -> list[Block]:
        if page.id not in self._blocks:
            text = page.met.text
            self._blocks[page.id] = (
                self._survey.contents.text(text).blocks(page.url) if text else []
            )
        return self._blocks[page.id]


def words(text: str) -> set[str]:
    return {word.lstrip("0") or "0" for word in _WORD.findall(text.casefold())}


def sample(entries: list[Entry]) -> list[Entry]:
    """Files, and the pages with most text, which are likeliest to have their own; and a spread."""
    ranked = sorted(entries, key=lambda each: (bool(each.met.text), -each.met.text_size, each.url))
    half = _TEXTS_READ // 2
    return ranked[:half] + ranked[half :: len(ranked) // half or 1]
