"""A site's kept runs, for the commands that read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawlarr.config.models import Site
from crawlarr.errors import CrawlarrError, UsageError
from crawlarr.model.records import RunId
from crawlarr.query.snapshot import Snapshot
from crawlarr.store.database import Database, open_to_read
from crawlarr.store.runs import Run, Runs


class Archive:
    """The way from a run's number to its Snapshot."""

    def __init__(self, db: Database, site: Site) -> None:
        self._db, self._site, self._runs = db, site, Runs(db)

    def runs(self) -> list[Run]:
        """Oldest first."""
        return self._runs.all()

    def published_runs(self) -> list[Run]:
        return self._runs.all_published()

    def held(self) -> Run | None:
        return self._runs.held()

    def latest(self) -> Snapshot:
        if not (run := self._runs.published()):
            raise CrawlarrError("no run has been published yet; `crawlarr status` says why")
        return self._snapshot(run, self._runs.published_before(run.id))

    def between(self, first: RunId | None, second: RunId | None) -> Snapshot:
        """The later of two runs, compared with the earlier. By default the last two published.

        Where no later run is published, a held one stands in.
        """
        published = [run.id for run in self.published_runs()]
        held = self._runs.held()
        kept = [*published, held.id] if held else published
        for number in (first, second):
            if number is not None and number not in kept:
                choices = ", ".join(map(str, kept)) or "none yet"
                raise UsageError(f"run {number} has no kept results; choose from {choices}")
        usual = published if len(published) > 1 else kept
        if first is None and len(usual) < 2:
            raise CrawlarrError("there is nothing to compare until two runs have been published")
        first = first or usual[-2]
        if second is None:
            second = kept[-1] if [first] == published[-1:] else (published or kept)[-1]
        before, after = sorted([first, second])
        return self._snapshot(self._runs.get(after), self._runs.get(before))

    def at(self, run: RunId, compared_with: RunId | None) -> Snapshot:
        """Each is published, or is the held run that could be."""
        earlier = self._with_results(compared_with) if compared_with else None
        return self._snapshot(self._with_results(run), earlier)

    def _with_results(self, number: RunId) -> Run:
        run = self._runs.published_before(number + 1)
        if not (run and run.id == number):
            run = self.held()
        if not (run and run.id == number):
            raise CrawlarrError(f"run {number} has no kept results")
        return run

    def _snapshot(self, run: Run, compared_with: Run | None) -> Snapshot:
        return Snapshot(self._db, run, compared_with, self._site.muting(run.started_at))


@contextmanager
def open_archive(folder: Path, site: Site, is_shared: bool = False) -> Iterator[Archive]:
    with open_to_read(folder, is_shared) as db:
        yield Archive(db, site)
