"""The pace of each host, shared by all workers and timed by Redis's clock alone."""

import asyncio
from contextlib import suppress

from redis import RedisError

from crawlarr.service.fleet.broker import Broker, key

# As LocalPaces does it, in microseconds. ARGV are a gap and a pause.
_CLAIM = """
local time = redis.call('time')
local now, gap, pause = time[1] * 1e6 + time[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local pace = redis.call('hmget', KEYS[1], 'last', 'ready')
local last = tonumber(pace[1]) or 0
local ready = math.max(tonumber(pace[2]) or 0, last + gap, now + pause)
local wait = ready - now
if wait == 0 then last, ready = now, now + gap end
redis.call('hset', KEYS[1], 'last', last, 'ready', ready)
redis.call('expire', KEYS[1], 3600 + math.ceil((ready - now) / 1e6))
return wait
"""
_WHILE_DOWN = 0.5


class SharedPaces:
    """The fleet's Paces."""

    def __init__(self, broker: Broker) -> None:
        self._script = broker.redis.register_script(_CLAIM)

    async def claim(self, host: str, gap: float) -> float:
        """While Redis is down, nobody knows whose turn it is, so all wait."""
        with suppress(RedisError):
            return await self._ask(host, gap, 0)
        return _WHILE_DOWN

    async def pause(self, host: str, seconds: float) -> None:
        with suppress(RedisError):
            await self._ask(host, 0, seconds)

    async def _ask(self, host: str, gap: float, pause: float) -> float:
        microseconds = [round(gap * 1e6), round(pause * 1e6)]
        return int(await asyncio.to_thread(self._script, [key("pace", host)], microseconds)) / 1e6
