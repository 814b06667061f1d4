import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError
from crawlarr.text import from_iso, iso, printable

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
    """Show the latest attempt of each site."""
    from crawlarr.config import values

    try:
        seconds = None if max_age is None else values.duration(zero=True)(max_age)
    except ValueError as error:
        raise UsageError(f"--max-age: {error}") from None
    sites = options.stored_sites(config, output_dir, site)
    reports = [_report(each, seconds) for each in sites]
    if as_json:
        print(json.dumps({"sites": reports} if sites[0].name else reports[0], indent=2))
    else:
        print("\n".join(printable(line) for report in reports for line in _lines(report)))
    if (check or max_age) and any(report["overdue"] for report in reports):
        raise typer.Exit(1)


def _report(site: "Site", max_age: float | None) -> dict[str, Any]:
    from crawlarr.reports.status import is_overdue, read_status
    from crawlarr.store.lock import is_locked

    saved = read_status(site.output_dir)
    report = saved.as_json() if saved else {"site": site.label, "state": "never run"}
    if report["state"] == "running" and is_locked(site.state_path) is False:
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
