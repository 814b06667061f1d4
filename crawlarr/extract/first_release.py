"""Which facts release 1.0.0 read otherwise from the same bytes.

A new version of these facts would hide their real changes on every page for the night of an
upgrade. This names the few pages on which they cannot be compared.
"""

import re

from crawlarr.extract.dom import Dom

_FACTS_OF_TAGS = {
    "title": ("title",),
    "meta": ("description", "noindex"),
    "link": ("canonical",),
    "base": ("canonical",),
}
_CANONICAL = re.compile(r"<([^<>]*+)>[^,<]{0,200}?;\s*+rel\s*+=\s*+\"?canonical\b", re.IGNORECASE)
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


def misread_facts(dom: Dom) -> list[str]:
    found = []
    if (root := dom.misread_root) is not None:
        found += ["h1", "shell", "textHash"]
        for tag, names in _FACTS_OF_TAGS.items():
            if len(list(root.iter(tag))) != len(list(dom.elements(tag))):
                found += names
    if dom.document.link_header and dom.canonical_in_markup is None:
        match = _CANONICAL.search(dom.document.link_header)
        if (dom.resolve(match[1]) if match else "") != dom.header_canonical:
            found.append("canonical")
    lines = [*dom.document.robots_header.split("\n"), *dom.meta("robots")]
    if any(map(_said_noindex, filter(None, lines))) != (("", "noindex") in dom.directives):
        found.append("noindex")
    return found


def _said_noindex(line: str) -> bool:
    for directive in line.lower().split(","):
        name, colon, _ = directive.partition(":")
        if colon and name.strip() not in _VALUED_DIRECTIVES:
            return False
        if not colon and not {"noindex", "none"}.isdisjoint(re.split(r"[\s;]+", directive)):
            return True
    return False
