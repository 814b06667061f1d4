import sys
from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.text import counted, printable


def diff(
    first: Annotated[int | None, typer.Argument(metavar="[A]", help="A run's number.")] = None,
    second: Annotated[
        int | None, typer.Argument(metavar="[B]", help="Default: the latest.")
    ] = None,
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print it as changes.csv.")] = False,
) -> None:
    """Show what changed between two kept runs; by default the last two published."""
    from crawlarr.reports.tables import changes_csv
    from crawlarr.service.stored import StoredSites

    stored = StoredSites(config, output_dir, site)
    with stored.archive(stored.only()) as archive:
        snapshot = archive.between(first, second)
        if as_csv:
            sys.stdout.writelines(changes_csv(snapshot))
            return
        assert snapshot.compared_with
        total = sum(snapshot.changes.counts().values())
        amount = counted(total, "change") if total else "no changes"
        print(f"From run {snapshot.compared_with.id} to run {snapshot.run.id}: {amount}")
        for row in snapshot.changes.rows():
            detail = f"{row.before} -> {row.after}" if row.before and row.after else row.after
            print(printable(f"{row.kind:<12}{row.url}  {detail}".rstrip()))
