"""One change as a line of a message."""

from crawlarr.history.kinds import KINDS, described, field, retitled, template, third_party
from crawlarr.history.text import words
from crawlarr.model.summary import Highlight
from crawlarr.text import counted, from_to

_WHOLE_VALUES = (retitled.id, described.id, field.id)
_LONGEST_WHOLE = 120


def line(kind: str, change: Highlight) -> str:
    many = change.pages > 1
    where = f"{counted(change.pages, 'page')}, such as {change.url}" if many else change.url
    if kind == third_party.id:
        return f"{change.after} ({change.detail}) on {where}"
    subject = where if change.rows == 1 else KINDS[kind].amount(change.rows, change.assets)
    if change.detail and kind != template.id:  # whose detail is its pages
        subject += f" ({change.detail})"
    if KINDS[kind].has_words:
        said = from_to(*_shortened(kind, change))
    else:
        said = "" if change.after == "200" else change.after
    example = f" (such as {change.url})" if change.rows > 1 else ""
    if change.linked_from:
        example += f", linked from {change.linked_from}"
    return f"{subject}: {said}{example}" if said else subject + example


def _shortened(kind: str, change: Highlight) -> tuple[str, str]:
    """Of a long title or value, only the changed words and a little around them."""
    old, new = change.before, change.after
    if kind not in _WHOLE_VALUES or max(len(old), len(new)) <= _LONGEST_WHOLE:
        return old, new
    found = list(words.joined(old, words.hunks(old, new), most_between=_LONGEST_WHOLE // 2))
    return words.excerpts(list(words.passages(old, new, found)))
