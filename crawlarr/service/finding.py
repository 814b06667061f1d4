"""Which sites a reading command means: the config's, or else those that left results."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crawlarr.config.loader import Config, Sources, load
from crawlarr.config.models import Process, Site
from crawlarr.errors import UsageError
from crawlarr.reports.folder import with_subfolders
from crawlarr.reports.status import Status, read_status
from crawlarr.service.plans import read_plan
from crawlarr.store.database import FILE_NAME


def reading_sources(file: Path | None, output_dir: str | None) -> Sources:
    return Sources(file, flags={"outputDir": output_dir} if output_dir else {})


def find_sites(sources: Sources, names: list[str] | None) -> tuple[Config, tuple[Site, ...]]:
    output_dir = sources.flags.get("outputDir")
    if output_dir and not sources.file and (status := read_status(Path(output_dir))):
        if sources.find_file():
            config = load(sources)
            for site in config.pick(names):
                if site.base_url == status.base_url and site.name in (None, status.site):
                    # The folder is the site's own, and not the parent of all sites' folders.
                    return config, (_in_folder(site, Path(output_dir), sources),)
        sources = replace(sources, url=status.base_url)  # the config is another site's
    try:
        config = load(sources)
    except UsageError:
        if sources.find_file() or not (found := _left_without_config(sources)):
            raise
        config = found
    return config, config.pick(names)


def _in_folder(site: Site, folder: Path, sources: Sources) -> Site:
    """A run of a URL or a list keeps its history in its folder, whatever the config's stateDir."""
    there = site.model_copy(update={"output_dir": folder})
    apart = there.model_copy(update={"state_dir": None})
    if not (site.state_dir and (apart.state_path / FILE_NAME).exists()):
        return there
    configured = load(replace(sources, flags={})).sites
    is_its_own = any(each.output_dir.resolve() == folder.resolve() for each in configured)
    return there if is_its_own else apart


def kept_by_daemon(sources: Sources) -> Config | None:
    """The sites of a daemon that goes on with its last good config."""
    sites = [plan.site(folder) for folder in _folders(sources) if (plan := read_plan(folder))]
    return Config(Process.model_validate({}), tuple(sites)) if sites else None


def results(sources: Sources) -> dict[Path, Status]:
    return {folder: status for folder in _folders(sources) if (status := read_status(folder))}


def _left_without_config(sources: Sources) -> Config | None:
    """Such as by `crawlarr run URL`."""
    sites, config = [], None
    for folder, status in results(sources).items():
        config = load(replace(sources, url=status.base_url, flags={"outputDir": str(folder)}))
        (site,) = config.sites
        name = None if site.label == status.site else status.site
        sites.append(site.model_copy(update={"name": name}))
    return config and replace(config, sites=tuple(sites))


def _folders(sources: Sources) -> Iterator[Path]:
    for root in sources.likely_output_dirs():
        yield from with_subfolders(root)
