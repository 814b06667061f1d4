import json

from crawlarr.cli import options
from crawlarr.text import iso, printable


def history(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    as_json: options.AsJson = False,
) -> None:
    """List the kept runs, oldest first."""
    from crawlarr.store.runs import Runs

    with options.history_of(options.only(options.stored_sites(config, output_dir, site))) as db:
        runs = Runs(db).all()[::-1]
    if as_json:
        basics = ({"run": r.id, "state": r.state, "startedAt": iso(r.started_at)} for r in runs)
        print(
            json.dumps(
                [run.summary | basic for run, basic in zip(runs, basics, strict=True)], indent=2
            )
        )
        return
    print(
        f"{'Run':>5}  {'Started':<20}  {'State':<10} {'Pages':>9} {'Broken':>7} "
        f"{'Seconds':>8}  Changes"
    )
    for run in runs:
        counts = run.summary.get("counts", {})
        changes = ", ".join(f"{n:,} {kind}" for kind, n in run.summary.get("changes", {}).items())
        note = run.summary["message"] if run.state == "failed" else changes
        print(
            f"{run.id:>5}  {iso(run.started_at)}  {run.state:<10} {counts.get('pages', '-'):>9} "
            f"{counts.get('brokenLinks', '-'):>7} {run.summary.get('seconds', '-'):>8}  "
            f"{printable(note)}".rstrip()
        )
