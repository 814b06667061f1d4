"""Run each site when it is due, for as long as the process lives."""

import gc
import threading
import time
from collections import Counter

import structlog

from crawlarr import clock, logs
from crawlarr.config.loader import Config, Sources, load
from crawlarr.config.models import Site
from crawlarr.errors import CrawlarrError
from crawlarr.fetch.pacing import LocalPaces
from crawlarr.model.enums import RunState
from crawlarr.reports import folder
from crawlarr.run import Control
from crawlarr.service import messages, systemd
from crawlarr.service.backend import backend_for
from crawlarr.service.endpoints import Endpoints, SiteView, View
from crawlarr.service.jobs import Job
from crawlarr.service.liveness import noticing_death
from crawlarr.service.plans import withdraw_plan
from crawlarr.service.schedule import Entry, next_due
from crawlarr.service.signals import Signals
from crawlarr.text import counted, iso

log = structlog.get_logger()

_STUCK_SECONDS = 900
_TICK = 1.0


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
        self._entries: dict[str, Entry] = {}
        self._jobs: dict[str, Job] = {}
        self._courier = messages.Courier(signals.stop)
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
            self._courier.tend(entry.site for entry in self._entries.values())
            self._report()
            waiting = (e.due for label, e in self._entries.items() if label not in self._jobs)
            soonest = min(waiting, default=float("inf")) - clock.now()
            # Short sleeps by the wall clock, so that a suspend or a clock change misses nothing.
            self._signals.wait(min(tick, soonest) if soonest > 0 else tick)
        systemd.tell("STOPPING=1")
        for entry in self._entries.values():
            withdraw_plan(entry.site)
        for job in self._jobs.values():
            job.control.stop.set()
        while any(job.outcome is None for job in self._jobs.values()):
            self._signals.wait(0.1)
        log.info("stopped")

    def _adopt(self, config: Config) -> None:
        sites = config.pick(self._names)
        self._listen(config.process.listen)
        entries = {}
        for site in sites:
            entry = self._entries.get(site.label)
            if entry is None or entry.site != site:
                entry = Entry(site, entry.runs if entry else Counter())
            entries[site.label] = entry
        folders = {site.output_dir for site in sites}
        for entry in self._entries.values():
            if entry.site.output_dir not in folders:
                withdraw_plan(entry.site)
        if config.process.broker != self._config.process.broker:
            self._backend = backend_for(config.process)
            for job in self._jobs.values():
                if not job.backend.runs_here:
                    job.control.stop.set()  # the old broker may never answer again
        self._config, self._entries = config, entries

    def _listen(self, address: str | None) -> None:
        earlier = self._endpoints.address if self._endpoints else None
        if address == earlier:
            return
        if self._endpoints:
            self._endpoints.close()  # first, as the new address may have the same port
            self._endpoints = None
        try:
            self._endpoints = Endpoints(address, self._view) if address else None
        except CrawlarrError:
            self._listen(earlier)
            raise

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
        self._courier.hurry()
        try:
            config = load(self._sources)
            self._adopt(config)
        except CrawlarrError as error:
            for fault in str(error).splitlines():
                log.error(f"the last good config stays: {fault}")
            if self._config_ok:
                messages.post_bad_edit([e.site for e in self._entries.values()], str(error))
            self._config_ok = False
            return
        self._config_ok = True
        logs.configure(config.process.log_format)
        log.info("config reloaded")
        for warning in config.warnings:
            log.warning(warning)

    def _start_due(self) -> None:
        at_once = self._backend.sites_at_once
        for label, entry in sorted(self._entries.items(), key=lambda item: item[1].due):
            if label in self._jobs:
                continue
            entry.follow_clock()
            if entry.due <= clock.now() and len(self._jobs) < at_once and entry.confirm_due():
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
                entry.note(job.site, outcome)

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
        sites = [self._site_view(entry) for entry in self._entries.values()]
        return View(self._is_healthy(), self._config_ok, sites)

    def _site_view(self, entry: Entry) -> SiteView:
        site, status, job = entry.site, entry.status, self._jobs.get(entry.site.label)
        if not job and self._backend.runs_here:
            status = noticing_death(site, status)
        running = bool(job or (status and status.state is RunState.RUNNING))
        due = max(entry.due, next_due(site, status))
        progress = job.control.monitor.progress if job else status.progress if status else None
        return SiteView(site.label, running, due, status, dict(entry.runs), progress)


def _check_folders(sites: tuple[Site, ...]) -> None:
    """With nowhere at all to write, staying up would only hide the fault."""
    for number, site in enumerate(sites, 1):
        try:
            return folder.prepare(site.output_dir, site.state_path)
        except CrawlarrError:
            if number == len(sites):
                raise
    return None
