"""A page's text, in the pieces that are compared."""

from dataclasses import dataclass
from enum import IntEnum


class Zone(IntEnum):
    """Where on a page a block stands."""

    OWN = 0
    MENU = 1  # a `nav`, or the page's header or footer
    OUTSIDE = 2  # an `aside`, or anything else that is not within the main content


@dataclass(slots=True)
class Block:
    """One stretch of text. `source` is set when the text belongs to other pages of the site."""

    text: str
    zone: Zone = Zone.OWN
    depth: int = 0
    is_link: bool = False  # it says nothing outside its links to the site's pages
    source: str = ""  # those links' URLs, or the URL that its teaser is for
    term: str = ""  # the `<dt>` that it defines
    ordered_list: int = 0  # a number for the `<ol>` that it is in
    gaps: tuple[int, ...] = ()  # where in the text something was ignored
    is_hash: bool = False  # the text is a hash, and says nothing to a person
    selector: str = ""


# The parts of a page that differ on every request: for a block's position, spans of its text.
Volatile = dict[str, list[tuple[int, int]]]
