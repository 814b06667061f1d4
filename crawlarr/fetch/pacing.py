"""When the next request to a host may start. Sites that share a host share its pace."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

_FORGET_ABOVE = 10_000
# A site that waits asks again every second. Its gap is dropped when it has not for this long.
GAP_LAPSES_SECONDS = 5


class Paces(Protocol):
    """Keeps the time of each host's last request."""

    async def claim(self, host: str, gap: float) -> float:
        """0 when a request may start now, which is then counted; else the seconds to wait."""

    async def pause(self, host: str, seconds: float) -> None: ...


@dataclass(slots=True)
class _Pace:
    """One host's times."""

    last_start: float = float("-inf")
    paused_until: float = float("-inf")
    gap: float = 0  # the longest that a site still asks for
    gap_asked_at: float = float("-inf")

    @property
    def ready_at(self) -> float:
        return max(self.last_start + self.gap, self.paused_until)


class LocalPaces:
    """For the sites of one process, each of which runs in a thread of its own."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._hosts: dict[str, _Pace] = {}
        self._lock = threading.Lock()
        self._forget_at = _FORGET_ABOVE

    async def claim(self, host: str, gap: float) -> float:
        with self._lock:
            now, pace = self._clock(), self._pace(host)
            # A slower site's gap holds for all, or a faster one would never let it have a turn.
            if gap >= pace.gap or now > pace.gap_asked_at + GAP_LAPSES_SECONDS:
                pace.gap, pace.gap_asked_at = gap, now
            if now < pace.ready_at:
                return pace.ready_at - now
            pace.last_start, pace.gap = now, gap
            return 0

    async def pause(self, host: str, seconds: float) -> None:
        with self._lock:
            pace = self._pace(host)
            pace.paused_until = max(pace.paused_until, self._clock() + seconds)

    def _pace(self, host: str) -> _Pace:
        if host not in self._hosts:
            if len(self._hosts) > self._forget_at:
                long_ago = self._clock() - 3600
                self._hosts = {h: p for h, p in self._hosts.items() if p.ready_at > long_ago}
                self._forget_at = len(self._hosts) + _FORGET_ABOVE
            self._hosts[host] = _Pace()
        return self._hosts[host]
