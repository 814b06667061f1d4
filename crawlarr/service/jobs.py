"""Run sites side by side, each in a thread of its own, and tell of each outcome."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

import structlog

from crawlarr import logs
from crawlarr.config.models import Site
from crawlarr.fetch.pacing import LocalPaces
from crawlarr.run import Control, Outcome, run_site
from crawlarr.service import notify
from crawlarr.service.signals import Signals

log = structlog.get_logger()

_SITES_AT_ONCE = 32
Runner = Callable[[Site, Control], Outcome]


def _attend(site: Site, control: Control) -> Outcome:
    """A run, and the messages about it."""
    outcome = run_site(site, control)
    notify.announce(site, outcome, control.stop)
    return outcome


def runner_for(process: Site) -> tuple[Runner, float]:
    """What runs a site, and how many it can run at once."""
    if not process.broker:
        return _attend, _SITES_AT_ONCE
    from crawlarr.service.fleet.delegate import delegate

    return delegate, float("inf")


def logged_run(site: Site, control: Control, runner: Runner) -> Outcome:
    outcome = Outcome("failed", 1, "a fault in Crawlarr itself")
    with logs.for_site(site.name, site.debug):
        try:
            outcome = runner(site, control)
        except Exception as error:
            log.error("a fault in Crawlarr itself; please report it", exc_info=error)
        _log_outcome(outcome)
    return outcome


def _log_outcome(outcome: Outcome) -> None:
    summary = outcome.summary
    if outcome.state != "published":
        (log.warning if outcome.state == "interrupted" else log.error)(outcome.message)
    elif logs.is_console():
        log.info(outcome.message, seconds=summary["seconds"])
    else:
        facts = {key: summary[key] for key in ("run", "seconds", "changes", "limitsReached")}
        log.info(outcome.message, **summary["counts"], **facts)


class Job:
    """One run in the background. `done` is called from its thread."""

    def __init__(
        self, site: Site, control: Control, runner: Runner, done: Callable[[], None]
    ) -> None:
        self.site, self.control = site, control
        self.outcome: Outcome | None = None
        # A daemon thread, so that one stuck in a system call cannot keep the process from ending.
        threading.Thread(target=self._work, args=(runner, done), daemon=True).start()

    def _work(self, runner: Runner, done: Callable[[], None]) -> None:
        self.outcome = logged_run(self.site, self.control, runner)
        done()


def run_all(
    sites: Sequence[Site], fresh: bool, signals: Signals, watch: Callable[[Sequence[Job]], None]
) -> list[Job]:
    """Each site once. After a signal, those not yet started are left out."""
    paces, waiting = LocalPaces(), deque(sites)
    runner, at_once = runner_for(sites[0])
    jobs: list[Job] = []
    while True:
        running = [job for job in jobs if job.outcome is None]
        while waiting and len(running) < at_once and not signals.stop.is_set():
            jobs.append(
                Job(waiting.popleft(), Control(fresh, signals.stop, paces), runner, signals.wake)
            )
            running.append(jobs[-1])
        if not running:
            return jobs
        watch(running)
        signals.wait(0.2)
