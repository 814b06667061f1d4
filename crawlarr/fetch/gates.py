"""Answers that look like no refusal, but only point to the URL that gives a cookie."""

from crawlarr.fetch.cookies import Cookie
from crawlarr.fetch.keyring import Keyring
from crawlarr.model.enums import Verdict
from crawlarr.model.records import Answer, UrlId
from crawlarr.store.workspace import Workspace

MOVES = (301, 308)
_MOST_LINKS = 5
_MOST_BLOCKS = 15  # not words, which `keepText: false` does not keep


class Gates:
    """Tells a gate, such as "Are you 18?", from the page behind it."""

    def __init__(self, store: Workspace, keyring: Keyring) -> None:
        self._store, self._keyring = store, keyring

    def key(self, url: str, answer: Answer) -> list[Cookie]:
        """The cookies that are worth a try. Empty if the answer is no gate."""
        if not self._keyring.has_gifts or len(exits := self._exits(answer)) > _MOST_LINKS:
            return []
        cookies = self._keyring.offer_from(map(self._store.urls.text, exits), url)
        return cookies if cookies and self._blocks(url, answer) <= _MOST_BLOCKS else []

    def is_passed(self, url: str, gate: Answer, answer: Answer) -> bool:
        if answer.verdict is not Verdict.LIVE or self.key(url, answer):
            return False
        if gate.verdict is Verdict.REDIRECT:
            return True
        before, after = self._exits(gate), self._exits(answer)
        # One link for another in as much text is a switch, as from "Deutsch" to "English".
        is_swap = len(before - after) == len(after - before) == 1
        is_switch = is_swap and self._blocks(url, gate) == self._blocks(url, answer)
        return before != after and not is_switch

    def _blocks(self, url: str, answer: Answer) -> int:
        contents = self._store.contents
        text = answer.content and contents.get(answer.content).text
        return len(contents.text(text).blocks(url)) if text else 0

    def _exits(self, answer: Answer) -> set[UrlId]:
        if answer.target and answer.status in MOVES:
            return {answer.target}
        if not answer.content:
            return set()
        return set(self._store.contents.links(answer.content).linked)
