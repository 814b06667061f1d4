"""Find the pages that show what their site shows for a URL that cannot exist."""

import re
from collections.abc import Iterator

from crawlarr.audit.site import IS_CRAWLED, IS_LINKED, Audit, Url
from crawlarr.extract import facts
from crawlarr.extract.likeness import likeness
from crawlarr.model.enums import Verdict
from crawlarr.model.observations import NotFoundPage

_ECHOED_WORDS = 8  # how many words an echo of the address or a reference number may add
_TELLING_WORDS = 3  # with fewer, as in "Item 12", a number is the page's content
_SAYS_SO = re.compile(r"404|not.?found", re.IGNORECASE)


def pages_like(audit: Audit, origin: str, missing: NotFoundPage) -> Iterator[Url]:
    if missing.redirects_to:
        yield from _redirecting_there(audit, audit.find(missing.redirects_to))
    # A site that answers anything with its start page has only copies of that.
    elif missing.wording and not _shows(audit, audit.home, missing):
        for page in audit.pages(f"hops AND abs(words - {missing.words}) <= {_ECHOED_WORDS}"):
            if not page.url.startswith(f"{origin}/") or page.facts[facts.shell]:
                continue
            has_title = likeness(page.facts[facts.title], page.url).wording == missing.title_wording
            if has_title and _shows(audit, url := audit.url(page.id), missing):
                yield url


def _shows(audit: Audit, url: Url, missing: NotFoundPage) -> bool:
    text = url.version.content and audit.contents.get(url.version.content).text
    if not text or url.version.likeness:
        return False
    own = audit.contents.text(text).likeness(url.text)
    return own.wording == missing.wording and (
        own.references == missing.references or missing.words >= _TELLING_WORDS
    )


def _redirecting_there(audit: Audit, target: Url) -> Iterator[Url]:
    """Only a page that calls itself so counts, for a site may send strangers to its login."""
    if not _SAYS_SO.search(f"{target.text.split('/', 3)[-1]} {audit.facts(target)[facts.title]}"):
        return
    is_met = f"({IS_LINKED} OR in_sitemap)"
    for url in audit.where(f"{IS_CRAWLED} AND target AND ends = '{Verdict.LIVE}' AND {is_met}"):
        if audit.end(url).id == target.id:
            yield url
