from typing import Annotated

import typer

from crawlarr.cli import options, printing

_ANY_SITE = "http://localhost/"


def rules(
    rule: Annotated[str | None, typer.Argument(metavar="[RULE]", help="Only this one.")] = None,
    config: options.ConfigFile = None,
    site: options.SiteNames = None,
) -> None:
    """Say why each rule matters, and how to mend what it finds. Needs no config."""
    from crawlarr.audit import RULES
    from crawlarr.config.loader import Sources, load
    from crawlarr.reports.findings.table import rule_lines

    names = options.chosen("RULE", [rule] if rule else [], RULES) or list(RULES)
    sources = Sources(config)
    sites = load(sources if sources.find_file() else Sources(url=_ANY_SITE)).pick(site)
    lines = rule_lines([RULES[name] for name in names], sites)
    printing.stream((f"{line}\n" for line in lines), for_people=True)
