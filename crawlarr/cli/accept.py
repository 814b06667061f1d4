from crawlarr.cli import options
from crawlarr.errors import CrawlarrError


def accept(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
) -> None:
    """Publish the run that was held back. Makes no request."""
    from crawlarr import logs
    from crawlarr.service.stored import StoredSites

    logs.configure("console")
    accepted = False
    for each, outcome in StoredSites(config, output_dir, site).accept():
        print(f"{each.label}: {outcome.message} The files are in {each.output_dir}.")
        accepted = True
    if not accepted:
        raise CrawlarrError(
            "no run is held back, so there is nothing to accept; see `crawlarr status`"
        )
