"""Whether a URL adds content to the crawl. In doubt, it does."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

from crawlarr.crawl.traps import dates
from crawlarr.crawl.traps.survey import Entry, Survey
from crawlarr.extract import facts
from crawlarr.model.blocks import Zone
from crawlarr.model.enums import Verdict
from crawlarr.model.records import UrlId

_TEXTS_READ = 300  # of one set of pages; each takes about a millisecond
_ORIGINALS_TRIED = 3
_ALIKE = 3
_LONG_SERIES = 200
_WORD = re.compile(r"\d+|[^\W\d_]+")


class Worth:
    """Judges a survey's entries. It reads a page's text only when nothing else decides."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._pages = [entry for entry in survey.entries if entry.met.content]
        self._start = self._pages[0]
        self._blocks: dict[UrlId, frozenset[str]] = {}
        self._wordings: dict[str, Counter[frozenset[str]]] = {}
        self._usual_figures: dict[str, set[tuple[int, ...]]] = {}

    def any_content(self, entries: Iterable[Entry]) -> bool:
        """A URL without an answer counts if pages of its shape have content."""
        doubtful, shapes = [], set()
        for entry in entries:
            if not entry.met.is_answered:
                shapes.add(entry.shape)
            elif not self._is_set_aside(entry):
                doubtful.append(entry)
        for shape in shapes:
            doubtful += self._doubtful_by_shape.get(shape, [])
        return any(map(self._has_own_content, _sample(doubtful)))

    @cached_property
    def _doubtful_by_shape(self) -> dict[tuple[str, ...], list[Entry]]:
        grouped = defaultdict(list)
        for page in self._pages:
            if not self._is_set_aside(page):
                grouped[page.shape].append(page)
        return grouped

    def _is_set_aside(self, entry: Entry) -> bool:
        """It is no page, or the site itself says that it is none to index."""
        if entry.met.verdict is not Verdict.LIVE:
            return True
        if not entry.met.content:  # feeds, exports and previews have no text of their own
            kind = entry.met.media_type or ""
            is_data = kind.endswith(("/xml", "rss+xml", "atom+xml", "json"))
            is_export = kind == "text/plain" and len(entry.parameters) > 1
            return is_data or is_export or (kind.startswith("image/") and bool(entry.parameters))
        canonical = self._survey.by_url.get(entry.facts[facts.canonical])
        if entry.facts[facts.noindex]:
            # A staging site says so on all pages, and some wikis on those that are new.
            may_pass = canonical is entry or self._start.facts[facts.noindex]
            if len(entry.parameters) > 1 or not may_pass:
                return True
        if canonical is None or canonical is entry or not canonical.met.content:
            return False
        return canonical is not self._start or canonical.path == entry.path  # else a theme's slip

    def _has_own_content(self, entry: Entry) -> bool:
        if entry is self._start or not entry.met.text or entry.facts[facts.shell]:
            return True
        return not (self._is_copy(entry) or self._is_blank(entry) or self._is_everywhere(entry))

    def _is_copy(self, page: Entry) -> bool:
        """A page with the same title and a plainer URL says all that it does."""
        return any(
            self._own_blocks(page) <= self._own_blocks(other)
            for other in self._possible_originals(page)
            if _plainness(other) < _plainness(page)
            and other.facts[facts.title] == page.facts[facts.title]
        )

    def _possible_originals(self, page: Entry) -> Iterator[Entry]:
        address, _, query = page.url.partition("?")
        parameters = query.split("&")
        for dropped in parameters:
            rest = "&".join(each for each in parameters if each != dropped)
            other = self._survey.by_url.get(f"{address}?{rest}" if rest else address)
            if other and other.met.text and not self._is_set_aside(other):
                yield other
        yield from self._by_title[page.facts[facts.title]][:_ORIGINALS_TRIED]

    def _is_everywhere(self, page: Entry) -> bool:
        """Most of the crawl shows this one text, which is then not even the first one's own."""
        namesakes = self._by_title[page.facts[facts.title]]
        if len(namesakes) * 2 <= len(self._pages):
            return False
        sample = namesakes[:: len(namesakes) // 20 + 1]
        return all(self._own_blocks(other) == self._own_blocks(page) for other in sample)

    @cached_property
    def _by_title(self) -> dict[str, list[Entry]]:
        grouped = defaultdict(list)
        for page in sorted(self._pages, key=_plainness):
            if page.met.text and not self._is_set_aside(page):
                grouped[page.facts[facts.title]].append(page)
        return grouped

    def _is_blank(self, page: Entry) -> bool:
        """Like a calendar's empty day, it only fills its date or number into a form."""
        if page.series not in self._wordings:
            members = self._series[page.series]
            pages = [each for each in members if each.met.text]
            is_form = len(pages) >= _ALIKE and (page.has_date or self._seems_endless(members))
            self._wordings[page.series] = Counter(map(self._wording, _sample(pages) * is_form))
        wordings = self._wordings[page.series]
        if not wordings or wordings[self._wording(page)] < _ALIKE:
            return False
        return not (page.has_date and self._has_own_figures(page))

    def _has_own_figures(self, page: Entry) -> bool:
        """It has numbers that are no date, and that most of its series does not show."""
        if page.series not in self._usual_figures:
            kin = _sample([each for each in self._series[page.series] if each.met.text])
            seen = Counter(row for each in kin for row in dates.figures(self._texts(each)))
            self._usual_figures[page.series] = {row for row in seen if seen[row] * 2 > len(kin)}
        unusual = dates.figures(self._texts(page)) - self._usual_figures[page.series]
        return not all(map(dates.numbers_given_by(unquote(page.target)).issuperset, unusual))

    def _seems_endless(self, series: list[Entry]) -> bool:
        """Each leads to the next, and the last is far off or not in sight."""
        ids = {entry.id for entry in series}
        is_chain = sum(entry.met.found_on in ids for entry in series) * 2 > len(series)
        is_open = not all(entry.met.is_answered for entry in series)
        return is_chain and (is_open or len(series) >= _LONG_SERIES)

    @cached_property
    def _series(self) -> dict[str, list[Entry]]:
        grouped = defaultdict(list)
        for entry in self._survey.entries:
            grouped[entry.series].append(entry)
        return grouped

    def _wording(self, page: Entry) -> frozenset[str]:
        words = _words(" ".join(self._texts(page)))
        words -= _words(unquote(page.target))
        if page.has_date:
            words = {word for word in words if not word.isdecimal()}  # see _has_own_figures
            return frozenset(word for word in words if not dates.DATE_WORD.fullmatch(word))
        return frozenset(words)

    def _texts(self, page: Entry) -> list[str]:
        return [page.facts[facts.title], *self._own_blocks(page)]

    def _own_blocks(self, page: Entry) -> frozenset[str]:
        if page.id not in self._blocks:
            assert page.met.text
            blocks = self._survey.contents.text(page.met.text).blocks(page.url)
            self._blocks[page.id] = frozenset(
                block.text for block in blocks if block.zone is Zone.OWN and not block.source
            )
        return self._blocks[page.id]


def _words(text: str) -> set[str]:
    return {word.lstrip("0") or "0" for word in _WORD.findall(text.casefold())}


def _plainness(page: Entry) -> tuple[int, int, str]:
    return len(page.parameters), len(page.url), page.url


def _sample(entries: list[Entry]) -> list[Entry]:
    """Files, and the pages with most text, which are likeliest to have their own; and a spread."""
    ranked = sorted(entries, key=lambda each: (bool(each.met.text), -each.met.text_size, each.url))
    half = _TEXTS_READ // 2
    return ranked[:half] + ranked[half :: len(ranked) // half or 1]
