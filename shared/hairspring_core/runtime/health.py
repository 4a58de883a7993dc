"""/healthz, /readyz and /metrics, which every service answers."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, disable_created_metrics, generate_latest

from hairspring import __version__

# Raises, or returns what is amiss, or returns None.
type Check = Callable[[], Awaitable[str | None]]

_FRESH_SECONDS = 1.0  # the route is open to all, so asking more often must not load the database
_INFO = Gauge("hairspring_info", "Always 1: which service and version this process is.", ["component", "version"])
_READABLE = Gauge("hairspring_source_readable", "1 if the gauges that come from this server could be read.", ["source"])
disable_created_metrics()  # type: ignore[no-untyped-call]


class Health:
    def __init__(self, service: str) -> None:
        self.checks: dict[str, Check] = {}
        self.gauges: dict[str, Callable[[], Awaitable[None]]] = {}  # each sets some, just before they are reported
        self.state = "starting"
        self._reading = asyncio.Lock()
        self._read_at = -math.inf
        _INFO.labels(service, __version__).set(1)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._alive), web.get("/readyz", self._ready), web.get("/metrics", self._metrics)]

    async def _alive(self, _: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def _ready(self, _: web.Request) -> web.Response:
        results = dict(zip(self.checks, await asyncio.gather(*map(_run, self.checks.values())), strict=True))
        ready = self.state == "serving" and all(result == "ok" for result in results.values())
        return web.json_response({"ready": ready, "state": self.state, "checks": results}, status=200 if ready else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        async with self._reading:
            if time.monotonic() > self._read_at + _FRESH_SECONDS:
                results = await asyncio.gather(*map(_run, self.gauges.values()))
                for name, result in zip(self.gauges, results, strict=True):
                    _READABLE.labels(name).set(result == "ok")
                self._read_at = time.monotonic()
            return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _run(check: Check) -> str:
    try:
        async with asyncio.timeout(2):
            return await check() or "ok"
    except Exception as error:
        return f"unavailable ({type(error).__name__})"  # the route is open to all, so it gives no address
