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
    signals, sources = options.begin(config, output_dir, settings, debug, log_format)

    from crawlarr.service.daemon import Daemon

    with options.logged(sources) as loaded:
        Daemon(sources, site, loaded, signals).serve()
