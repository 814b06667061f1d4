"""Find the parts of a listing that only announce another page."""

from dataclasses import dataclass, field

from crawlarr.extract import marks
from crawlarr.model.blocks import Block, Zone

_CARDS = (marks.ARTICLE, marks.ITEM)


@dataclass(slots=True)
class Box:
    """An element of an outline. It holds the blocks from `first` up to `end`."""

    code: str
    parent: "Box | None"
    first: int
    zone: Zone
    depth: int = 0
    in_section: bool = False
    ordered_list: int = 0
    term: str = ""
    selector: str = ""
    end: int = 0
    last_term: str = ""  # of its children
    cells: list[int] = field(default_factory=list)  # for a row, where each cell starts
    has_structure: bool = False  # it holds a heading, a list or a table


def mark_teasers(blocks: list[Block], headings: list[Box], url: str) -> None:
    """A heading that is wholly a link to another page starts a teaser of that page."""
    headings = [heading for heading in headings if heading.end > heading.first]
    for number, heading in enumerate(headings):
        title = blocks[heading.first]
        if not title.is_link or " " in title.source:
            continue
        if title.source == url:  # a page's own title may link to it
            title.is_link, title.source = False, ""
        elif not url.startswith(title.source.partition("?")[0].rstrip("/") + "/"):  # a site's name
            for block in blocks[_extent(blocks, headings, number)]:
                block.source = block.source or title.source


def _extent(blocks: list[Block], headings: list[Box], number: int) -> slice:
    """The card that this heading is the first of, or else from it up to the next heading."""
    heading, before = headings[number], headings[number - 1].first if number else -1
    box = heading.parent
    assert box
    while box.parent and box.code not in _CARDS:
        if box.code != marks.HEADER_OR_FOOTER and (box.first, box.end) != (
            heading.first,
            heading.end,
        ):
            break
        box = box.parent  # it only wraps the heading
    if box.code == marks.BLOCK and box.parent and box.parent.code in _CARDS:
        box = box.parent if box.parent.first > before else box
    is_card, end = box.code in _CARDS and box.first > before, box.end
    for position in range(number + 1, len(headings)):
        start = headings[position].first
        if start >= end or not is_card or blocks[start].is_link:
            end = min(start, end)
            break
    # A date or a category may stand above the heading.
    is_alone = box.code == marks.BLOCK and box.first > before and end == box.end
    has_lead = is_card or (is_alone and heading.first - box.first <= 2)
    return slice(box.first if has_lead else heading.first, end)
