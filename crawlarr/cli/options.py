"""The options that commands share, and the way from them to sites."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawlarr.errors import CrawlarrError, UsageError

if TYPE_CHECKING:
    from crawlarr.config.loader import Config, Sources
    from crawlarr.config.models import Site
    from crawlarr.store.database import Database

ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        help="The config. Default: $CRAWLARR_CONFIG, else config.yaml.",
    ),
]
OutputDir = Annotated[
    str | None, typer.Option("--output-dir", "-o", metavar="FOLDER", help="Where the results are.")
]
SiteNames = Annotated[
    list[str] | None,
    typer.Option("--site", metavar="NAME", help="Only this entry of `sites`. Repeatable."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override any config key. Repeatable."),
]
Debug = Annotated[bool, typer.Option("--debug", help="Log every request and every skipped URL.")]
LogFormat = Annotated[str | None, typer.Option(metavar="FORMAT", help="console, json or auto.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def sources(
    file: Path | None,
    settings: list[str] | None = None,
    url: str | None = None,
    **flags: str | bool | None,
) -> "Sources":
    from crawlarr.config.loader import Sources

    given = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise UsageError("--set takes KEY=VALUE, like --set maxPages=500")
        given[key] = value
    given |= {key: str(value) for key, value in flags.items() if value not in (None, False)}
    return Sources(file, url, given)


@contextmanager
def logged(wanted: "Sources") -> Iterator["Config"]:
    """For commands whose stderr is a log: errors too are log lines."""
    import structlog

    from crawlarr import logs
    from crawlarr.config.loader import load

    log = structlog.get_logger()
    logs.configure(
        wanted.flags.get("log_format") or wanted.environment.get("CRAWLARR_LOG_FORMAT") or "auto"
    )
    try:
        config = load(wanted)
        logs.configure(config.process.log_format)
        for warning in config.warnings:
            log.warning(warning)
        yield config
    except CrawlarrError as error:
        for line in str(error).split("\n"):
            log.error(line)
        raise typer.Exit(error.exit_code) from None


def refuse_what_workers_cannot_see(wanted: "Sources", config: "Config") -> None:
    from crawlarr.config.values import fold

    own = (
        "outputdir",
        "statedir",
        "debug",
        "logformat",
        "listen",
        "broker",
        "schedule",
        "timezone",
    )
    given = ["a URL argument"] if wanted.url else [k for k in wanted.flags if fold(k) not in own]
    if config.process.broker and given:
        raise UsageError(
            f"workers read only the config, so {given[0].replace('_', '-')} would not reach them. "
            "Put it in the config, or crawl on this machine with --set broker=none"
        )


def stored_sites(
    file: Path | None, output_dir: str | None, names: list[str] | None
) -> tuple["Site", ...]:
    """For commands that read what runs left. With -o, another site's config is passed over."""
    from crawlarr.config.loader import Sources, load
    from crawlarr.reports.status import read_status

    wanted = sources(file, output_dir=output_dir)
    if output_dir and not file and (status := read_status(Path(output_dir))):
        for site in load(wanted).pick(names) if wanted.find_file() else ():
            if site.base_url == status.base_url and not site.name:
                return (site,)
            if site.base_url == status.base_url and site.name == status.site:
                return (site.model_copy(update={"output_dir": site.output_dir.parent}),)
        wanted = Sources(None, status.base_url, wanted.flags)
    return load(wanted).pick(names)


def only(sites: tuple["Site", ...]) -> "Site":
    if len(sites) > 1:
        raise UsageError(f"choose one site with --site: {', '.join(site.label for site in sites)}")
    return sites[0]


@contextmanager
def history_of(site: "Site") -> Iterator["Database"]:
    from crawlarr.store.copies import local_copy
    from crawlarr.store.database import FILE_NAME, open_database

    if not (site.state_path / FILE_NAME).exists():
        raise CrawlarrError(
            f"{site.label} has no history in {site.state_path}; `crawlarr run` starts one"
        )
    folder = local_copy(site.state_path) if site.broker else nullcontext(site.state_path)
    with folder as path, open_database(path) as db:
        yield db
