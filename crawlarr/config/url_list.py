"""Lists of URLs as people save them: one a line, or a table from a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from crawlarr import limits
from crawlarr.text import printable
from crawlarr.web import urls
from crawlarr.web.saved_text import decode_saved, delimiter_of

_PLACEHOLDER = "https://base.invalid/"
_WITHOUT_SCHEME = re.compile(r"(?:www\.[\w.-]+(?::\d+)?$|(?:[\w-]+\.)+[^\W\d]{2,}(?::\d+)?/)")
_LOOKS_MEANT = re.compile(r":/|^\S+/\S*$|^\S+\.[a-z]{2,5}$")  # so it is no title
_INVISIBLE = "\ufeff\u200b\u200e\u200f\xa0 \t"
_MOST_FAULTS, _MOST_TITLE_ROWS = 10, 5


def reference(text: str) -> str | None:
    """A URL, or a reference that still needs baseUrl. None if the text is neither."""
    text = text.strip(_INVISIBLE)
    if _WITHOUT_SCHEME.match(text):
        text = "//" + text
    elif not text.lower().startswith((*urls.WEB_SCHEMES, "/")):
        return None
    return text if urls.is_web_url(urls.resolve(_PLACEHOLDER, text) or "") else None


def read_url_list(path: Path) -> list[str]:
    """Raises ValueError, which names the lines that cannot be read."""
    found, faults = list[str](), list[str]()
    column, titles = None, 0
    for number, cells in _rows(path):
        if column is None:
            column = next((at for at, cell in enumerate(cells) if reference(cell)), None)
        if column is not None and (entry := reference("".join(cells[column : column + 1]))):
            found.append(entry)
        elif column is None and titles < _MOST_TITLE_ROWS and not _LOOKS_MEANT.search(cells[0]):
            titles += 1
        else:
            shown = printable(" ".join(cells).strip()[:60])
            faults.append(f'line {number}, "{shown}"')
    if faults:
        more = f" and {len(faults) - _MOST_FAULTS:,} more" if len(faults) > _MOST_FAULTS else ""
        raise ValueError(
            f"{path} has no URL in {'; '.join(faults[:_MOST_FAULTS])}{more}. "
            "An entry starts with https://, http:// or /"
        )
    if not found:
        raise ValueError(f"{path} lists no URL")
    return list(dict.fromkeys(found))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """With their line numbers, and without empty rows and comments."""
    text = _text(path)
    delimiter = delimiter_of(text)
    is_table = _is_table(path, text, delimiter)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter if is_table else "\0")
    try:
        for cells in reader:
            cells = [cell.strip(_INVISIBLE) for cell in cells]
            if "".join(cells).strip(",;") and not cells[0].startswith(("#", "sep=")):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} of {path} cannot be read: {error}") from None


def _is_table(path: Path, text: str, delimiter: str) -> bool:
    """In a plain list, a comma or a semicolon is part of its URL."""
    lines = [line for line in text.splitlines()[:50] if line.strip() and not line.startswith("#")]
    parted = [line for line in lines if delimiter in line]
    if delimiter == "\t" or any(not reference(line) for line in parted):
        return True  # a title row, or quotes
    return len(parted) == len(lines) and path.suffix.lower() in (".csv", ".tsv")


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.URL_LIST_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limits.URL_LIST_BYTES:
        raise ValueError(f"{path} is larger than {limits.URL_LIST_BYTES // limits.MB} MB")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a spreadsheet or an archive; save the list as CSV")
    return decode_saved(data).rstrip("\x1a")
