"""How a run gets a site's folders to itself."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from crawlarr.config.models import Site
from crawlarr.reports import folder
from crawlarr.store.database import Database, open_to_write
from crawlarr.store.lock import locked


class Custody:
    """The site's lock and database on one machine. A backend may have its own way."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.scratch = site.output_dir  # where output is written before it is moved into place

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Raises BusyError while another run has the site."""
        folder.prepare(self.site.output_dir, self.site.state_path)
        with locked(self.site.state_path):
            yield

    def database(self) -> AbstractContextManager[Database]:
        return open_to_write(self.site.state_path)

    def confirm(self) -> None:
        """Called just before publishing. It raises StoppedError if the site is no longer ours."""

    def commit(self, db: Database) -> None:
        """Make a run's verdict last. If this fails, the next run knows nothing of it."""
        db.commit()
