"""What a run's user should know, though it is no change of the site."""

import structlog

log = structlog.get_logger()
_MOST = 50


class Warnings:
    """Logs each warning once, and keeps the first for the summary."""

    def __init__(self) -> None:
        self.kept: list[str] = []

    def add(self, message: str) -> None:
        if message in self.kept:
            return
        log.warning(message)
        if len(self.kept) < _MOST:
            self.kept.append(message)
        elif len(self.kept) == _MOST:
            self.kept.append("There are more warnings in the log.")
