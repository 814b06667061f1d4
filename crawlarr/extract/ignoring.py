"""Cut what `ignoreText` matches out of an outline. A match may span links, but not blocks."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from crawlarr.extract import marks
from crawlarr.extract.marks import MARK

_WITHIN_BLOCK = marks.HIDDEN_TEXT | marks.INLINE_CODES
_SPACE = re.compile(r"\s+")


def without_matches(outline: str, pattern: re.Pattern[str]) -> str:
    base, *pieces = _SPACE.sub(" ", outline).split(MARK)
    kept, block = [base], list[str]()
    for piece in [*pieces, marks.BREAK]:
        if piece[:1] not in _WITHIN_BLOCK:
            kept += _cut(block, pattern)
            block = []
        block.append(piece)
    return MARK.join(kept)


def _cut(pieces: list[str], pattern: re.Pattern[str]) -> Iterator[str]:
    texts, has_space = [], True
    for piece in pieces:  # as it reads: one space between words, and none at the start
        text = "" if piece[:1] in marks.HIDDEN_TEXT else piece[1:]
        texts.append(text := text.lstrip() if has_space else text)
        has_space = text.endswith(" ") if text else has_space
    spans = [found.span() for found in pattern.finditer("".join(texts).rstrip()) if found[0]]
    if not spans:
        yield from pieces
        return
    ends, start = [end for _, end in spans], 0
    for piece, text in zip(pieces, texts, strict=True):
        if not text:
            yield piece
            continue
        parts, position, end = [], start, start + len(text)
        number = bisect_right(ends, start)
        while number < len(spans) and spans[number][0] < end:
            parts.append(text[position - start : max(spans[number][0] - start, 0)])
            position, number = min(spans[number][1], end), number + 1
        parts.append(text[position - start :])
        yield piece[0] + (MARK + marks.IGNORED).join(parts)
        start = end
