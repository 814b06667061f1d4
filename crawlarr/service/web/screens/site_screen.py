"""What all screens of one site share."""

from collections.abc import Callable
from typing import Generic

from aiohttp import web

from crawlarr.service.web import queries
from crawlarr.service.web.context import FACADE, in_thread, site_of
from crawlarr.service.web.queries import Parsed
from crawlarr.service.web.screens.addresses import Addresses
from crawlarr.service.web.screens.drawing import draw
from crawlarr.web import urls

routes = web.RouteTableDef()


class SiteScreen(Generic[Parsed]):
    """One request for a screen of a site. It reads files, so it is made in a thread."""

    def __init__(self, request: web.Request, query: Parsed) -> None:
        self.request, self.query = request, query
        self.facade, self.site = request.app[FACADE], site_of(request)
        self.addresses = Addresses(request)
        self.runs = self.facade.kept_runs(self.site)

    def draw(self, template: str, tab: str, pinned: int | None, **values: object) -> web.Response:
        """Its links stay with the run that is `pinned`, and else follow the published one."""
        run = pinned if pinned and self.runs.get(pinned).has_results else None
        return draw(
            self.request,
            template,
            site=self.site,
            origin=urls.split(self.site.base_url).origin,
            screen=tab,
            pinned=run,
            href=lambda url: self.addresses.at("page", url=url, run=run),
            **values,
        )


Drawing = Callable[[SiteScreen[Parsed]], web.Response]


def screen(path: str, model: type[Parsed]) -> Callable[[Drawing[Parsed]], Drawing[Parsed]]:
    """Declares a screen below a site's address, with the model of its parameters."""

    def declare(drawing: Drawing[Parsed]) -> Drawing[Parsed]:
        @routes.get("/sites/{site}" + path)
        async def handle(request: web.Request) -> web.Response:
            query = queries.parse(model, request.query, is_strict=False)
            return await in_thread(lambda: drawing(SiteScreen(request, query)))

        return drawing

    return declare
