from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from crawlarr.cli import options, printing

if TYPE_CHECKING:
    from crawlarr.config.models import Site
    from crawlarr.query.page_links import LinkRow
    from crawlarr.query.snapshot import Snapshot


def links(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="URL", help="Only links to this URL or path.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="Only links on this page.")
    ] = None,
) -> None:
    """Print the links of the site's pages, as CSV."""
    from crawlarr.query.explain import full_url
    from crawlarr.reports.tables import links_csv
    from crawlarr.service.stored import StoredSites
    from crawlarr.store.urls import Urls

    stored, unmet = StoredSites(config, output_dir, site), []

    def read(each: "Site", snapshot: "Snapshot") -> Iterator["LinkRow"]:
        page, linked = (
            None if typed is None else each.cleaner.clean(full_url(each, typed))
            for typed in (source, target)
        )
        known = Urls(snapshot.db)
        unmet.extend([url for url in (page, linked) if url and not known.find(url)][:1])
        if linked and (fragment := (target or "").partition("#")[2]):
            linked += f"#{fragment}"
        return snapshot.links(page, linked)

    printing.stream(links_csv(stored.from_each(read)))
    if len(unmet) == len(stored.sites):
        stored.caveats.append(f"the crawl did not meet {unmet[0]}")
    printing.tell_what_is_amiss(stored)
