from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawlarr.cli import options, printing

if TYPE_CHECKING:
    from crawlarr.config.models import Site
    from crawlarr.query.snapshot import Snapshot


def _filter(name: str, choices: str) -> Any:
    return typer.Option(f"--{name}", metavar="NAME", help=f"Only {choices}. Repeatable.")


def findings(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    format_name: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="table, csv, json, junit or github.")
    ] = "table",
    rule: Annotated[list[str] | None, _filter("rule", "this rule; see `crawlarr rules`")] = None,
    severity: Annotated[list[str] | None, _filter("severity", "error, warning or notice")] = None,
    state: Annotated[list[str] | None, _filter("state", "new, open, muted or fixed")] = None,
) -> None:
    """Show what the audit found in the published run."""
    from crawlarr.audit import RULES
    from crawlarr.model.enums import FindingState, Severity
    from crawlarr.reports.findings import FORMATS, Filters, Selection
    from crawlarr.service.stored import StoredSites

    form = FORMATS[options.one_of("--format", format_name, FORMATS)]
    filters = Filters(
        options.chosen("--rule", rule, RULES),
        list(map(Severity, options.chosen("--severity", severity, Severity))),
        list(map(FindingState, options.chosen("--state", state, FindingState))),
    )
    stored = StoredSites(config, output_dir, site)

    def read(each: "Site", snapshot: "Snapshot") -> Iterable[Any]:
        selection = Selection(each, snapshot, filters, stored.sites.index(each))
        stored.caveats.extend(selection.caveats())
        return form.of_site(selection)

    printing.stream(form.whole(stored.from_each(read)), for_people=form is FORMATS["table"])
    printing.tell_what_is_amiss(stored)
