"""What a run has done so far. The run writes it; any thread may read it."""

import time
from dataclasses import dataclass, field

import structlog

log = structlog.get_logger()
_MOST_WARNINGS = 50


@dataclass
class Progress:
    stage: str = "waiting"
    hop: int = 0
    done: int = 0
    queued: int = 0
    errors: int = 0
    requests: int = 0
    bytes: int = 0
    not_modified: int = 0
    started: float = field(default_factory=time.monotonic)
    beat: float = field(default_factory=time.monotonic)  # when the run last showed life
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        """Log it, and keep it for the summary."""
        if message in self.warnings:
            return
        log.warning(message)
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(message)
        elif len(self.warnings) == _MOST_WARNINGS:
            self.warnings.append("There are more warnings in the log.")
