import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError
from crawlarr.text import counted, from_iso, iso, printable

if TYPE_CHECKING:
    from crawlarr.config.models import Site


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

    try:
        seconds = None if max_age is None else values.duration(zero=True)(max_age)
    except ValueError as error:
        raise UsageError(f"--max-age: {error}") from None
    sites = options.stored_sites(config, output_dir, site)
    fleet = None
    if sites[0].broker:
        from crawlarr.service.fleet.overview import overview

        fleet = overview(options.stored_sites(config, output_dir, None))
    reports = [_report(each, seconds, fleet) for each in sites]
    if as_json:
        shown = {"sites": reports} if sites[0].name else reports[0]
        print(json.dumps(shown | {"fleet": fleet} if fleet else shown, indent=2))
    else:
        lines = [line for report in reports for line in _lines(report)]
        print("\n".join(map(printable, [*lines, *(_fleet_lines(fleet) if fleet else ())])))
    if (check or max_age) and any(report["overdue"] for report in reports):
        raise typer.Exit(1)


def _report(site: "Site", max_age: float | None, fleet: dict[str, Any] | None) -> dict[str, Any]:
    from crawlarr.reports.status import is_overdue, read_status
    from crawlarr.store.lock import is_locked

    saved = read_status(site.output_dir)
    report = saved.as_json() if saved else {"site": site.label, "state": "never run"}
    on_a_worker = fleet and (fleet["error"] or site.label in fleet["running"])
    is_here = not on_a_worker and report["state"] == "running"
    if is_here and is_locked(site.state_path) is False:
        report |= {"state": "interrupted", "message": "The process died; the next run resumes."}
    return report | {"overdue": is_overdue(site, saved, max_age)}


def _lines(report: dict[str, Any]) -> list[str]:
    def when(key: str) -> str:
        return iso(from_iso(report[key])) if report.get(key) else "never"

    if "startedAt" not in report:
        return [f"{report['site']}: never run"]
    return [
        f"{report['site']}: {report['state']}, started {when('startedAt')}",
        *([f"  {report['message']}"] if report["message"] else []),
        f"  Last success: {when('lastSuccessAt')}{' (overdue)' if report['overdue'] else ''}",
    ]


def _fleet_lines(fleet: dict[str, Any]) -> list[str]:
    if fleet["error"]:
        return [f"Fleet: {fleet['error']}"]
    doing: dict[str, list[str]] = {worker: [] for worker in fleet["workers"]}
    for label, run in fleet["running"].items():
        doing.setdefault(run["worker"], []).append(f"{label} ({run['done']:,} done)")
    return [
        f"Fleet: {counted(len(fleet['workers']), 'worker')}, {len(fleet['running'])} running, "
        f"{len(fleet['waiting'])} waiting",
        *(f"  {worker}: {', '.join(sites) or 'idle'}" for worker, sites in doing.items()),
        *([f"  Waiting: {', '.join(fleet['waiting'])}"] if fleet["waiting"] else []),
    ]
