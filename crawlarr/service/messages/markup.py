"""Keep a site's text from acting in a chat: it reads the same, but is no mention and no markup.

A webhook's dialect is unknown, so escapes would show in some. Look-alikes work in all.
"""

import re

from crawlarr.text import printable

_GAP = "\N{ZERO WIDTH SPACE}"
_LOOK_ALIKES = str.maketrans(
    {
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "*": "\N{ASTERISK OPERATOR}",
        "~": "\N{TILDE OPERATOR}",
        "`": "'",
    }
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")  # within a word it is none
# The first character of a mention, a link's target, a spoiler, an entity and an emoji's name.
_OPENER = re.compile(r"@(?=\S)|\](?=[(\[:])|\|(?=\|)|&(?=#?\w+;)|:(?=[a-z+-][\w+-]*:)")
_URL = re.compile(r"(\bhttps?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?/)(\S*)")
_ACTIVE_IN_URL = re.compile(r"[<>@*`|\[\]]|~~|__|(?<=&)#")


def inert(text: str) -> str:
    """One line. Its URLs still lead where they did."""
    pieces = _URL.split(printable(text))
    pieces[0::3] = map(_inert_words, pieces[0::3])
    pieces[2::3] = (_ACTIVE_IN_URL.sub(_percent_encoded, path) for path in pieces[2::3])
    return "".join(pieces)


def _inert_words(text: str) -> str:
    text = _EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", text.translate(_LOOK_ALIKES))
    return _OPENER.sub(rf"\g<0>{_GAP}", text)


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{ord(character):02X}" for character in match[0])
