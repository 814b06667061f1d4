"""What `crawlarr status` adds for a fleet."""

from crawlarr.model.progress import Stage
from crawlarr.model.summary import JsonModel


class RunningSite(JsonModel):
    """A run on a worker, and its progress."""

    worker: str
    stage: Stage
    hop: int
    done: int
    queued: int
    errors: int


class Overview(JsonModel):
    """The workers, and the sites that run or wait."""

    error: str | None = None
    workers: list[str] = []
    running: dict[str, RunningSite] = {}
    waiting: list[str] = []
