"""Every fact that is read from a page. To add one, declare it here.

Raise a fact's version whenever the same bytes would give another value. Pages are then read again,
and that one fact is not compared for one run; all others still are.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from crawlarr import limits
from crawlarr.extract.attributes import header_canonical, says_noindex
from crawlarr.extract.dom import Dom
from crawlarr.extract.tree import collapse, text_of
from crawlarr.web import urls

Value = TypeVar("Value")


@dataclass(frozen=True)
class Fact(Generic[Value]):
    """One thing that is known of every HTML page. Its value must fit in JSON."""

    name: str
    version: int
    empty: Value  # its value where a page has none; that is not stored
    extract: Callable[[Dom], Value]


class Facts:
    """One page's facts: `facts[title]`."""

    __slots__ = ("values",)

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def __getitem__(self, fact: Fact[Value]) -> Value:
        return self.values.get(fact.name) or fact.empty


ALL: list[Fact[Any]] = []


def _fact(name: str, version: int, empty: Value) -> Callable[[Callable[[Dom], Value]], Fact[Value]]:
    def declare(extract: Callable[[Dom], Value]) -> Fact[Value]:
        ALL.append(declared := Fact(name, version, empty, extract))
        return declared

    return declare


@_fact("title", version=1, empty="")
def title(dom: Dom) -> str:
    for element in dom.elements("title"):
        if next(element.iterancestors("svg", "math"), None) is None:
            return collapse(element.text or "", limits.TITLE_LENGTH)
    return ""


@_fact("description", version=1, empty="")
def description(dom: Dom) -> str:
    return collapse(next(iter(dom.meta("description")), ""), limits.TITLE_LENGTH)


@_fact("h1", version=1, empty="")
def h1(dom: Dom) -> str:
    texts = (collapse(text_of(each), limits.TITLE_LENGTH) for each in dom.elements("h1"))
    return next(filter(None, texts), "")


@_fact("canonical", version=1, empty="")
def canonical(dom: Dom) -> str:
    declared = (
        link.get("href")
        for link in dom.elements("link")
        if "canonical" in link.get("rel", "").lower().split() and "href" in link.attrib
    )
    reference = next(declared, None) or header_canonical(dom.document.link_header)
    return "" if reference is None else dom.resolve(reference)


@_fact("noindex", version=1, empty=False)
def noindex(dom: Dom) -> bool:
    in_page = (content.replace("\n", " ") for content in dom.meta("robots"))
    return any(map(says_noindex, [*in_page, dom.document.robots_header]))


_SHELL_TEXT_BYTES = 200
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
# Where the common frameworks put an app, while it holds no more than a word on loading.
_EMPTY_MOUNT = re.compile(
    rb"""<(?:app-root|(?:div|main)\s[^<>]{0,200}?\bid=["']?(?:root|app|__next|__nuxt|___gatsby)"""
    rb"""(?![\w-]))[^<>]{0,200}>[^<]{0,200}</""",
    re.IGNORECASE,
)


@_fact("shell", version=1, empty=False)
def shell(dom: Dom) -> bool:
    """It seems to need JavaScript to show anything."""
    types = (script.get("type", "").lower() for script in dom.elements("script"))
    if dom.document.query_codec or not any(kind in _SCRIPT_TYPES for kind in types):
        return False
    if len(dom.main_text) >= _SHELL_TEXT_BYTES:
        return False
    leads_nowhere = all(urls.split(link).host != dom.host for link in dom.links)
    return leads_nowhere or _EMPTY_MOUNT.search(dom.utf8) is not None


@_fact("textHash", version=1, empty="")
def text_hash(dom: Dom) -> str:
    return hashlib.sha256(dom.main_text).hexdigest()[:16]
