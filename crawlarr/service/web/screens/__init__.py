"""The dashboard's pages. The server puts `routes` under urlBase, behind its guard."""

from html import escape

from aiohttp import web

routes = web.RouteTableDef()


def sign_in_page(request: web.Request, back: str, is_wrong: bool) -> web.Response:
    text = (
        f"<!doctype html><title>Sign in</title>{'<p>That is not the key.</p>' * is_wrong}"
        f'<form method="post"><input type="hidden" name="next" value="{escape(back)}">'
        '<label>API key <input type="password" name="key"></label><button>Sign in</button></form>'
    )
    return web.Response(text=text, content_type="text/html")


def error_page(request: web.Request, status: int, message: str) -> web.Response:
    """Also for those who have not signed in."""
    return web.Response(status=status, text=message)
