"""Find the Chromium that `render` drives."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

INSTALL_BROWSER = "install one: apt-get install chromium, or playwright install chromium"
_NAMES = (
    *("chromium-headless-shell", "chrome-headless-shell"),  # these open a tab much sooner
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
)
_PLAYWRIGHT_FILES = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium-*/*/chrome",
    "chromium-*/*/*.app/Contents/MacOS/*",
)


def find_browser(given: Path | None) -> str | None:
    candidates = [given] if given else [*_NAMES, *_installed_by_playwright()]
    return next(filter(None, map(shutil.which, map(str, candidates))), None)


def _installed_by_playwright() -> Iterator[Path]:
    folder = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if folder == "0" and (package := find_spec("playwright")) and package.origin:
        folder = f"{Path(package.origin).parent}/driver/package/.local-browsers"
    elif not folder:
        cache = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME")
        folder = os.path.expanduser(f"{cache or '~/.cache'}/ms-playwright")
    for pattern in _PLAYWRIGHT_FILES:
        yield from sorted(Path(folder).glob(pattern), reverse=True)
