"""A site's Atom feed and its badge."""

from aiohttp import web

routes = web.RouteTableDef()
