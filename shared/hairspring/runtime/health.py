"""/healthz, /readyz and /metrics, which every service answers."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

# Raises, or returns what is amiss, or returns None.
Check = Callable[[], Awaitable[str | None]]


class Health:
    def __init__(self) -> None:
        self.checks: dict[str, Check] = {}
        self.state = "starting"

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._alive), web.get("/readyz", self._ready), web.get("/metrics", self._metrics)]

    async def _alive(self, _: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def _ready(self, _: web.Request) -> web.Response:
        results = dict(zip(self.checks, await asyncio.gather(*map(_run, self.checks.values())), strict=True))
        ready = self.state == "serving" and all(result == "ok" for result in results.values())
        return web.json_response({"ready": ready, "state": self.state, "checks": results}, status=200 if ready else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _run(check: Check) -> str:
    try:
        async with asyncio.timeout(2):
            return await check() or "ok"
    except Exception as error:
        return f"unavailable ({type(error).__name__})"  # the route is open to all, so it gives no address
