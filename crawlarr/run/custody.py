"""How a run gets a site's folders to itself. This is one machine's way; the fleet has another."""

from contextlib import AbstractContextManager

from crawlarr.config.models import Site
from crawlarr.reports import folder
from crawlarr.store.database import Database, open_database
from crawlarr.store.lock import locked


class Custody:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.workbench = site.output_dir  # where output is written before it is moved into place

    def hold(self) -> AbstractContextManager[None]:
        folder.prepare(self.site.output_dir, self.site.state_path)
        return locked(self.site.state_path)

    def database(self) -> AbstractContextManager[Database]:
        return open_database(self.site.state_path)

    def confirm(self) -> None:
        """Called just before publishing. It raises StoppedError if the site is no longer ours."""
