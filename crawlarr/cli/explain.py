from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.text import printable


def explain(
    url: Annotated[str, typer.Argument(help="A URL, or a path on the site.", metavar="URL")],
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
) -> None:
    """Say why a page is in the sitemap, or why not. Makes no request."""
    from crawlarr.query.explain import Explanation, full_url
    from crawlarr.service.stored import StoredSites

    stored = StoredSites(config, output_dir, site)
    chosen = stored.only(url)
    address = full_url(chosen, url)
    with stored.archive(chosen) as archive:
        for line in Explanation(archive.latest(), chosen, address).lines(archive.published_runs()):
            print(printable(line))
