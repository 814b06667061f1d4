"""The parts of the store, bound to the run that is under way."""

from crawlarr.store.answers import Answers
from crawlarr.store.database import Database
from crawlarr.store.frontier import Frontier
from crawlarr.store.records import Run
from crawlarr.store.urls import Urls


class Workspace:
    def __init__(self, db: Database, run: Run, published: Run | None) -> None:
        self.db, self.run, self.published = db, run, published
        self.comparable = published is not None and published.scope == run.scope
        self.urls = Urls(db)
        self.answers = Answers(db, self.urls, run, published)
        self.frontier = Frontier(db, run, published)
