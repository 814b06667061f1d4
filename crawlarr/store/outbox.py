"""The runs whose message is yet to be posted. A run is entered in the transaction that ends it."""

from crawlarr.model.records import RunId
from crawlarr.model.summary import Summary
from crawlarr.store.database import Database


class Outbox:
    """The table of those runs."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, run: RunId) -> None:
        self._db.execute("INSERT OR IGNORE INTO outbox VALUES (?)", (run,))

    def remove(self, run: RunId) -> None:
        self._db.execute("DELETE FROM outbox WHERE run = ?", (run,))

    def waiting(self) -> list[Summary]:
        """Oldest first."""
        sql = "SELECT summary FROM outbox JOIN runs ON runs.id = outbox.run ORDER BY run"
        return list(map(Summary.model_validate_json, self._db.column(sql)))
