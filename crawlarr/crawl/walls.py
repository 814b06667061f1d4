"""Redirects that stand in front of a page, and are no move of it."""

from collections import defaultdict
from urllib.parse import unquote

from crawlarr.fetch.cookies import Jar
from crawlarr.model.enums import Problem, Verdict
from crawlarr.model.records import UrlId
from crawlarr.store.answers import Answers
from crawlarr.store.workspace import Workspace
from crawlarr.web import urls

_LOGIN_WALL_PAGES = 3


class CookieWalls:
    """Finds redirects that came back to one of their own URLs after a cookie was set."""

    def __init__(self, answers: Answers, cookies: Jar) -> None:
        self._answers, self._cookies = answers, cookies
        self._tried_with: dict[tuple[UrlId, UrlId | None], int] = {}

    def worth_another_request(self, source: UrlId, target: UrlId) -> list[UrlId]:
        if not (cookies := len(list(self._cookies))):
            return []
        chain = list(self._answers.chain(target))
        answers = [answer for _, answer in chain if answer and answer.verdict is Verdict.REDIRECT]
        if len(answers) < len(chain) or (chain[-1][0], answers[-1].target) != (source, target):
            return []
        wall = answers[0].target
        if self._tried_with.get((target, wall), 0) >= cookies:
            return []
        stopped = {target}
        if wall and wall != target:  # other pages that met this wall will get through too
            stopped.update(self._answers.redirecting_to(wall))
        self._tried_with.update({(url_id, wall): cookies for url_id in stopped})
        return sorted(stopped)


def mark_login_walls(store: Workspace) -> bool:
    """Live pages that now all redirect to one place are unverified. True if any were marked."""
    behind: dict[str, list[UrlId]] = defaultdict(list)
    known_walls = set()
    for url_id, url, target, earlier_target in store.frontier.newly_temporary_redirects():
        behind[_wall(url, target)].append(url_id)
        if earlier_target:
            known_walls.add(_wall(url, earlier_target))
    marked = False
    for wall, url_ids in behind.items():
        if len(url_ids) < _LOGIN_WALL_PAGES and wall not in known_walls:
            continue
        for url_id in url_ids:
            if (answer := store.answers.get(url_id)) and answer.verdict is Verdict.REDIRECT:
                walled = answer._replace(
                    verdict=Verdict.UNVERIFIED,
                    problem=Problem.LOGIN_WALL,
                    error=f"behind a login wall at {wall}",
                )
                store.answers.save(url_id, walled)
                marked = True
    return marked


def _wall(url: str, target: str) -> str:
    """`/login?next=/a` and `/login?next=/b` are one wall."""
    page, _, query = target.partition("?")
    return page if urls.split(unquote(url)).path in unquote(unquote(query)) else target
