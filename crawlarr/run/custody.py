"""How a run gets a site's folders to itself. This is one machine's way; the fleet has another."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from crawlarr.config.models import Site
from crawlarr.errors import BusyError
from crawlarr.reports import folder
from crawlarr.store.database import Database, open_database
from crawlarr.store.lock import is_locked, locked

LEASE_PREFIX = ".lease-"  # a worker's own folder, which it keeps locked


class Custody:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.workbench = site.output_dir  # where output is written before it is moved into place

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._locked():
            if any(map(is_locked, self.site.state_path.glob(f"{LEASE_PREFIX}*"))):
                raise BusyError
            for parent in (self.site.state_path, self.site.output_dir):
                for abandoned in parent.glob(f"{LEASE_PREFIX}*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            yield

    def _locked(self) -> AbstractContextManager[None]:
        folder.prepare(self.site.output_dir, self.site.state_path)
        return locked(self.site.state_path)

    def database(self) -> AbstractContextManager[Database]:
        return open_database(self.site.state_path)

    def confirm(self) -> None:
        """Called just before publishing. It raises StoppedError if the site is no longer ours."""
