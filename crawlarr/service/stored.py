"""The sites that a reading command means, and what can be asked of them and done to them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawlarr.config.loader import Config, Sources, load
from crawlarr.config.models import Site
from crawlarr.errors import UsageError
from crawlarr.model.enums import RunState
from crawlarr.query.archive import Archive
from crawlarr.reports.folder import HELD
from crawlarr.reports.status import Status, is_overdue, read_status
from crawlarr.service.backend import backend_for
from crawlarr.service.fleet.overview import Overview
from crawlarr.service.liveness import noticing_death
from crawlarr.web import urls

if TYPE_CHECKING:
    from crawlarr.run import Outcome


@dataclass(frozen=True)
class SiteStatus:
    """A site's latest attempt, if it had one."""

    label: str
    latest: Status | None
    is_overdue: bool

    def as_json(self) -> dict[str, Any]:
        known = self.latest.as_json() if self.latest else {"site": self.label, "state": "never run"}
        return known | {"overdue": self.is_overdue}


class StoredSites:
    """The sites of the config, or the one whose results are in the folder given with -o."""

    def __init__(self, file: Path | None, output_dir: str | None, names: list[str] | None) -> None:
        self._config, self.sites = _find(file, output_dir, names)
        self._backend = backend_for(self._config.process)

    def only(self, url: str = "") -> Site:
        """The one site that is meant. A URL may say which."""
        authority = urls.split(url).authority
        sites = [s for s in self.sites if urls.split(s.base_url).authority == authority]
        if len(choices := sites or self.sites) > 1:
            raise UsageError(f"choose one site with --site: {', '.join(s.label for s in choices)}")
        return choices[0]

    def archive(self, site: Site) -> AbstractContextManager[Archive]:
        return self._backend.archive(site)

    def statuses(self, max_age: float | None) -> tuple[list[SiteStatus], Overview | None]:
        fleet = self._backend.overview(self._config.sites)
        return [_status(site, max_age, fleet) for site in self.sites], fleet

    def accept(self) -> Iterator[tuple[Site, "Outcome"]]:
        """Publish each run that is held back."""
        from crawlarr.service.messages import Spool

        for site in self.sites:
            status = read_status(site.output_dir)
            is_held = status is not None and status.state is RunState.HELD
            if (is_held or (site.output_dir / HELD).is_dir()) and (
                outcome := self._backend.accept(site)
            ):
                Spool(site).mark_announced(outcome.state)
                yield site, outcome


def _find(
    file: Path | None, output_dir: str | None, names: list[str] | None
) -> tuple[Config, tuple[Site, ...]]:
    sources = Sources(file, flags={"outputDir": output_dir} if output_dir else {})
    if output_dir and not file and (status := read_status(Path(output_dir))):
        if sources.find_file():
            config = load(sources)
            for site in config.pick(names):
                if site.base_url == status.base_url and site.name in (None, status.site):
                    # The folder is the site's own, and not the parent of all sites' folders.
                    return config, (site.model_copy(update={"output_dir": Path(output_dir)}),)
        sources = replace(sources, url=status.base_url)  # the config is another site's
    config = load(sources)
    return config, config.pick(names)


def _status(site: Site, max_age: float | None, fleet: Overview | None) -> SiteStatus:
    latest = read_status(site.output_dir)
    is_elsewhere = fleet and (fleet.error or site.label in fleet.running)
    if not is_elsewhere:
        latest = noticing_death(site, latest)
    return SiteStatus(site.label, latest, is_overdue(site, latest, max_age))
