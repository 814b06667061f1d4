from crawlarr.cli import options
from crawlarr.errors import CrawlarrError


def accept(
    config: options.ConfigFile = None,
    output_dir: options.OutputDir = None,
    site: options.SiteNames = None,
) -> None:
    """Publish the run that was held back. Makes no request."""
    from crawlarr import logs
    from crawlarr.reports.folder import HELD
    from crawlarr.run import Custody, accept_held
    from crawlarr.service.notify import mark_announced

    logs.configure("console")
    accepted = False
    for each in options.stored_sites(config, output_dir, site):
        if not (each.output_dir / HELD).is_dir():
            continue
        if each.broker:
            from crawlarr.service.fleet.delegate import accept_shared

            outcome = accept_shared(each)
        else:
            outcome = accept_held(Custody(each))
        if outcome:
            mark_announced(each, outcome.state)
            print(f"{each.label}: {outcome.message} The files are in {each.output_dir}.")
            accepted = True
    if not accepted:
        raise CrawlarrError(
            "no run is held back, so there is nothing to accept; see `crawlarr status`"
        )
