"""The rules, and the memory of what they found."""

from crawlarr.audit.rule import RULES, Rule
from crawlarr.audit.rules import (  # noqa: F401
    accessibility,
    canonicals,
    content,
    hreflang,
    indexing,
    links,
    redirects,
    security,
    sitemaps,
)

__all__ = ["RULES", "Rule"]
