"""Take a login's secrets out of what a site sends, before anything reads or stores it."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from html.entities import html5

from multidict import CIMultiDict, CIMultiDictProxy

from crawlarr.fetch.transport import Response
from crawlarr.model.enums import Problem
from crawlarr.web import media
from crawlarr.web.buttons import presses_a_button
from crawlarr.web.codings import Decoded
from crawlarr.web.logins import is_logout_url

MASK = "***"
_DISTINCT_LENGTH = 8
_DISTINCT_WORD_LENGTH = 16
_HEADERS_WITH_URLS = ("Location", "Link", "Refresh")
_LINK_WITH_QUERY = re.compile(rb"""href=["']?[^"'\s<>?]{0,2000}+\?[^"'\s<>]++""")
_TOKEN = re.compile(
    rb"([?&;][\w-]{0,40}(?:nonce|token|csrf|sesskey|sectok|sesc|sid|hash)=)[^&;#]+", re.IGNORECASE
)


class Masker:
    """Knows the passwords in every spelling that a URL or a page may give them."""

    def __init__(self, passwords: Iterable[str]) -> None:
        self._pattern = re.compile("|".join(map(_pattern, passwords)).encode())

    def text(self, text: str) -> str:
        return self._bytes(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")

    def _bytes(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK.encode(), data)

    def clean(self, response: Response, limit: int) -> bytes:
        """Changes the response, and gives its decoded body."""
        headers = CIMultiDict(response.headers)
        for name in _HEADERS_WITH_URLS:
            headers.extend([(name, self.text(value)) for value in headers.popall(name, [])])
        decoded = Decoded(response.body, response.codings, limit, unzip=False)
        body = self._bytes(served := b"".join(decoded))
        if response.media_type in media.HTML_TYPES:
            body = _LINK_WITH_QUERY.sub(_without_tokens, body)
        if body != served:
            response.body = [body]
            headers.popall("Content-Encoding", None)
            response.too_large |= decoded.too_large
            if decoded.damage and not response.problem:
                response.problem, response.error = Problem.UNUSABLE, decoded.damage
        response.headers = CIMultiDictProxy(headers)
        return body


def _pattern(password: str) -> str:
    spelt = "".join(map(_spellings, password))
    is_word = password.isalpha() and password.islower()
    if len(password) >= (_DISTINCT_WORD_LENGTH if is_word else _DISTINCT_LENGTH):
        return spelt
    # "admin" is also a word and a folder, so it counts only as a parameter's whole value.
    return "|".join(
        f"(?<={equals}){spelt}(?![^&;#\"'\\s<>%])" for equals in ("=", "%3[Dd]", "%253[Dd]")
    )


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    named = {f"&{name}" for name, text in html5.items() if text == character and name[-1] == ";"}
    plain = {character.encode(errors="replace").decode(), character.replace(" ", "+")}
    found = [re.escape(each) for each in named | plain if each.isprintable()]
    found.append(f"&#(?:0*{ord(character)}|(?i:x0*{ord(character):x}));")
    found += _in_scripts(character) if character.isprintable() else []
    found += ["%2[Bb]"] if character == " " else []
    for codec in ("utf-8", "cp1252"):
        with suppress(UnicodeEncodeError):
            coded = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(codec))
            found.append(f"(?i:{coded})")
    return f"(?:{'|'.join(sorted(found, key=len, reverse=True))})"


def _in_scripts(character: str) -> list[str]:
    """As JavaScript and JSON escape it."""
    units = character.encode("utf-16-be").hex(" ", 2).split()
    return [
        "".join(rf"\\u(?i:{unit})" for unit in units),
        rf"\\x(?i:{ord(character):02x})",
        re.escape(f"\\{character}"),
    ]


def _without_tokens(link: re.Match[bytes]) -> bytes:
    """A link that acts has a token of its session, which would make every run's files differ."""
    if not _TOKEN.search(link[0]):
        return link[0]
    target = html.unescape(link[0].decode("latin-1"))
    is_action = presses_a_button(target) or is_logout_url(target)
    return _TOKEN.sub(rb"\1", link[0]) if is_action else link[0]
