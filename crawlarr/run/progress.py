"""While a run lasts, tell the log and status.json how far it is."""

import contextvars
import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import structlog

from crawlarr import clock
from crawlarr.model.progress import Monitor
from crawlarr.reports.status import Status
from crawlarr.run.custody import Custody

log = structlog.get_logger()

_SAVE_SECONDS = 5
_SAVES_PER_LOG_LINE = 6


@contextmanager
def telling_progress(custody: Custody, status: Status, monitor: Monitor) -> Iterator[None]:
    """From a thread, since the run's own is busy for long stretches while it writes."""
    ended = threading.Event()

    def tell() -> None:
        saved = None
        for beat in itertools.count(1):
            if ended.wait(clock.real_seconds(_SAVE_SECONDS)):
                return
            progress = monitor.progress
            if progress != saved:
                current = status.model_copy(update={"progress": progress})
                current.save(custody.site.output_dir, custody.scratch)
                saved = progress
            if beat % _SAVES_PER_LOG_LINE == 0:
                log.info("progress", **asdict(progress))

    # The context names the site in the log.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(tell,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
