import sys
from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.errors import CrawlarrError, UsageError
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
) -> None:
    """Show what changed between two kept runs; by default the last two published."""
    from crawlarr.history.changes import Comparison
    from crawlarr.reports.tables import changes_csv
    from crawlarr.store.results import Results
    from crawlarr.store.runs import Runs

    with options.history_of(options.only(options.stored_sites(config, output_dir, site))) as db:
        published = [run.id for run in Runs(db).all() if run.state == "published"]
        held = Runs(db).held()
        kept = sorted([*published, *([held.id] if held else [])])
        if unknown := [
            number for number in (first, second) if number is not None and number not in kept
        ]:
            raise UsageError(
                f"run {unknown[0]} has no kept results; choose from "
                f"{', '.join(map(str, kept)) or 'none yet'}"
            )
        if first is None and len(published) < 2:
            raise CrawlarrError("there is nothing to compare until two runs have been published")
        before, after = sorted([first or published[1], second or published[0]])
        results = Results(
            db, after, Comparison(db, Runs(db).get(before), Runs(db).get(after)).rows()
        )
        if as_csv:
            sys.stdout.writelines(changes_csv(results))
            return
        total = sum(results.change_counts().values())
        print(
            f"From run {before} to run {after}: {total or 'no'} change{'' if total == 1 else 's'}"
        )
        for kind, url, old, new in results.changes():
            detail = f"  {old} -> {new}" if old and new else f"  {new}".rstrip()
            print(printable(f"{kind:<12}{url}{detail}"))
