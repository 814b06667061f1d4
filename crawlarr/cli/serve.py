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
    from crawlarr.service.signals import Signals

    signals = Signals()
    signals.catch(interrupted_code=0, reload_on_hangup=True)

    from crawlarr.service.serving import Serving, served_config

    sources = options.sources(
        config, settings, outputDir=output_dir, listen=listen, debug=debug, log_format=log_format
    )
    with options.logged(sources, served_config) as loaded:
        Serving(sources, site, loaded, signals).serve()
