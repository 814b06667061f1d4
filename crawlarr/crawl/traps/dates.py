"""Tell the dates in a page's text from its data."""

import re
from collections.abc import Collection
from itertools import pairwise

_MONTH = (
    r"(?:(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:[eo]m?ber)?)"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_DAY = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th|\.)?"
_DAYS = rf"{_DAY}(?: ?[-\u2013] ?{_DAY})?"
_YEAR = r"(?:1[89]|2\d)\d\d"
_DATE = re.compile(
    rf"\b(?:{_YEAR}[-/]\d\d?(?:[-/]\d\d?)?|\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)"
    rf"|{_DAYS} (?:of )?{_MONTH}|{_DAYS} (?:de )?[^\W\d]+ (?:de )?{_YEAR}"
    rf"|(?:{_MONTH}|{_WEEKDAY})\.?,? {_DAYS}|week \d\d?)(?!\w)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,18}")
_DAYS_OF_ANY_MONTH, _LAST_DAY = set(range(1, 29)), 31

# Calendars in other languages are known by their names coming round again.
DATE_WORD = re.compile(rf"st|nd|rd|th|{_WEEKDAY}|{_MONTH}")


def figures(texts: Collection[str]) -> set[tuple[int, ...]]:
    """The numbers of each text, without those in dates or in the grid of a month."""
    rows = {_numbers(_DATE.sub(" ", text)) for text in texts} - {()}
    grid = set(filter(_counts_days, rows))
    return rows - grid if {day for row in grid for day in row} >= _DAYS_OF_ANY_MONTH else rows


def numbers_given_by(target: str) -> set[int]:
    """Those in a URL, and the years next to its own."""
    years = map(int, re.findall(rf"(?<!\d){_YEAR}", target))
    return {*_numbers(target), *(year + step for year in years for step in (-1, 0, 1))}


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(text)))


def _counts_days(row: tuple[int, ...]) -> bool:
    return max(row) <= _LAST_DAY and all(after in (day + 1, 1) for day, after in pairwise(row))
