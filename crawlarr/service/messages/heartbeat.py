"""Tell a monitor how a run ended, as Healthchecks or Uptime Kuma expects it."""

from urllib.parse import urlsplit

from crawlarr.config.models import Site
from crawlarr.model.enums import RunState
from crawlarr.service.messages.http import request

_UPTIME_KUMA = "/api/push/"


def ping(site: Site, state: RunState) -> str | None:
    """What went wrong, if anything."""
    assert site.heartbeat_url
    url, is_well = urlsplit(site.heartbeat_url.get_secret_value()), state is RunState.PUBLISHED
    if _UPTIME_KUMA in url.path:
        # The URL that Kuma hands out says `msg=OK`, which would stand beside an outage.
        ours = {"status": "up"} if is_well else {"status": "down", "msg": state}
        kept = [pair for pair in url.query.split("&") if pair and pair.split("=")[0] not in ours]
        url = url._replace(query="&".join([*(f"{k}={v}" for k, v in ours.items()), *kept]))
    elif not is_well:
        url = url._replace(path=url.path.rstrip("/") + "/fail")
    return request(site, url.geturl())
