"""Stop in good time on SIGTERM and Ctrl-C."""

import os
import queue
import signal
import threading
from contextlib import suppress
from types import FrameType

_GRACE_SECONDS = 4


class Signals:
    """The main thread sleeps in `wait`; a signal or a finished run wakes it."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.exit_code = 0
        self.hung_up = False
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe within a signal handler

    def catch(self, *, stays_up: bool) -> None:
        """Unless it stays up, the exit code after a signal is the shell's: 128 and its number."""

        def on_stop(number: int, _: FrameType | None) -> None:
            if self.stop.is_set():
                return
            self.exit_code = 0 if stays_up else 128 + number
            self.stop.set()
            # Progress is saved all along, so ending a run that is slow to stop loses nothing.
            signal.signal(signal.SIGALRM, lambda *_: os._exit(self.exit_code))
            signal.alarm(_GRACE_SECONDS)
            self.wake()

        def on_hangup(*_: object) -> None:
            self.hung_up = True
            self.wake()

        signal.signal(signal.SIGINT, on_stop)
        signal.signal(signal.SIGTERM, on_stop)
        if stays_up:
            signal.signal(signal.SIGHUP, on_hangup)

    def wake(self) -> None:
        self._wakes.put(None)

    def wait(self, seconds: float) -> None:
        with suppress(queue.Empty):
            self._wakes.get(timeout=max(seconds, 0))
