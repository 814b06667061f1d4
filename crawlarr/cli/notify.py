import threading
from typing import Annotated

import typer

from crawlarr.cli import options
from crawlarr.errors import UsageError


def notify(
    test: Annotated[bool, typer.Option("--test", help="Send a test message.")] = False,
    config: options.ConfigFile = None,
    site: options.SiteNames = None,
) -> None:
    """With --test, send a message to every receiver under `notify`."""
    from crawlarr import logs
    from crawlarr.config.loader import load
    from crawlarr.run import Outcome
    from crawlarr.service.digest import compose
    from crawlarr.service.notify import send

    if not test:
        raise UsageError("runs send their own messages; to send a test, add --test")
    logs.configure("console")
    sites = load(options.sources(config)).pick(site)
    distinct = {
        s.notify: s for s in reversed(sites) if s.notify and (s.notify.webhook or s.notify.apprise)
    }
    if not distinct:
        raise UsageError("the config names no receiver; set `webhook` or `apprise` under `notify`")
    outcome = Outcome("test", 0, "This is a test. Crawlarr's messages reach you.")
    arrived = [
        delivered
        for each in distinct.values()
        for delivered in send(each, compose(each, outcome, ["test"]), threading.Event())
    ]
    print(f"Delivered to {sum(arrived)} of {len(arrived)}.")
    raise typer.Exit(0 if all(arrived) else 1)
