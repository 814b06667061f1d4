"""Start or resume a run, and crawl until it is done or told to stop."""

import asyncio
import time
from collections.abc import Callable

import structlog

from crawlarr import __version__, clock
from crawlarr.config.models import Site
from crawlarr.crawl.crawler import Crawler, StartError
from crawlarr.errors import StoppedError
from crawlarr.history.recording import record
from crawlarr.reports.summary import Summary
from crawlarr.run.control import Control
from crawlarr.store.database import Database
from crawlarr.store.records import MAX_DURATION, Run
from crawlarr.store.runs import Runs
from crawlarr.store.workspace import Workspace
from crawlarr.text import iso

log = structlog.get_logger()

_RESUME_SECONDS = 24 * 3600
_SAVE_SECONDS = 0.4


def crawl_and_record(db: Database, site: Site, control: Control) -> tuple[Run, Summary]:
    """The run, and what only the crawl knows of it."""
    runs, scope = Runs(db), site.scope_settings()
    run = runs.unfinished()
    if run and (
        (control.fresh and run.started_at < control.fresh_at)
        or run.scope != scope
        or clock.now() - run.active_at > _RESUME_SECONDS
    ):
        log.info("not resuming the interrupted run: --fresh, other scope settings, or too long ago")
        run = None
    resumed, started = run is not None, clock.now()
    run = run or runs.start(scope)
    store = Workspace(db, run, runs.published())
    if resumed:
        store.answers.forget_for_resume()
    db.commit()
    log.info("resuming" if resumed else "crawling", baseUrl=site.base_url, run=run.id)
    effort: Summary = {
        "version": __version__,
        "site": site.label,
        "baseUrl": site.base_url,
        "run": run.id,
        "resumed": resumed,
        "startedAt": iso(run.started_at),
    }

    def save() -> None:
        runs.touch(run.id)
        db.commit()

    try:
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            crawler = runner.run(_crawl(site, store, control, save))
    except StartError as error:
        runs.finish(run.id, "failed", effort | {"message": str(error)})
        runs.prune(site.keep_runs)
        db.commit()
        raise
    progress = control.progress
    progress.stage = "writing"
    runs.supersede_held()
    record(store, site.base_url, crawler.robots_error)
    save()
    return run, effort | {
        "finishedAt": iso(clock.now()),
        "seconds": round(clock.now() - started, 2),
        "counts": {
            "requests": progress.requests,
            "notModified": progress.not_modified,
            "bytes": progress.bytes,
        },
        "limitsReached": [MAX_DURATION] if crawler.out_of_time else [],
        "warnings": progress.warnings,
    }


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    try:
        import uvloop
    except ImportError:
        return None
    return uvloop.new_event_loop


async def _crawl(
    site: Site, store: Workspace, control: Control, save: Callable[[], None]
) -> Crawler:
    crawler = Crawler(site, store, control.paces, control.progress, control.fresh)
    task = asyncio.create_task(crawler.crawl())
    try:
        while not task.done():
            await asyncio.wait([task], timeout=_SAVE_SECONDS)
            control.progress.beat = time.monotonic()
            # A signal to the whole group also ends the browser, which is then no failure.
            if task.done() and control.stop.is_set() and task.exception():
                raise StoppedError
            if task.done():
                task.result()  # after a failure, nothing more is saved
            save()
            if control.stop.is_set():
                raise StoppedError
    finally:
        if task.cancel():
            await asyncio.gather(task, return_exceptions=True)
    return crawler
