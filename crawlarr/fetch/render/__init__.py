"""Run a page's scripts in Chromium, for `render`.

Playwright is an extra, and slow to import. It is imported for the first page that needs it, so
that `auto` costs a static site nothing.
"""

from typing import TYPE_CHECKING

from aiohttp import CookieJar

from crawlarr.config.models import Site
from crawlarr.extract.page import Document, Page
from crawlarr.fetch.render.loader import Loader
from crawlarr.fetch.transport import Rendered, Response
from crawlarr.model.progress import Progress
from crawlarr.web.scope import Scope

if TYPE_CHECKING:
    from crawlarr.fetch.render.renderer import Renderer


class Rendering:
    def __init__(
        self, site: Site, loader: Loader, scope: Scope, cookies: CookieJar, progress: Progress
    ) -> None:
        self._mode, self._parts = site.render, (site, loader, scope, cookies, progress)
        self._renderer: Renderer | None = None

    def is_wanted_for(self, page: Page) -> bool:
        return self._mode == "always" or (self._mode == "auto" and page.shell)

    async def render(self, response: Response, document: Document) -> Rendered:
        if self._renderer is None:
            from crawlarr.fetch.render.renderer import Renderer

            self._renderer = Renderer(*self._parts)
        return await self._renderer.render(response, document)

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
