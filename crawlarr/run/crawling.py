"""Start or resume a run, and crawl until it is done or told to stop."""

import asyncio
import time
from dataclasses import replace

import structlog
import uvloop

from crawlarr import __version__, clock
from crawlarr.config.models import Site
from crawlarr.crawl.crawler import Crawler, CrawlResult
from crawlarr.crawl.start import StartError
from crawlarr.crawl.traps.advice import EarlyWarning, advise
from crawlarr.errors import StoppedError
from crawlarr.fetch.caching import login_mark
from crawlarr.fetch.login_form import LoginError
from crawlarr.history.recording import record
from crawlarr.model.progress import Stage
from crawlarr.model.summary import RunHeader
from crawlarr.model.warnings import Warnings
from crawlarr.reports import strays
from crawlarr.reports.summary import CrawlStats
from crawlarr.reports.tables import read_sitemap_csv
from crawlarr.run.control import Control
from crawlarr.store.database import Database
from crawlarr.store.pruning import prune
from crawlarr.store.robots import RobotsHistory
from crawlarr.store.runs import Run, Runs
from crawlarr.store.workspace import Workspace
from crawlarr.text import iso

log = structlog.get_logger()

_SAVE_SECONDS = 0.4


def crawl_and_record(db: Database, site: Site, control: Control) -> tuple[Run, CrawlStats]:
    runs, started, warnings = Runs(db), time.monotonic(), Warnings()
    resumed = _resumable(runs, site, control)
    run = resumed or runs.start(site.scope_settings(), login_mark(site))
    store = Workspace(db, run, runs.published())
    store.start_urls = store.urls.ids(site.read_start_urls())
    if resumed:
        store.forget_for_resume()
    if not store.published:
        store.last_output.fill(store.urls, read_sitemap_csv(site.output_dir))
        if store.last_output:
            warnings.add(
                f"{site.state_path} has no published run, so the history starts again. The guard "
                "compares this run with the published sitemap.csv."
            )
    if not site.keep_text:
        store.contents.drop_words()
    db.commit()
    log.info("resuming" if resumed else "crawling", baseUrl=site.base_url, run=run.id)
    if warning := _stray_history(site, runs):
        warnings.add(warning)
    header = RunHeader(
        version=__version__,
        site=site.label,
        base_url=site.base_url,
        run=run.id,
        resumed=resumed is not None,
        started_at=iso(run.started_at),
    )
    try:
        result = uvloop.run(_crawl(site, store, control, warnings))
    except (StartError, LoginError) as error:
        runs.fail(header.model_copy(update={"message": str(error)}))
        prune(db, site.keep_runs)
        db.commit()
        raise
    control.monitor.show(replace(control.monitor.progress, stage=Stage.WRITING))
    runs.supersede_held()
    record(store, site.base_url, result.unreadable_robots)
    RobotsHistory(db).record(run.id, store.published_id, result.robots_rules)
    _save(store)
    return run, CrawlStats(
        header=header,
        finished_at=iso(clock.now()),
        seconds=round(time.monotonic() - started, 2),
        requests=result.requests,
        not_modified=result.not_modified,
        bytes=result.bytes,
        out_of_time=result.out_of_time,
        warnings=warnings.kept,
        traps=advise(store),
        observations=result.observations,
    )


def _stray_history(site: Site, runs: Runs) -> str | None:
    if published := runs.published():
        return strays.replaced_site(site, published.summary.base_url)
    return strays.history_elsewhere(site)


def _resumable(runs: Runs, site: Site, control: Control) -> Run | None:
    run = runs.unfinished()
    if run and (
        (control.fresh and run.started_at < control.fresh_at)
        or clock.is_to_come(run.active_at)
        or run.scope != site.scope_settings()
        or run.login != login_mark(site)
        or run.is_too_old_to_resume
    ):
        log.info(
            "not resuming the interrupted run: --fresh, other scope settings or login, "
            "or too long ago"
        )
        return None
    return run


def _save(store: Workspace) -> None:
    Runs(store.db).touch(store.run.id)
    store.db.commit()


async def _crawl(site: Site, store: Workspace, control: Control, warnings: Warnings) -> CrawlResult:
    """Beside the crawl, save its work and show its progress."""
    crawler = Crawler(site, store, control.paces, warnings, control.fresh)
    task, early_warning = asyncio.create_task(crawler.crawl()), EarlyWarning(store)
    try:
        while not task.done():
            control.monitor.show(crawler.progress())
            await asyncio.wait([task], timeout=_SAVE_SECONDS)
            # A signal to the whole group also ends the browser, which is then no failure.
            if task.done() and control.stop.is_set() and task.exception():
                raise StoppedError
            if task.done():
                task.result()  # after a failure, nothing more is saved
            _save(store)
            if control.stop.is_set():
                raise StoppedError
            if not task.done():
                early_warning.consider(crawler.progress().done)
    finally:
        if task.cancel():
            await asyncio.gather(task, return_exceptions=True)
    control.monitor.show(crawler.progress())
    return task.result()
