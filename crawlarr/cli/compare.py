import sys
from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError
from crawlarr.text import counted, printable

_SITE = "An output folder, or the name of a site in the config."


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help=_SITE)],
    second: Annotated[str, typer.Argument(metavar="B", help="Another, such as staging's.")],
    config: options.ConfigFile = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print it as changes.csv.")] = False,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="KINDS", help="Exit 3 on these kinds of change, or on newError."),
    ] = None,
    redirects: Annotated[
        str | None,
        typer.Option(metavar="SERVER", help="Print redirects for nginx, apache or netlify."),
    ] = None,
) -> None:
    """Show what would change if site B took the place of site A."""
    from crawlarr.history.kinds import KINDS
    from crawlarr.model.enums import NEW_ERROR
    from crawlarr.query.two_sites import compare_sites
    from crawlarr.reports import tables, terminal
    from crawlarr.reports.redirect_rules import SERVERS, redirect_rules
    from crawlarr.service.stored import published_run

    failing = options.chosen("--fail-on", fail_on, [*KINDS, NEW_ERROR])
    server = redirects and options.one_of("--redirects", redirects, SERVERS)
    if server and as_csv:
        raise UsageError("give --csv or --redirects, not both")
    with (
        published_run(config, first) as old,
        published_run(config, second) as new,
        compare_sites(old, new) as sites,
    ):
        for caveat in sites.caveats():
            print(f"warning: {printable(caveat)}", file=sys.stderr)
        if server:
            print("\n".join(redirect_rules(server, sites.moves, sites.working_urls())))
        elif as_csv:
            sys.stdout.writelines(tables.change_rows_csv(sites.rows()))
        else:
            lines = [printable(terminal.change_line(row)) for row in sites.rows()]
            total = counted(len(lines), "difference") if lines else "no differences"
            print(f"From {old.landing()} to {new.landing()}: {total}", *lines, sep="\n")
        if holding := [kind for kind in failing if kind in sites.happened()]:
            print(f"--fail-on holds: {', '.join(holding)}", file=sys.stderr)
            raise typer.Exit(3)
