"""After a site has moved to a new origin, which new URL continues which old one."""

from crawlarr.model.records import RunId, UrlId
from crawlarr.store.database import Database


class Renames:
    """A temporary table of old and new ids, for the URLs of the run `before`."""

    def __init__(self, db: Database, before: RunId, after: RunId) -> None:
        self._db, self._before = db, before
        self._table = f"renames_{before}_{after}"
        db.execute(
            f"CREATE TEMP TABLE IF NOT EXISTS {self._table}"
            " (old INTEGER PRIMARY KEY, new INTEGER UNIQUE)"
        )

    def fill(self, old_origin: str, new_origin: str) -> None:
        """For the new URLs that have an id. One that the run crawled itself continues itself."""
        crawled = "since <= ?3 AND until > ?3 AND reason IS NULL"
        self._db.execute(
            f"INSERT OR IGNORE INTO {self._table} SELECT u.id, t.id FROM history h"
            " JOIN urls u ON u.id = h.url"
            " JOIN urls t ON t.url = ?2 || substr(u.url, length(?1) + 1)"
            f" WHERE {crawled} AND substr(u.url, 1, length(?1)) = ?1"
            f" AND NOT EXISTS (SELECT 1 FROM history WHERE url = t.id AND {crawled})",
            (old_origin + "/", new_origin + "/", self._before),
        )

    def old_sql(self, new: str) -> str:
        """SQL for the old id of the new one in that column, or NULL."""
        return f"(SELECT old FROM {self._table} WHERE new = {new})"

    def new_sql(self, old: str) -> str:
        return f"(SELECT new FROM {self._table} WHERE old = {old})"

    def old(self, url_id: UrlId | None) -> UrlId | None:
        found: UrlId | None = self._db.value(f"SELECT {self.old_sql('?')}", (url_id,))
        return found or url_id

    def new(self, url_id: UrlId | None) -> UrlId | None:
        found: UrlId | None = self._db.value(f"SELECT {self.new_sql('?')}", (url_id,))
        return found or url_id
