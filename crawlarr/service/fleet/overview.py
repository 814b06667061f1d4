"""What `crawlarr status` adds for a fleet."""

from collections.abc import Sequence
from typing import Any

from redis import RedisError

from crawlarr.config.models import Site
from crawlarr.service.fleet.broker import broker_of, unreachable


def overview(sites: Sequence[Site]) -> dict[str, Any]:
    broker = broker_of(sites[0])
    try:
        workers = broker.workers()
        sights = {site.label: broker.look(site.label) for site in sites}
    except RedisError as error:
        return {"error": unreachable(error), "workers": [], "running": {}, "waiting": []}
    return {
        "error": None,
        "workers": workers,
        "running": {
            label: {"worker": sight.holder.worker, **sight.holder.progress}
            for label, sight in sights.items()
            if sight.holder
        },
        "waiting": [
            label
            for label, sight in sights.items()
            if sight.ticket and not (sight.holder or sight.ticket.withdrawn)
        ],
    }
