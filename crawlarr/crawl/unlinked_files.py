"""The pages of a built folder that the walk did not meet."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crawlarr.config.built_folder import BuiltFolder
from crawlarr.config.models import Site
from crawlarr.store.workspace import Workspace
from crawlarr.web import urls

# A host shows these by itself, or a search engine asks for them to prove ownership.
_FOR_THE_HOST = re.compile(
    r"(?:[45]\d[\dx]|200|offline)(?:/index)?\.html?|google[0-9a-f]+\.html|yandex_[0-9a-f]+\.html"
)
# An alias for an old address, or a page that is kept from search.
_NOT_FOR_VISITORS = re.compile(
    rb"""<meta\s[^<>]*(?:http-equiv\s*=\s*["']?refresh|noindex)""", re.IGNORECASE
)
_HEAD_BYTES = 32_768


def unlinked_pages(site: Site, folder: BuiltFolder, store: Workspace) -> Iterator[str]:
    met = {folder.locate(url).file for url in store.frontier.met_urls()}
    filters = site.filters
    for path, url in folder.html_files(leave_out=site.output_dir):
        if path not in met and not filters.reject(url, urls.split(url).target) and _is_page(path):
            yield url


def _is_page(path: Path) -> bool:
    if any(map(_FOR_THE_HOST.fullmatch, (path.name, f"{path.parent.name}/{path.name}"))):
        return False
    with suppress(OSError), path.open("rb") as file:
        return not _NOT_FOR_VISITORS.search(file.read(_HEAD_BYTES))
    return False
