"""A worker's own folders within a site's. A run without `broker` must know them too."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from crawlarr.errors import BusyError
from crawlarr.run import Custody
from crawlarr.store.lock import is_locked

LEASE_PREFIX = ".lease-"  # the one in stateDir is kept locked


class YieldingCustody(Custody):
    """For a run on this machine: it gives way to a worker, and tidies up after a dead one."""

    @contextmanager
    def hold(self) -> Iterator[None]:
        with super().hold():
            if any(map(is_locked, self.site.state_path.glob(f"{LEASE_PREFIX}*"))):
                raise BusyError
            for parent in (self.site.state_path, self.site.output_dir):
                for abandoned in parent.glob(f"{LEASE_PREFIX}*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            yield
