"""Release 1.0.0 sent every cookie to every page, so what it stored may be in another language."""

from contextlib import suppress

from crawlarr.crawl.stand_in import old_and_new
from crawlarr.extract import facts
from crawlarr.extract.likeness import likeness
from crawlarr.fetch.session import Session
from crawlarr.fetch.trials import UnsureError
from crawlarr.model.records import UrlId
from crawlarr.store.workspace import Workspace

_TRIED = 3


class LostPreference:
    """Tells pages that merely lost such a cookie's words from pages that show a notice."""

    def __init__(self, store: Workspace, session: Session) -> None:
        self._store, self._keyring = store, session.keyring
        self._gates, self._trials = session.gates, session.trials

    async def explains(self, url_ids: list[UrlId]) -> bool:
        """Whether the later cookies bring back what the release had for some of these pages."""
        if self._keyring.has_later_cookies:
            for url in sorted(map(self._store.urls.text, url_ids))[-_TRIED:]:
                with suppress(UnsureError):
                    if await self._comes_back(self._store.urls.id(url), url):
                        return True
        return False

    async def _comes_back(self, url_id: UrlId, url: str) -> bool:
        old, answer = old_and_new(self._store, url_id)[0], self._store.answers.get(url_id)
        cookies = self._keyring.unsent(url)
        if not (old and old.is_from_format_1 and answer and cookies):
            return False
        now = self._gates.view(url, answer)
        then = await self._trials.view_with(url, cookies)
        if not (now and then.is_page and then.differs(now)):
            return False
        # The release may have had a third language, in which only a title's numbers are the same.
        title = old.facts[facts.title]
        numbers = likeness(title, "http://site/").references
        is_same_number = (
            bool(numbers) and numbers == likeness(then.title, "http://site/").references
        )
        return then.title == title or is_same_number
