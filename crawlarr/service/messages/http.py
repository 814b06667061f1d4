"""One request to a webhook or a heartbeat URL."""

import asyncio
from typing import Any

import aiohttp
from yarl import URL

from crawlarr.config.models import Site
from crawlarr.fetch import failures
from crawlarr.fetch.network import Network
from crawlarr.web import hosts, urls

_TIMEOUT = 10
_HEALTHCHECKS_REFUSALS = (b"OK (not found)", b"OK (rate limited)")  # each with status 200


def request(site: Site, url: str, payload: dict[str, Any] | None = None) -> str | None:
    """A POST with a payload, or else a GET. It gives what went wrong."""
    try:
        status, body = asyncio.run(_exchange(site, url, payload))
    except Exception as error:
        return failures.classify(error, _TIMEOUT)[1]
    if not 200 <= status < 300:
        return f"HTTP {status}"
    return f'it answered "{body.decode()}"' if body in _HEALTHCHECKS_REFUSALS else None


async def _exchange(site: Site, url: str, payload: dict[str, Any] | None) -> tuple[int, bytes]:
    trusting = site.model_copy(update={"verify_tls": site.verifies_receivers})
    network = Network(trusting, allows_private=True)
    target = urls.split(urls.resolve(url, "") or "")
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
        return answer.status, (await answer.content.read(64)).strip()
