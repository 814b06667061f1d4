"""`crawlarr serve`: the dashboard without a schedule."""

from dataclasses import replace

from crawlarr.config.loader import Config, Sources
from crawlarr.config.models import DEFAULT_ADDRESS, Site
from crawlarr.errors import UsageError
from crawlarr.reports.status import Status
from crawlarr.service.finding import find_sites
from crawlarr.service.resident import Resident
from crawlarr.service.standing import planned_run
from crawlarr.service.web.guard import is_loopback


def served_config(sources: Sources) -> Config:
    """As for the reading commands, results without a config will do."""
    config, sites = find_sites(sources, None)
    address = config.process.listen or DEFAULT_ADDRESS
    if not (config.process.api_key or is_loopback(address.rpartition(":")[0].strip("[]"))):
        raise UsageError(
            f"listen: without an `apiKey`, only loopback is served, and {address} is not. "
            f"Set a key, or use --listen {DEFAULT_ADDRESS}"
        )
    process = config.process.model_copy(update={"listen": address})
    return replace(config, process=process, sites=sites)


class Serving(Resident):
    """It runs a site only when it is asked to."""

    def _load(self) -> Config:
        return served_config(self._sources)

    def _due(self, site: Site, status: Status | None) -> float | None:
        return planned_run(site, status)
