"""The gateway's process: its routes, and its duties in the background."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import aiohttp
from aiohttp import web

from hairspring_core.config import Config, ConfigError
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_services.gateway.approvals.page import add_approval_page
from hairspring_services.gateway.console_files import add_console
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.endpoint import Endpoint
from hairspring_services.gateway.routes import ROUTES
from hairspring_services.gateway.web import UNAUTHENTICATED, Refusal

GATEWAY = web.AppKey("gateway", Gateway)
_SHORTEST_TOKEN = 32


@web.middleware
async def _unrouted(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    request.app[UNAUTHENTICATED].touch(request.protocol)
    if (missed := request.match_info.http_exception) is None:
        return await handler(request)
    if (allowed := missed.headers.get("Allow")) is None:
        return Refusal(missed.status, "There is no such route. The API is under /v1.").response()
    response = Refusal(missed.status, f"This route takes {allowed}, and not {request.method}.").response()
    response.headers["Allow"] = allowed
    return response


async def _peer_fault(url: str) -> str | None:
    async with aiohttp.request("GET", f"{url}/readyz") as response:
        return None if response.ok else "not ready"


def add_routes(service: Service) -> None:
    gateway = service.app[GATEWAY] = Gateway(service)
    service.app[UNAUTHENTICATED] = gateway.unauthenticated
    service.app.middlewares.append(_unrouted)
    for route in ROUTES:
        # aiohttp's own pattern would not match a name that holds a brace, nor let an empty topic be explained.
        path = re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", route.path).replace("{topic:[^/]+}", "{topic:[^/]*}")
        service.app.router.add_route(route.method, path, Endpoint(service.health, gateway, route).handle)
    add_console(service.app)
    add_approval_page(service.app, gateway)
    # Events go to PostgreSQL first, so the gateway stays in service while NATS is away.
    del service.health.checks["nats"]
    for name, _, url in (peer.partition("=") for peer in service.config.ready_with):
        service.health.checks[name] = partial(_peer_fault, url)


@asynccontextmanager
async def duties(service: Service) -> AsyncIterator[None]:
    gateway = service.app[GATEWAY]

    async def sweep() -> float:
        return gateway.unauthenticated.sweep(service.connections(), time.monotonic())

    tokens = Loop("tokens", gateway.tokens.refresh).start()
    sweeper = Loop("strangers", sweep).start()
    polls = Loop("task_polls", gateway.claims.look_after).start()
    await service.bus.on_hint("tokens", tokens.wake)
    yield
    gateway.claims.end_all()
    await polls.stop()
    await sweeper.stop()
    await tokens.stop()


async def main(config: Config) -> None:
    if len(config.token or "") < _SHORTEST_TOKEN:
        raise ConfigError(
            f"Set HAIRSPRING_TOKEN to {_SHORTEST_TOKEN} random characters or more, as `openssl rand -hex 32` gives: "
            "it is the admin token that the API will ask for."
        )
    await serve("gateway", config, duties, add_routes)
