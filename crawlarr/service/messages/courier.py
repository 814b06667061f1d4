"""The daemon's tries between runs."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from crawlarr import clock, logs
from crawlarr.config.models import Site
from crawlarr.service.messages.delivery import retry_waiting
from crawlarr.service.messages.spool import Spool

_FIRST_WAIT, _LONGEST_WAIT = 15, 900


@dataclass
class _Round:
    """When a site's spool is next looked at."""

    due: float = 0
    wait: float = _FIRST_WAIT
    thread: threading.Thread | None = None


class Courier:
    """Sends what waits, each site in a thread, so that a slow receiver holds nothing up."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._rounds: dict[str, _Round] = {}

    def tend(self, sites: Iterable[Site]) -> None:
        for site in sites:
            turn = self._rounds.setdefault(site.label, _Round())
            if turn.due > time.monotonic() or (turn.thread and turn.thread.is_alive()):
                continue
            if Spool(site).letters():
                turn.thread = threading.Thread(target=self._send, args=(site,), daemon=True)
                turn.thread.start()
                turn.wait = min(2 * turn.wait, _LONGEST_WAIT)
            else:
                turn.wait = _FIRST_WAIT
            turn.due = time.monotonic() + clock.real_seconds(turn.wait)

    def hurry(self) -> None:
        """There is a new letter, or a receiver's URL may have been mended."""
        for turn in self._rounds.values():
            turn.due, turn.wait = 0, _FIRST_WAIT

    def _send(self, site: Site) -> None:
        with logs.for_site(site.name, site.debug):
            retry_waiting(site, self._stop)
