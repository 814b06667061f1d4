import json

from crawlarr.cli import options
from crawlarr.text import iso, printable, tally

_COLUMNS = ("Run", "Started", "State", "Pages", "Broken", "Seconds", "Verdict", "Changes")
_ROW = "{:>5}  {:<20}  {:<10} {:>9} {:>7} {:>8}  {:<8} {}"


def history(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    as_json: options.AsJson = False,
) -> None:
    """List the kept runs, oldest first."""
    from crawlarr.model.summary import Summary
    from crawlarr.service.stored import StoredSites

    stored = StoredSites(config, output_dir, site)
    with stored.archive(stored.only()) as archive:
        runs = archive.runs()
    if as_json:
        print(json.dumps([run.as_json() for run in runs], indent=2))
        return
    print(_ROW.format(*_COLUMNS))
    for run in runs:
        header = run.header
        cells: tuple[object, ...] = ("-", "-", "-", "-", header.message if header else "")
        if isinstance(header, Summary):
            counts, verdict, changes = header.counts, header.verdict or "-", tally(header.changes)
            if header.quick:
                changes = f"{changes} (quick)".lstrip()
            cells = (counts.pages, counts.broken_links, header.seconds, verdict, changes)
        print(printable(_ROW.format(run.id, iso(run.started_at), run.state, *cells)).rstrip())
