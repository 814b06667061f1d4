"""Settings that need an optional install are checked with the config, not in the night."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from crawlarr.config.browser import INSTALL_BROWSER, find_browser
from crawlarr.config.models import Process, Site


def _install(extra: str) -> str:
    is_by_pipx = Path(sys.prefix, "pipx_metadata.json").exists()  # whose venvs have no pip
    install = "pipx install --force" if is_by_pipx else "pip install"
    return f"needs the `{extra}` extra; in Crawlarr's folder, run: {install} '.[{extra}]'"


def missing_for_process(process: Process) -> Iterator[tuple[str, str]]:
    """Each key that cannot work on this machine, with the remedy."""
    if process.broker and not (find_spec("dramatiq") and find_spec("redis")):
        yield "broker", _install("fleet")


def missing_for_site(site: Site, crawls_here: bool) -> Iterator[tuple[str, str]]:
    if site.notify and site.notify.apprise and not find_spec("apprise"):
        yield "notify", _install("apprise")
    if site.render != "never" and crawls_here:
        if not find_spec("playwright"):
            yield "render", _install("render")
        if find_browser(site.browser_path):
            return
        if site.browser_path:
            yield "browserPath", f"{site.browser_path} is no program; mend it, or {INSTALL_BROWSER}"
        else:
            yield "render", f"no Chromium was found; set browserPath, or {INSTALL_BROWSER}"
