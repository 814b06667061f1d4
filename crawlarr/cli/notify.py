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
    from crawlarr.service.messages.announcing import send_test

    if not test:
        raise UsageError("runs send their own messages; to send a test, add --test")
    logs.configure("console")
    arrived = send_test(load(options.sources(config)).pick(site))
    print(f"Delivered to {sum(arrived)} of {len(arrived)}.")
    raise typer.Exit(0 if all(arrived) else 1)
