"""A site's webhook and Apprise URLs, as one kind of thing."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlarr.config.models import Site
from crawlarr.service.messages import apprise_service, webhook
from crawlarr.service.messages.letter import Letter


@dataclass(frozen=True)
class Receiver:
    """One place that gets a site's messages."""

    site: Site
    name: str  # for the log
    key: str  # for the spool
    address: str = field(repr=False)
    sender: Callable[[Site, str, Letter], str | None]

    def send(self, letter: Letter) -> str | None:
        """What went wrong, if anything."""
        return self.sender(self.site, self.address, letter)


def receivers_of(site: Site) -> list[Receiver]:
    if not (notify := site.notify):
        return []
    named = [("webhook", notify.webhook, webhook.send)] if notify.webhook else []
    named += [
        (f"Apprise URL {number}", url, apprise_service.send)
        for number, url in enumerate(notify.apprise, 1)
    ]
    receivers, alike = [], Counter[str]()
    for name, url, sender in named:
        address = url.get_secret_value()
        # 16 bits follow a receiver when the list is edited, and cannot give its secret away.
        checksum = hashlib.sha256(address.encode()).hexdigest()[:4]
        alike[checksum] += 1
        receivers.append(Receiver(site, name, f"{checksum}-{alike[checksum]}", address, sender))
    return receivers
