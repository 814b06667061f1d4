from typing import Annotated

import typer

from crawlarr.cli import options


def serve(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Default: `listen`, else 127.0.0.1:9464."),
    ] = None,
    settings: options.Settings = None,
    debug: options.Debug = False,
    log_format: options.LogFormat = None,
) -> None:
    """Serve the dashboard and the API, without a schedule."""
    signals, sources = options.begin(config, output_dir, settings, debug, log_format, listen=listen)

    from crawlarr.service.serving import Serving, served_config

    with options.logged(sources, served_config) as loaded:
        Serving(sources, site, loaded, signals).serve()
