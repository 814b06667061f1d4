from crawlarr.cli import options


def daemon(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
    settings: options.Settings = None,
    debug: options.Debug = False,
    log_format: options.LogFormat = None,
) -> None:
    """Stay up, and crawl each site on its schedule."""
    from crawlarr.service.signals import Signals

    signals = Signals()
    signals.catch(interrupted_code=0, reload_on_hangup=True)

    from crawlarr.service.daemon import Daemon

    sources = options.sources(
        config, settings, output_dir=output_dir, debug=debug, log_format=log_format
    )
    with options.logged(sources) as loaded:
        Daemon(sources, site, loaded, signals).serve()
