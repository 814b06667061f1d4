import os
from pathlib import Path
from typing import Annotated

import typer

from crawlarr.errors import CrawlarrError, UsageError


def init(
    url: Annotated[str | None, typer.Argument(help="The site to crawl.", metavar="[URL]")] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="Default: config.yaml.")
    ] = None,
) -> None:
    """Write a commented config.yaml. An existing config is never overwritten."""
    from crawlarr.config import template, values
    from crawlarr.config.loader import FILE_NAMES
    from crawlarr.web import urls

    try:
        base_url = urls.resolve(values.web_url(url), "") if url else None
    except ValueError as error:
        raise UsageError(f"the URL argument: {error}") from None
    # A new config.yaml would hide a config.json just as surely as it would replace one.
    candidates = [config] if config else list(map(Path, FILE_NAMES))
    if existing := next(filter(os.path.lexists, candidates), None):
        raise UsageError(
            f"{existing} exists already and was left alone; edit it, or name another with -c"
        )
    try:
        with candidates[0].open("x", encoding="utf-8") as file:
            file.write(template.commented_config(base_url or template.EXAMPLE_URL))
    except OSError as error:
        raise CrawlarrError(f"cannot write {candidates[0]}: {error.strerror}") from None
    first = "" if url else "set baseUrl in it, then "
    print(f"Wrote {candidates[0]}. Next: {first}crawlarr run{f' -c {config}' if config else ''}")
