"""Slow down whoever tries key after key."""

import asyncio
import ipaddress
import time

import structlog

from crawlarr import clock
from crawlarr.service.web.credentials import is_same
from crawlarr.service.web.refusal import Refusal

log = structlog.get_logger()

LONGEST_WAIT = 5  # seconds
_FREE_TRIES = 5
_MOST_PEERS = 1000


class Guesses:
    """After a few wrong keys, an address gets one answer a second.

    A right key waits too, or a quick answer would give it away. Only the socket says who asks,
    since anyone can write X-Forwarded-For.
    """

    def __init__(self) -> None:
        self._forgiven_at: dict[str, float] = {}

    async def is_right(self, given: str, key: str, address: str) -> bool:
        now, second = time.monotonic(), clock.real_seconds(1)
        peer = self._peer(address, now)
        debt = max(self._forgiven_at.get(peer, now) - now, 0)
        wait = debt - _FREE_TRIES * second
        if wait > LONGEST_WAIT * second:
            raise Refusal(429, "Too many wrong keys. Try again in a few seconds.")
        if not (is_right := is_same(given, key)):
            self._forgiven_at[peer] = now + debt + second
            if not debt:
                log.warning("a wrong apiKey was tried", address=address)
        await asyncio.sleep(max(wait, 0))
        return is_right

    def _peer(self, address: str, now: float) -> str:
        """One IPv6 network is one peer, and so are all that come when the table is full."""
        if len(self._forgiven_at) >= _MOST_PEERS:
            self._forgiven_at = {peer: at for peer, at in self._forgiven_at.items() if at > now}
        if ":" in address and "." not in address:
            address = str(ipaddress.ip_network((address.partition("%")[0], 64), strict=False))
        has_room = address in self._forgiven_at or len(self._forgiven_at) < _MOST_PEERS
        return address if has_room else "others"
