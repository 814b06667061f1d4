"""links.txt and the CSV files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from crawlarr.store import records
from crawlarr.store.results import Results
from crawlarr.text import iso
from crawlarr.web import media

CHANGES_HEADER = ("Change", "URL", "Before", "After")
_PAGES_HEADER = (
    *("URL", "Status", "Page Title", "Content Type", "Hops", "Found On", "Redirects To", "Error"),
    *("Media Type", "Click Depth", "Inlinks", "In Sitemap", "Canonical", "Indexable"),
    *("Description", "H1", "Bytes", "Response ms", "First Seen", "Last Changed"),
)
_FORMULA_STARTS = frozenset("=+-@\t\r")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_USUAL = bytes(range(0x20, 0x7F)) + b"\t\r\n"
_YES_NO = ("no", "yes")
_BATCH = 1000


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """A site's text can start no formula in a spreadsheet, and no escape in a terminal."""
    rows = chain([header], rows)
    while batch := list(islice(rows, _BATCH)):
        text = io.StringIO()
        csv.writer(text).writerows(
            ["'" + c if type(c) is str and c[:1] in _FORMULA_STARTS else c for c in row]
            for row in batch
        )
        yield _without_controls(text.getvalue())


def _without_controls(text: str) -> str:
    unusual = text.encode(errors="replace").translate(None, _USUAL).decode()  # a quick first look
    return _CONTROLS.sub("\ufffd", text) if _CONTROLS.search(unusual) else text


def shown_reason(reason: str) -> str:
    return records.TRAP if reason == records.VARIANTS else reason


def _time(moment: int | None) -> str:
    return iso(moment) if moment else ""


def links_txt(results: Results) -> Iterator[str]:
    return (url + "\n" for url in results.links())


def sitemap_csv(results: Results) -> Iterator[str]:
    rows = ((url, title, media.label(media_type)) for url, title, media_type in results.listed())
    return csv_text(("URL", "Page Title", "Content Type"), rows)


def pages_csv(results: Results) -> Iterator[str]:
    rows = (
        (
            p.url, p.status, p.title, media.label(p.media_type) if p.listed else "",
            p.hops, p.found_on, p.target if p.status and p.status >= 300 else "", p.error,
            p.media_type, p.clicks, p.inlinks, _YES_NO[p.in_sitemap], p.canonical,
            "" if p.listed and p.noindex is None else _YES_NO[p.listed and not p.noindex],
            p.description, p.h1, p.size, p.milliseconds, _time(p.first_seen), _time(p.changed_at),
        )
        for p in results.pages()
    )  # fmt: skip
    return csv_text(_PAGES_HEADER, rows)


def skipped_csv(results: Results) -> Iterator[str]:
    rows = ((url, shown_reason(reason), source) for url, reason, source in results.skipped())
    return csv_text(("URL", "Reason", "Found On"), rows)


def changes_csv(results: Results) -> Iterator[str]:
    return csv_text(CHANGES_HEADER, results.changes())


def broken_csv(results: Results) -> Iterator[str]:
    rows = ((*row[:5], _time(row.since)) for row in results.broken())
    return csv_text(("URL", "Status", "Verdict", "Found On", "Link Text", "Since"), rows)


CSV_FILES = {
    "sitemap.csv": sitemap_csv,
    "pages.csv": pages_csv,
    "skipped.csv": skipped_csv,
    "changes.csv": changes_csv,
    "broken.csv": broken_csv,
}
