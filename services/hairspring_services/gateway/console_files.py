"""Serving the console's files. They hold no data, so they need no token."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("console")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",  # kept, and checked by ETag, so that an upgrade never mixes old modules with new
}


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_FOLDER / "index.html")


async def _redirect(request: web.Request) -> web.Response:
    return web.Response(status=302, headers={"Location": "console/"})  # relative, for a proxy that adds a prefix


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def add_console(app: web.Application) -> None:
    console = web.Application()
    console.router.add_get("", _redirect)
    console.router.add_get("/", _index)
    console.router.add_static("/", _FOLDER)
    console.on_response_prepare.append(_add_headers)
    app.router.add_get("/", _redirect)
    app.add_subapp("/console", console)
