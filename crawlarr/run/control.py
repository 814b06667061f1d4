"""What a caller shares with a run while it is under way."""

import threading
from dataclasses import dataclass, field

from crawlarr.fetch.pacing import LocalPaces, Paces
from crawlarr.model.progress import Progress
from crawlarr.run.custody import Custody


@dataclass(frozen=True)
class Control:
    fresh: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    paces: Paces = field(default_factory=LocalPaces)
    progress: Progress = field(default_factory=Progress)
    custody: Custody | None = None
    fresh_at: float = float("inf")  # a run begun after this is fresh already, and may be resumed
