"""An attempt holds the site's lock, ends in an Outcome whatever happens, and keeps status.json."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import structlog

from crawlarr import clock
from crawlarr.config.models import Site
from crawlarr.errors import BusyError, CrawlarrError, StoppedError
from crawlarr.reports import folder
from crawlarr.reports.status import Status, read_status
from crawlarr.reports.summary import Summary
from crawlarr.run.control import Control
from crawlarr.run.crawling import crawl_and_record
from crawlarr.run.custody import Custody
from crawlarr.run.publishing import judge_and_publish, publish_held
from crawlarr.store.database import Database, explaining_errors
from crawlarr.store.runs import Runs
from crawlarr.text import counted

log = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    state: str  # published, held, failed, interrupted or busy
    exit_code: int
    message: str
    summary: Summary = field(default_factory=dict)
    status: Status | None = None


INTERRUPTED = Outcome("interrupted", 130, "Interrupted; the next run resumes from here.")


def run_site(site: Site, control: Control) -> Outcome:
    custody = control.custody or Custody(site)
    try:
        with custody.hold():
            status = _started(site)
            status.save(site.output_dir, custody.workbench)
            return _conclude(custody, status, _outcome(lambda: _run(custody, control), control))
    except BusyError as error:
        return Outcome("busy", error.exit_code, str(error))
    except CrawlarrError as error:
        return record_failure(site, Outcome("failed", error.exit_code, str(error)))


def record_failure(site: Site, failed: Outcome) -> Outcome:
    """For a run that could not begin."""
    with suppress(CrawlarrError):
        folder.prepare(site.output_dir, site.state_path)
    return _conclude(Custody(site), _started(site), failed)


def accept_held(custody: Custody) -> Outcome | None:
    """None when no run is held back."""
    with custody.hold():
        with custody.database() as db:
            if (run := Runs(db).held()) is None:
                return None
            summary = publish_held(db, custody, run)
            _prune(db, custody.site)
        return _conclude(custody, _started(custody.site), _of_summary(summary | {"failOn": []}))


def _run(custody: Custody, control: Control) -> Summary:
    def should_stop() -> bool:
        control.progress.beat = time.monotonic()
        return control.stop.is_set()

    with custody.database() as db:
        db.watch(should_stop)
        summary = judge_and_publish(db, custody, *crawl_and_record(db, custody.site, control))
        _prune(db, custody.site)
        return summary


def _prune(db: Database, site: Site) -> None:
    """The run is safe by now, so a failure to tidy up is only a warning."""
    try:
        with explaining_errors(db.path):
            Runs(db).prune(site.keep_runs)
            db.commit()
    except CrawlarrError as error:
        log.warning(f"old runs were not pruned: {error}")


def _outcome(work: Callable[[], Summary], control: Control) -> Outcome:
    try:
        summary = work()
    except StoppedError:
        return INTERRUPTED
    except CrawlarrError as error:
        return Outcome("failed", error.exit_code, str(error))
    except (OSError, MemoryError) as error:
        return Outcome(
            "failed", 1, f"the system refused: {str(error) or 'out of memory'}. Run again to resume"
        )
    except Exception as error:
        log.error("a fault in Crawlarr itself; please report it", exc_info=error)
        return Outcome("failed", 1, f"a fault in Crawlarr itself ({type(error).__name__})")
    for warning in summary["warnings"]:
        if warning not in control.progress.warnings:
            log.warning(warning)
    return _of_summary(summary)


def _of_summary(summary: Summary) -> Outcome:
    if summary["state"] == "held":
        return Outcome("held", 1, summary["message"], summary)
    counts = summary["counts"]
    message = (
        f"Published {counted(counts['pages'], 'page')}, with "
        f"{counted(counts['brokenLinks'], 'broken link')}."
    )
    if summary["failOn"]:
        return Outcome(
            "published", 3, f"{message} failOn holds: {', '.join(summary['failOn'])}.", summary
        )
    return Outcome("published", 0, message, summary)


def _started(site: Site) -> Status:
    lasting: dict[str, Any] = {}
    if (earlier := read_status(site.output_dir)) and earlier.base_url == site.base_url:
        kept = {"failures_in_a_row", "last_success_at", "last_success_seconds", "counts"}
        lasting = earlier.model_dump(include=kept)
    return Status(
        site=site.label,
        base_url=site.base_url,
        state="running",
        started_at=datetime.fromtimestamp(clock.now(), UTC),
        **lasting,
    )


def _conclude(custody: Custody, status: Status, outcome: Outcome) -> Outcome:
    now = datetime.fromtimestamp(clock.now(), UTC)
    update: dict[str, Any] = {
        "state": outcome.state,
        "message": outcome.message,
        "exit_code": outcome.exit_code,
        "finished_at": now,
    }
    if outcome.state == "published":
        update |= {
            "failures_in_a_row": 0,
            "last_success_at": now,
            "last_success_seconds": outcome.summary["seconds"],
            "counts": outcome.summary["counts"],
        }
    elif outcome.state != "interrupted":
        update["failures_in_a_row"] = status.failures_in_a_row + 1
    status = status.model_copy(update=update)
    status.save(custody.site.output_dir, custody.workbench)
    return replace(outcome, status=status)
