import sys
from itertools import chain
from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.text import printable


def diff(
    first: Annotated[int | None, typer.Argument(metavar="[A]", help="A run's number.")] = None,
    second: Annotated[
        int | None, typer.Argument(metavar="[B]", help="Default: the latest.")
    ] = None,
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print it as changes.csv.")] = False,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Only this page, with its whole text diff."),
    ] = None,
) -> None:
    """Show what changed between two kept runs; by default the last two published."""
    from crawlarr.query.explain import full_url
    from crawlarr.reports import terminal
    from crawlarr.reports.tables import changes_csv
    from crawlarr.service.stored import StoredSites

    stored = StoredSites(config, output_dir, site)
    chosen = stored.only(url or "")
    page = chosen.cleaner.clean(full_url(chosen, url)) if url else None
    with stored.archive(chosen) as archive:
        snapshot = archive.between(first, second)
        if as_csv:
            sys.stdout.writelines(changes_csv(snapshot, page))
            return
        caveats = terminal.caveats(archive, snapshot)
        lines = (
            terminal.page_diff(snapshot, page)
            if page
            else terminal.site_diff(snapshot, bool(caveats))
        )
        for line in chain(caveats, lines):
            print(printable(line))
