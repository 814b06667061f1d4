"""Send a browser on to another screen."""

from aiohttp import web


def see_other(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})
