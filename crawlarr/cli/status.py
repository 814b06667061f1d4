import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError
from crawlarr.text import counted, iso, printable

if TYPE_CHECKING:
    from crawlarr.service.fleet.overview import Overview
    from crawlarr.service.stored import SiteStatus


def status(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 when the last success is overdue.")
    ] = False,
    max_age: Annotated[
        str | None, typer.Option(metavar="TIME", help="Overdue means older than this, like 26h.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the latest attempt of each site, and what a fleet is doing."""
    from crawlarr.config import values
    from crawlarr.service.stored import StoredSites

    try:
        seconds = None if max_age is None else values.duration(zero=True)(max_age)
    except ValueError as error:
        raise UsageError(f"--max-age: {error}") from None
    stored = StoredSites(config, output_dir, site)
    statuses, fleet = stored.statuses(seconds)
    if as_json:
        each = [status.as_json() for status in statuses]
        shown = {"sites": each} if stored.sites[0].name else each[0]
        print(json.dumps(shown | {"fleet": fleet.as_json()} if fleet else shown, indent=2))
    else:
        lines = [line for status in statuses for line in _lines(status)]
        print("\n".join(map(printable, [*lines, *(_fleet_lines(fleet) if fleet else ())])))
    if (check or max_age) and any(status.is_overdue for status in statuses):
        raise typer.Exit(1)


def _lines(status: "SiteStatus") -> Iterator[str]:
    if not (latest := status.latest):
        yield f"{status.label}: never run"
        return
    yield f"{latest.site}: {latest.state}, started {iso(latest.started_at.timestamp())}"
    if latest.message:
        yield f"  {latest.message}"
    if latest.progress:
        yield f"  Progress: {latest.progress}"
    success = iso(latest.last_success_at.timestamp()) if latest.last_success_at else "never"
    yield f"  Last success: {success}{' (overdue)' if status.is_overdue else ''}"
    if latest.is_from_the_future:
        yield "  That is in the future: the clock was wrong then, or is now. A new run mends it."


def _fleet_lines(fleet: "Overview") -> Iterator[str]:
    if fleet.error:
        yield f"Fleet: {fleet.error}"
        return
    yield (
        f"Fleet: {counted(len(fleet.workers), 'worker')}, {len(fleet.running)} running, "
        f"{len(fleet.waiting)} waiting"
    )
    doing: dict[str, list[str]] = {worker: [] for worker in fleet.workers}
    for label, run in fleet.running.items():
        doing.setdefault(run.worker, []).append(f"{label} ({run.done:,} done)")
    for worker, sites in doing.items():
        yield f"  {worker}: {', '.join(sites) or 'idle'}"
    if fleet.waiting:
        yield f"  Waiting: {', '.join(fleet.waiting)}"
