"""When no URL has changed, the costly rules would only find the same again."""

from crawlarr import __version__
from crawlarr.audit import RULES
from crawlarr.audit.rule import Subject
from crawlarr.audit.rules import accessibility, content, links
from crawlarr.audit.site import Audit

# These read nothing but the URLs' versions, the soft 404s and the sitemaps' translations.
_OF_VERSIONS = {
    *(each.id for each in RULES.values() if each.subject in (Subject.PAGE, Subject.CONTENT)),
    *(content.title_duplicate.id, content.description_duplicate.id, content.content_duplicate.id),
    *(links.broken_fragment.id, accessibility.link_unnamed.id),
} - {content.slow_page.id}


def rules_with_same_findings(audit: Audit) -> set[str]:
    last = audit.changes.before if audit.changes else None
    if not last or last.summary.version != __version__ or audit.history.differs_in(audit.run.id):
        return set()
    earlier = audit.earlier(links.soft_404.id)
    soft_404s = {url_id for each in earlier for url_id in (each.url_id, each.depends_on)}
    if soft_404s != audit.soft_404s():
        return set()
    before, now = (
        [(file.alternates, file.unsure_since) for _, file in files]
        for files in (audit.earlier_sitemaps(), audit.sitemaps())
    )
    return _OF_VERSIONS.intersection(last.rules) if before == now else set()
