"""Settings that need an optional install are checked with the config, not in the night."""

from collections.abc import Iterator
from importlib.util import find_spec

from crawlarr.config.models import Site


def _install(extra: str) -> str:
    return f"needs the `{extra}` extra; in Crawlarr's folder, run: pip install '.[{extra}]'"


def missing(site: Site) -> Iterator[tuple[str, str]]:
    """Each key that cannot work on this machine, with the remedy."""
    if site.notify and site.notify.apprise and not find_spec("apprise"):
        yield "notify", _install("apprise")
