"""The small languages inside HTML attributes and HTTP headers."""

import re
from collections.abc import Iterator

_SPACE = " \t\n\f\r"
_REFRESH = re.compile(
    rf"[{_SPACE}]*+[0-9.]++(?=[;,{_SPACE}])[{_SPACE}]*+[;,]?[{_SPACE}]*+"
    rf"(?:url[{_SPACE}]*+=[{_SPACE}]*+)?(.*)",
    re.IGNORECASE | re.DOTALL,
)
_CANDIDATE = re.compile(rf"[,{_SPACE}]*+([^{_SPACE}]++)")
_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")
_CANONICAL = re.compile(r"<([^<>]*+)>[^,<]{0,200}?;\s*+rel\s*+=\s*+\"?canonical\b", re.IGNORECASE)
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_MEANINGS = {"noindex": ["noindex"], "nofollow": ["nofollow"], "none": ["noindex", "nofollow"]}
SEARCH_BOTS = ("googlebot", "bingbot")


def refresh_target(content: str) -> str | None:
    """Where a meta refresh leads; None when it only reloads the page."""
    match = _REFRESH.match(content)
    target = match[1] if match else ""
    if target[:1] in ("'", '"'):
        target = target[1:].partition(target[0])[0]
    return target.strip(_SPACE) or None


def srcset_urls(srcset: str) -> Iterator[str]:
    """A URL may hold commas: only one at its end, or after its descriptors, parts candidates."""
    position = 0
    while candidate := _CANDIDATE.match(srcset, position):
        yield candidate[1].rstrip(",")
        position = candidate.end()
        if not candidate[1].endswith(",") and (rest := _DESCRIPTORS.match(srcset, position)):
            position = rest.end()


def robots_directives(lines: str) -> set[tuple[str, str]]:
    """Agent and directive, from a robots meta tag or X-Robots-Tag lines. "" is every agent."""
    found = set()
    for line in lines.lower().split("\n"):
        agent = ""
        for directive in line.split(","):
            name, colon, rest = directive.partition(":")
            if colon and name.strip() not in _VALUED_DIRECTIVES:
                agent, directive = name.strip(), rest  # it holds for the rest of the line
            if ":" not in directive:
                for word in re.split(r"[\s;]+", directive):
                    found |= {(agent, each) for each in _MEANINGS.get(word, ())}
    return found


def header_canonical(link_header: str) -> str | None:
    match = _CANONICAL.search(link_header)
    return match[1] if match else None
