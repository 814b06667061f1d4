"""The buttons. Each answers with the way to the site's overview, which shows what came of it."""

from aiohttp import web

from crawlarr.service.web import queries
from crawlarr.service.web.context import FACADE, in_thread, site_of
from crawlarr.service.web.redirect import see_other
from crawlarr.service.web.screens.addresses import Addresses

routes = web.RouteTableDef()


def _to_overview(request: web.Request) -> web.Response:
    return see_other(Addresses(request).at())


@routes.post("/sites/{site}/run")
async def run_now(request: web.Request) -> web.Response:
    query = queries.parse(queries.RunNowQuery, request.query)
    await in_thread(request.app[FACADE].run_now, site_of(request), query)
    return _to_overview(request)


@routes.post("/sites/{site}/accept")
async def accept(request: web.Request) -> web.Response:
    query = queries.parse(queries.AcceptQuery, request.query)
    await in_thread(request.app[FACADE].accept, site_of(request), query)
    return _to_overview(request)
