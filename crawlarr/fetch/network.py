"""How a URL is reached: through which proxy, with what trust, and whether at all."""

import asyncio
import socket
import ssl
from functools import cached_property
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp

from crawlarr.config import values
from crawlarr.config.models import Site
from crawlarr.errors import UsageError
from crawlarr.fetch.lookups import PrivateAddressError, PublicResolver, Resolver
from crawlarr.fetch.sockets import Connector
from crawlarr.web import hosts
from crawlarr.web.urls import Parts

_SCREENED_AT_ONCE = 16


class Network:
    """A site's proxy and TLS settings, and the rule on private addresses."""

    def __init__(self, site: Site, allows_private: bool) -> None:
        self._site = site
        self._allows_private = allows_private
        self._screener = PublicResolver(_SCREENED_AT_ONCE)
        self._proxies = {} if site.proxy else getproxies_environment()
        for scheme in self._proxies.keys() & {"http", "https"}:
            try:
                self._proxies[scheme] = values.proxy_url(self._proxies[scheme])
            except ValueError as error:
                raise UsageError(f"{scheme.upper()}_PROXY: {error}") from None

    async def refuses_host(self, url: Parts) -> bool:
        if self.refuses_address(url):
            return True
        if self._allows_private or self.proxy_for(url) or hosts.is_address(url.host):
            return False
        try:
            async with asyncio.timeout(self._site.timeout):
                await self._screener.resolve(url.host, 0, socket.AF_UNSPEC)
        except (OSError, UnicodeError) as error:
            return isinstance(error, PrivateAddressError)
        return False

    def refuses_address(self, url: Parts) -> bool:
        """Resolving a URL has turned every odd spelling of an address into the usual one."""
        return not self._allows_private and hosts.is_private(url.host)

    def proxy_for(self, url: Parts) -> str | None:
        if self._site.proxy:
            return self._site.proxy.get_secret_value()
        if url.scheme in self._proxies and not proxy_bypass_environment(
            url.authority, self._proxies
        ):
            return self._proxies[url.scheme]
        return None

    def connector(self, proxied: bool) -> aiohttp.TCPConnector:
        guarded = not (proxied or self._allows_private)  # the proxy itself may be private
        # A look-up that hangs keeps its thread after its request has timed out.
        resolver = (PublicResolver if guarded else Resolver)(2 * self._site.max_connections)
        return Connector(limit=0, resolver=resolver, ssl=self._tls, ttl_dns_cache=300)

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        if not (self._site.verify_tls and self._site.ca_file):
            return self._site.verify_tls
        context = ssl.create_default_context()
        context.load_verify_locations(self._site.ca_file)
        # Python 3.13 added checks that browsers do not make, and that intranet certificates fail.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context
