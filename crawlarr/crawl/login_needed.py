"""Say so when baseUrl leads to a login form, and there is no `login`."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlarr.config.models import Site
from crawlarr.crawl.start import StartError
from crawlarr.extract import facts
from crawlarr.fetch.login_form import DENIALS
from crawlarr.model.warnings import Warnings
from crawlarr.store.workspace import Workspace
from crawlarr.web import logins, urls

_FEW_WORDS = 100  # a page with more has the form beside what it is about


@contextmanager
def noticing_login(site: Site, store: Workspace, warnings: Warnings) -> Iterator[None]:
    """Words the error of a run that fails anyway. One that could be published only warns."""
    form = None if site.login else _form_at_start(site, store)
    message = form and (
        f"login needed: baseUrl redirects to the login form at {form.partition('?')[0]}. "
        "Set `login` to that `url` and the form's `fields`."
    )
    try:
        yield
    except StartError:
        if message:
            raise StartError(message) from None
        raise
    if message:
        warnings.add(message)


def _form_at_start(site: Site, store: Workspace) -> str | None:
    start = store.urls.id(site.base_url)
    *redirects, (url_id, answer) = store.answers.chain(start, through_walls=True)
    if not redirects or not urls.is_web_url(url := store.urls.text(url_id)):
        return None
    is_called_login = logins.names_login(url) and not logins.names_login(site.base_url)
    if answer is None or answer.status in DENIALS:  # on another site, or not open to robots
        return url if is_called_login else None
    if not answer.content or not store.contents.get(answer.content).facts[facts.asks_password]:
        return None
    is_temporary = any(each and each.status in (302, 303, 307) for _, each in redirects)
    has_few_words = store.contents.signature(answer.content).words < _FEW_WORDS
    return url if is_called_login or (is_temporary and has_few_words) else None
