"""Send digests and heartbeats. A delivery that fails never fails the crawl."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import structlog
from yarl import URL

from crawlarr import clock
from crawlarr.config.models import Site
from crawlarr.errors import UsageError
from crawlarr.fetch import failures
from crawlarr.fetch.network import Network
from crawlarr.model.enums import RunState
from crawlarr.reports.folder import replace_file
from crawlarr.run import Outcome
from crawlarr.service.digest import Digest, compose, compose_test
from crawlarr.web import hosts, urls

log = structlog.get_logger()

_WAITS = (1, 3)  # before the second and third try
_TIMEOUT = 10
_WELL = RunState.PUBLISHED
_unsaved: dict[Path, str] = {}  # so that a daemon with a full disk does not repeat itself


def announce(site: Site, outcome: Outcome, stop: threading.Event) -> None:
    if outcome.state in (RunState.INTERRUPTED, RunState.BUSY):
        return
    if site.heartbeat_url:
        address = urlsplit(site.heartbeat_url.get_secret_value())
        if outcome.state != _WELL:
            address = address._replace(path=address.path.rstrip("/") + "/fail")
        _deliver("heartbeat", partial(_request, site, address.geturl(), None), stop)
    if not site.notify:
        return
    happened = list(outcome.summary.happened) if outcome.summary and outcome.state == _WELL else []
    if outcome.state != _last_announced(site):
        happened.insert(0, "recovered" if outcome.state == _WELL else outcome.state)
    events = [event for event in happened if event in site.notify.events]
    # An alarm that reached nobody is raised again after the next run.
    if not events or any(send(site, compose(site, outcome, events), stop)):
        mark_announced(site, outcome.state)


def send(site: Site, digest: Digest, stop: threading.Event) -> list[bool]:
    """Whether it arrived, for each receiver."""
    assert site.notify
    receivers: dict[str, Callable[[], str | None]] = {}
    if site.notify.webhook:
        receivers["webhook"] = partial(
            _request, site, site.notify.webhook.get_secret_value(), digest.payload
        )
    for number, address in enumerate(site.notify.apprise, 1):
        receivers[f"Apprise URL {number}"] = partial(_apprise, address.get_secret_value(), digest)
    return [_deliver(name, attempt, stop) for name, attempt in receivers.items()]


def send_test(sites: Sequence[Site]) -> list[bool]:
    """One message to each receiver, however many sites share it."""
    distinct = {
        s.notify: s for s in reversed(sites) if s.notify and (s.notify.webhook or s.notify.apprise)
    }
    if not distinct:
        raise UsageError("the config names no receiver; set `webhook` or `apprise` under `notify`")
    never = threading.Event()
    return [sent for site in distinct.values() for sent in send(site, compose_test(site), never)]


def mark_announced(site: Site, state: str) -> None:
    path = site.state_path / "announced"
    _unsaved[path] = state
    with suppress(OSError):
        replace_file(path, state)
        del _unsaved[path]


def _last_announced(site: Site) -> str:
    path = site.state_path / "announced"
    try:
        return _unsaved.get(path) or path.read_text() or _WELL
    except (OSError, ValueError):
        return _WELL


def _deliver(name: str, attempt: Callable[[], str | None], stop: threading.Event) -> bool:
    """`attempt` gives what went wrong. The receiver's address is a secret, so it goes by name."""
    problem = attempt()
    for wait in _WAITS:
        if problem is None:
            break
        log.warning(f"{name}: not delivered ({problem}); trying again")
        if stop.wait(clock.real_seconds(wait)):
            break
        problem = attempt()
    if problem:
        log.error(f"{name}: not delivered ({problem}). Check its URL and that it is up")
    return problem is None


def _request(site: Site, url: str, payload: dict[str, Any] | None) -> str | None:
    async def request() -> int:
        network, target = (
            Network(site, allows_private=True),
            urls.split(urls.resolve(url, "") or ""),
        )
        proxy = None if hosts.is_private(target.host) else network.proxy_for(target)
        async with (
            asyncio.timeout(_TIMEOUT),
            aiohttp.ClientSession(connector=network.connector(bool(proxy))) as session,
            session.request(
                "POST" if payload else "GET",
                URL(url, encoded=True),
                json=payload,
                proxy=proxy,
                allow_redirects=not payload,  # a redirected POST would arrive as an empty GET
            ) as answer,
        ):
            return answer.status

    try:
        status = asyncio.run(request())
    except Exception as error:
        return failures.classify(error, _TIMEOUT)[1]
    return None if 200 <= status < 300 else f"HTTP {status}"


def _apprise(address: str, digest: Digest) -> str | None:
    import apprise

    sender = apprise.Apprise()
    if not sender.add(address):
        return "Apprise does not understand it"
    # Said to be text, so that Apprise escapes it for services that take HTML.
    sent = sender.notify(digest.text, digest.title, body_format=apprise.NotifyFormat.TEXT)
    return None if sent else "the service refused it or did not answer"
