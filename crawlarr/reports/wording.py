"""Changes in words, for messages and the terminal."""

from crawlarr.history.kinds import KINDS, template
from crawlarr.model.summary import Highlight
from crawlarr.text import counted, from_to


def amount(kind: str, count: int) -> str:
    """Such as `3 pages gone` or `1 title`."""
    return f"{count:,} {KINDS[kind].noun(count)}"


def line(kind: str, change: Highlight) -> str:
    words = from_to(change.before, change.after) if KINDS[kind].has_words else change.after
    if change.pages > 1:
        subject = f"{counted(change.pages, 'page')}, such as {change.url}"
    else:
        subject = change.url if change.rows == 1 else amount(kind, change.rows)
    if change.detail and kind != template.id:  # whose detail is its pages
        subject += f" ({change.detail})"
    example = f" (such as {change.url})" if change.rows > 1 else ""
    return f"{subject}: {words}{example}" if words else subject + example
