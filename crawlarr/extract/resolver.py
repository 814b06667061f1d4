"""Turn a page's references into URLs. It is a third of parsing, so results are reused."""

from functools import lru_cache

from crawlarr import limits
from crawlarr.web import urls

_CACHED_LINK_BYTES = 4 * limits.MB


class Resolver:
    """Resolves each distinct reference once per folder."""

    def __init__(self, cleaner: urls.Cleaner) -> None:
        self.cleaner = cleaner
        self._folders: dict[tuple[str, str], dict[str, str]] = {}
        self._cached_bytes = 0

    def resolve_all(
        self, base: str, codec: str, references: dict[str, str]
    ) -> tuple[dict[str, str], bool]:
        """Each URL with its first link text, and whether all of them fitted."""
        if self._cached_bytes > _CACHED_LINK_BYTES:
            self._folders, self._cached_bytes = {}, 0
        origin, folder = urls.split(base).origin, base.partition("?")[0].rpartition("/")[0]
        known = self._folders.setdefault((folder, codec), {})
        self._cached_bytes += len(base)
        found: dict[str, str] = {}
        room = limits.LINK_BYTES_PER_PAGE
        for reference, text in references.items():
            url = known.get(reference)
            if url is None:
                url = urls.resolve_rooted(origin, reference)
            if url is None:
                plain = urls.resolve_plain(folder, reference)
                url = self.cleaner.clean(plain or urls.resolve(base, reference, codec) or "")
                if plain or _depends_on_folder_alone(reference):
                    known[reference] = url
                    self._cached_bytes += len(reference) + len(url)
            if not found.get(url):
                found[url] = text
                if (room := room - len(url)) < 0:
                    break
        found.pop("", None)
        return found, room >= 0


def _depends_on_folder_alone(reference: str) -> bool:
    # "", "?page=2" and "http:" all keep the page's own file name.
    path = reference.partition("#")[0].partition("?")[0].strip(urls.CONTROLS_AND_SPACE)
    return bool(path) and not path.endswith(":")


@lru_cache(maxsize=64)
def resolver_for(
    keep_query: bool, ignore_params: tuple[str, ...], session_ids: tuple[urls.SessionId, ...]
) -> Resolver:
    return Resolver(urls.Cleaner(keep_query, ignore_params, session_ids))
