from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError
from crawlarr.text import printable


def explain(
    url: Annotated[str, typer.Argument(help="A URL, or a path on the site.", metavar="URL")],
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
) -> None:
    """Say why a page is in the sitemap, or why not. Makes no request."""
    from crawlarr.reports.explanation import explanation
    from crawlarr.web import urls

    sites = options.stored_sites(config, output_dir, site)
    on_host = tuple(
        each for each in sites if urls.split(each.base_url).authority == urls.split(url).authority
    )
    chosen = options.only(on_host or sites)
    base = urls.split(chosen.base_url)
    address = urls.resolve(chosen.base_url, f"//{url}" if url.startswith(base.host) else url)
    if address is None:
        raise UsageError("only http(s) URLs are crawled; give one, or a path on the site")
    with options.history_of(chosen) as db:
        for line in explanation(db, chosen, address):
            print(printable(line))
