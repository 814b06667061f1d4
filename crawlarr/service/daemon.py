"""Run each site when it is due, for as long as the process lives."""

import gc
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import structlog

from crawlarr import clock, logs
from crawlarr.config.loader import Config, Sources, load
from crawlarr.config.models import Site
from crawlarr.errors import CrawlarrError
from crawlarr.fetch.pacing import LocalPaces
from crawlarr.model.enums import RunState
from crawlarr.reports import folder
from crawlarr.reports.status import Status, read_status
from crawlarr.run import Control
from crawlarr.service import systemd
from crawlarr.service.backend import backend_for
from crawlarr.service.endpoints import Endpoints, SiteView, View
from crawlarr.service.jobs import Job
from crawlarr.service.signals import Signals
from crawlarr.text import counted, iso

log = structlog.get_logger()

_FIRST_RETRY, _LONGEST_RETRY = 5, 3600
_BUSY_RETRY = 15
_STUCK_SECONDS = 900
_TICK = 1.0


def next_due(site: Site, status: Status | None) -> float:
    """0 means at once: the site never ran, or its last run did not finish."""
    if (
        not status
        or not status.finished_at
        or status.state is RunState.INTERRUPTED
        or status.base_url != site.base_url
    ):
        return 0
    finished = status.finished_at.timestamp()
    due = site.timetable.after(status.started_at.timestamp())
    if due <= finished:  # a time that passed during the run is not made up for
        due = site.timetable.after(finished)
    # A held run waits for its schedule: three quick ones would publish what only a day can prove.
    if status.state is RunState.FAILED:
        wait = _FIRST_RETRY * 3 ** min(max(status.failures_in_a_row - 1, 0), 10)
        return min(due, finished + clock.real_seconds(min(wait, _LONGEST_RETRY)))
    return due


@dataclass
class _Entry:
    """A site on the schedule."""

    site: Site
    status: Status | None
    due: float = 0
    runs: Counter[RunState] = field(default_factory=Counter)


