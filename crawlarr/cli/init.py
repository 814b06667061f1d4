from pathlib import Path
from typing import Annotated

import typer


def init(
    url: Annotated[str | None, typer.Argument(help="The site to crawl.", metavar="[URL]")] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="Default: config.yaml.")
    ] = None,
) -> None:
    """Write a commented config.yaml. An existing config is never overwritten."""
    from crawlarr.config.template import write_new

    path = write_new(config, url)
    first = "" if url else "set baseUrl in it, then "
    print(f"Wrote {path}. Next: {first}crawlarr run{f' -c {config}' if config else ''}")
