"""The links in an answer's `Link` and `Refresh` headers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawlarr.extract.attributes import declares_page, refresh_target

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"?'
_LINK = re.compile(rf"<([^<>\n]*+)>((?:{_QUOTED}|[^,<\n])*+)")
_PARAMETER = re.compile(rf";\s*+([^\s;=]++)\s*+(?:=\s*+({_QUOTED}|[^;]*+))?")


class HeaderLinks(NamedTuple):
    """References as they are written. They are relative to the request, whatever `<base>` says."""

    canonical: str | None = None
    declared: tuple[tuple[str, str], ...] = ()  # each with its `rel`; the canonical too
    refresh: str | None = None
    alternates: tuple[tuple[str, str], ...] = ()  # each `hreflang` with its reference


NO_LINKS = HeaderLinks()


def header_links(link_header: str, refresh_header: str) -> HeaderLinks:
    if not (link_header or refresh_header):
        return NO_LINKS
    canonical, declared, alternates = None, [], []
    for reference, parameters in _links(link_header):
        relations = parameters.get("rel", "").lower().split()
        # With an anchor, it speaks of something other than this page.
        if declares_page(relations, "hreflang" in parameters) and not parameters.get("anchor"):
            declared.append((reference, parameters["rel"]))
            if "alternate" in relations and "hreflang" in parameters:
                alternates.append((parameters["hreflang"], reference))
            if canonical is None and "canonical" in relations:
                canonical = reference
    refresh = refresh_target(refresh_header.partition("\n")[0])
    return HeaderLinks(canonical, tuple(declared), refresh, tuple(alternates))


def _links(header: str) -> Iterator[tuple[str, dict[str, str]]]:
    """By RFC 8288, where the first of two parameters with one name counts."""
    for reference, rest in _LINK.findall(header):
        pairs = reversed(_PARAMETER.findall(rest))
        yield reference, {name.lower(): value.strip("\"' \t") for name, value in pairs}
