"""What `crawlarr diff` prints."""

from collections.abc import Iterator

from crawlarr.history.kinds import edited, template
from crawlarr.query.changes import ChangeRow
from crawlarr.query.page_text import as_lines, text_edits
from crawlarr.query.snapshot import Snapshot
from crawlarr.text import counted

_INDENT = " " * 12


def site_diff(snapshot: Snapshot) -> Iterator[str]:
    changes = snapshot.changes
    total = sum(changes.counts().values()) + changes.count_muted()
    yield f"{_runs(snapshot)}: {counted(total, 'change') if total else 'no changes'}"
    for row, pages in changes.rows_with_pages():
        yield _line(row)
        yield from (f"{_INDENT}  {url}" for url in pages)


def page_diff(snapshot: Snapshot, url: str) -> Iterator[str]:
    assert snapshot.compared_with
    yield f"{_runs(snapshot)}: {url}"
    edits = text_edits(snapshot.db, snapshot.compared_with, snapshot.run, url)
    shown_below = (edited.id, template.id) if edits else ()
    yield from (_line(row) for row in snapshot.changes.rows(url) if row.kind not in shown_below)
    if edits is None:
        yield "The two runs have no text of it to compare; `crawlarr explain` tells of this URL."
    elif not edits:
        yield "Its text is the same."
    for line in as_lines(edits or []):
        yield from ("", line)


def _runs(snapshot: Snapshot) -> str:
    assert snapshot.compared_with
    return f"From run {snapshot.compared_with.id} to run {snapshot.run.id}"


def _line(row: ChangeRow) -> str:
    words = f"{row.before} -> {row.after or '(nothing)'}" if row.before else row.after
    notes = [
        row.detail if row.kind != template.id else "",
        counted(row.pages, "page") if row.pages > 1 else "",
        "muted" if row.muted else "",
    ]
    noted = f"  ({', '.join(filter(None, notes))})" if any(notes) else ""
    return f"{row.kind:<12}{row.url}  {words}".rstrip() + noted