class Daemon:
    """The loop that starts runs, and takes up edits of the config."""

    def __init__(
        self, sources: Sources, names: list[str] | None, config: Config, signals: Signals
    ) -> None:
        self._sources, self._names, self._signals = sources, names, signals
        self._config, self._config_ok = config, True
        self._loaded = self._seen = self._signature()
        self._paces, self._backend = LocalPaces(), backend_for(config.process)
        self._backend.check_flags(sources)
        self._entries: dict[str, _Entry] = {}
        self._jobs: dict[str, Job] = {}
        self._endpoints: Endpoints | None = None
        self._beat, self._told = time.monotonic(), ""

    def serve(self) -> None:
        _check_folders(self._config.pick(self._names))
        self._adopt(self._config)
        systemd.tell("READY=1")
        tick = min(_TICK, (systemd.watchdog_seconds() or _TICK * 3) / 3)
        while not self._signals.stop.is_set():
            self._collect()
            self._reload_if_edited()
            self._start_due()
            self._report()
            waiting = (e.due for label, e in self._entries.items() if label not in self._jobs)
            soonest = min(waiting, default=float("inf")) - clock.now()
            # Short sleeps by the wall clock, so that a suspend or a clock change misses nothing.
            self._signals.wait(min(tick, soonest) if soonest > 0 else tick)
        systemd.tell("STOPPING=1")
        for job in self._jobs.values():
            job.control.stop.set()
        while any(job.outcome is None for job in self._jobs.values()):
            self._signals.wait(0.1)
        log.info("stopped")

    def _adopt(self, config: Config) -> None:
        sites, address = config.pick(self._names), config.process.listen
        if address != (self._endpoints.address if self._endpoints else None):
            replaced, self._endpoints = (
                self._endpoints,
                Endpoints(address, self._view) if address else None,
            )
            if replaced:
                replaced.close()
        entries = {}
        for site in sites:
            entry = self._entries.get(site.label)
            if entry is None or entry.site != site:
                runs = entry.runs if entry else Counter()
                entry = _Entry(site, read_status(site.output_dir), runs=runs)
                self._plan(entry, next_due(site, entry.status))
            entries[site.label] = entry
        if config.process.broker != self._config.process.broker:
            self._backend = backend_for(config.process)
            for job in self._jobs.values():
                if not job.backend.runs_here:
                    job.control.stop.set()  # the old broker may never answer again
        self._config, self._entries = config, entries

    def _plan(self, entry: _Entry, due: float) -> None:
        entry.due = max(due, clock.now())
        log.info("next run", site=entry.site.label, at=iso(entry.due))

    def _signature(self) -> tuple[int, ...]:
        try:
            path = self._sources.find_file()
            stat = path.stat() if path else None
        except OSError:
            return ()
        return (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if stat else ()

    def _reload_if_edited(self) -> None:
        earlier, self._seen = self._seen, self._signature()
        run_is_due = any(
            e.due <= clock.now() for k, e in self._entries.items() if k not in self._jobs
        )
        # An editor may be half-way through saving, so wait until the file is at rest.
        edited = self._seen != self._loaded and (self._seen == earlier or run_is_due)
        if not (edited or self._signals.hung_up):
            return
        self._signals.hung_up, self._loaded = False, self._seen
        try:
            config = load(self._sources)
            self._adopt(config)
        except CrawlarrError as error:
            self._config_ok = False
            for fault in str(error).splitlines():
                log.error(f"the last good config stays: {fault}")
            return
        self._config_ok = True
        logs.configure(config.process.log_format)
        log.info("config reloaded")
        for warning in config.warnings:
            log.warning(warning)

    def _start_due(self) -> None:
        at_once = self._backend.sites_at_once
        for label, entry in sorted(self._entries.items(), key=lambda item: item[1].due):
            if entry.due > clock.now() or label in self._jobs or len(self._jobs) >= at_once:
                continue
            # Someone may have run it by hand in the meantime.
            saved = read_status(entry.site.output_dir)
            if saved and (not entry.status or saved.started_at >= entry.status.started_at):
                entry.status = saved
            if (due := next_due(entry.site, entry.status)) > clock.now():
                self._plan(entry, due)
            else:
                stop = self._signals.stop if self._backend.runs_here else threading.Event()
                control = Control(stop=stop, paces=self._paces)
                self._jobs[label] = Job(entry.site, control, self._backend, self._signals.wake)

    def _collect(self) -> None:
        for label, job in list(self._jobs.items()):
            if (outcome := job.outcome) is None:
                continue
            self._jobs = {name: other for name, other in self._jobs.items() if other is not job}
            gc.collect()  # a run leaves cycles behind, and the process may now sleep for a day
            if entry := self._entries.get(label):
                entry.runs[outcome.state] += 1
                if outcome.status and job.site.output_dir == entry.site.output_dir:
                    entry.status = outcome.status
                due = (
                    next_due(entry.site, entry.status)
                    if outcome.status
                    else clock.now() + clock.real_seconds(_BUSY_RETRY)
                )
                self._plan(entry, due)

    def _is_healthy(self) -> bool:
        """Whether the daemon itself works. A restart would not mend a site that is down."""
        beats = [self._beat, *(job.control.monitor.alive_at for job in list(self._jobs.values()))]
        return time.monotonic() - min(beats) < _STUCK_SECONDS

    def _report(self) -> None:
        self._beat = time.monotonic()
        if systemd.watchdog_seconds() and self._is_healthy():
            systemd.tell("WATCHDOG=1")
        if self._jobs:
            done = sum(job.control.monitor.progress.done for job in self._jobs.values())
            status = f"Crawling {counted(len(self._jobs), 'site')}: {counted(done, 'URL')} done"
        else:
            status = f"Next run at {iso(min(entry.due for entry in self._entries.values()))}"
        if status != self._told:
            self._told = status
            systemd.tell(f"STATUS={status}")

    def _view(self) -> View:
        sites = [
            SiteView(label, label in self._jobs, entry.due, entry.status, dict(entry.runs))
            for label, entry in self._entries.items()
        ]
        return View(self._is_healthy(), self._config_ok, sites)


def _check_folders(sites: tuple[Site, ...]) -> None:
    """With nowhere at all to write, staying up would only hide the fault."""
    for number, site in enumerate(sites, 1):
        try:
            return folder.prepare(site.output_dir, site.state_path)
        except CrawlarrError:
            if number == len(sites):
                raise
    return None
