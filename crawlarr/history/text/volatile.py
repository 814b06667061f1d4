"""Learn which text differs on every request, from two answers of one page."""

import re
from collections import Counter
from collections.abc import Iterable

from crawlarr.history.text import words
from crawlarr.history.text.edits import Edit, PageDiff
from crawlarr.history.text.words import Span
from crawlarr.model.blocks import Block, Volatile, Zone

_SURE_PAGES = 3
_MOST_REMEMBERED = 100_000
_CLOCK = re.compile(r"\d:\d\d")
# Two answers differ in their seconds, but two nights also in the date beside them.
_DATE_WORD = re.compile(
    r"\W*(?:\d+(?:[-./]\d+){2}|\d{1,2}(?:st|nd|rd|th)?|\d{4}|[ap]m|at|on|utc|gmt|[a-z]{1,3}t|"
    r"(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\W*",
    re.IGNORECASE,
)
_DATE_WORDS = 6


def find_volatile(first: list[Block], second: list[Block]) -> Volatile:
    """The parts of `first` that are not in `second`."""
    found: Volatile = {}
    for edit in PageDiff(second, first).edits():
        if edit.new is None:
            continue
        text, spans = edit.new.text, [hunk.new for hunk in edit.hunks]
        varying = sum(len(words.words(text[slice(*span)])) for span in spans)
        # In a random quote, the words that two of them share are not fixed either.
        if varying >= 3 and 2 * varying >= len(words.words(text)):
            spans = [Span(0, len(text))]
        found[str(edit.position)] = [_with_date(text, span) for span in spans]
    return found


def _with_date(text: str, span: Span) -> Span:
    if not _CLOCK.search(text, *span):
        return span
    start, end = span
    for word in reversed(text[max(start - 80, 0) : start].split()[-_DATE_WORDS:]):
        if not _DATE_WORD.fullmatch(word):
            break
        start = text.rindex(word, 0, start)
    for word in text[end : end + 80].split()[:_DATE_WORDS]:
        if not _DATE_WORD.fullmatch(word):
            break
        end = text.index(word, end) + len(word)
    return Span(start, end)


class Lessons:
    """What asking again has shown on several pages, and so need not be asked on the rest."""

    def __init__(self) -> None:
        self._steady: Counter[int] = Counter()
        self._varying: Counter[tuple[str, str]] = Counter()  # the text before and after the part
        self._sure_varying: list[tuple[str, str]] = []

    def learn(self, blocks: list[Block], volatile: Volatile, steady: Iterable[Edit]) -> None:
        if len(self._steady) < _MOST_REMEMBERED:
            self._steady.update({e.signature(hunk) for e in steady for hunk in e.hunks})
        # Only around the content: in it, one page's token may be another page's price.
        frames = {
            (block.text[: spans[0][0]], block.text[spans[-1][1] :])
            for position, spans in volatile.items()
            if (block := blocks[int(position)]).zone is not Zone.OWN
        }
        for frame in frames if len(self._varying) < _MOST_REMEMBERED else ():
            self._varying[frame] += 1
            if self._varying[frame] == _SURE_PAGES and any(frame) and len(self._sure_varying) < 100:
                self._sure_varying.append(frame)

    def volatile_in(self, blocks: list[Block]) -> Volatile:
        return {
            str(position): [(len(lead), len(block.text) - len(tail))]
            for lead, tail in self._sure_varying
            for position, block in enumerate(blocks)
            if block.zone is not Zone.OWN
            and block.text.startswith(lead)
            and block.text[len(lead) :].endswith(tail)
        }

    def is_steady(self, edit: Edit) -> bool:
        return all(self._steady[edit.signature(hunk)] >= _SURE_PAGES for hunk in edit.hunks)
