"""The gateway's process: authentication, and turning results and errors into replies."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import aiohttp
import structlog
from aiohttp import web
from prometheus_client import Counter

from hairspring.definitions.problems import InvalidDefinitions
from hairspring.runtime.config import Config, ConfigError
from hairspring.runtime.loops import Loop
from hairspring.runtime.service import Service, serve
from hairspring.store.database import UNAVAILABLE
from hairspring.values import data
from hairspring_services.gateway.access.callers import bearer_token, identify
from hairspring_services.gateway.access.keyring import digest_of
from hairspring_services.gateway.access.roles import FEED
from hairspring_services.gateway.console_files import add_console
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.routes import ROUTES
from hairspring_services.gateway.web import CALLER, Refusal, Route

_log = structlog.get_logger()
_GATEWAY = web.AppKey("gateway", Gateway)
_REPLIES = Counter("hairspring_http_replies", "Replies of the API, by route and status.", ["route", "status"])


def _endpoint(service: Service, gateway: Gateway, route: Route) -> Callable[[web.Request], Awaitable[web.Response]]:
    name, roles = f"{route.method} {route.path}", route.roles
    answered = _REPLIES.labels(name, route.status)

    async def handle(request: web.Request) -> web.Response:
        try:
            if service.health.state == "starting":
                raise Refusal(503, "The gateway is waiting for its database.")
            if route.needs_token:
                caller = gateway.keyring.known(digest_of(bearer_token(request))) or await identify(gateway, request)
                request[CALLER] = caller
                if caller.role not in roles:
                    raise Refusal(403, f"The role {caller.role} may not do this; it is for {', '.join(sorted(roles))}.")
                if caller.topics and roles == FEED:
                    raise Refusal(403, "This token is limited to publishing events on its topics.")
                if request.query_string:
                    _check_parameters(request, route)
            result = await route.handler(gateway, request)
            if type(result) is web.Response:  # isinstance would take the slow path of an abstract class
                _REPLIES.labels(name, result.status).inc()
                return result
            body = data.encode(result)
        except Exception as error:
            response = _as_refusal(error, name).response()
            if response.status == 401 and route.needs_token:
                response.headers["WWW-Authenticate"] = "Bearer"
            _REPLIES.labels(name, response.status).inc()
            return response
        answered.inc()
        return web.Response(body=body, status=route.status, content_type="application/json")

    return handle


def _check_parameters(request: web.Request, route: Route) -> None:
    """Ignoring a guessed `dry_run` would do the very thing that the caller meant not to."""
    for name in request.query:
        if name not in route.query:
            takes = f"; it takes {', '.join(route.query)}" if route.query else "; any options go in the body"
            raise Refusal(400, f"This route has no parameter {name[:60]!a}{takes}.")


def _as_refusal(error: Exception, route: str) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InvalidDefinitions):
        return Refusal(400, f"Nothing was applied. {'. '.join(map(str, error.problems[:5]))}.", error.problems[:1000])
    if isinstance(error, UNAVAILABLE):
        _log.warning("database_unavailable", route=route, cause=str(error) or type(error).__name__)
        return Refusal(503, "The database is not answering. Ask again, with the same Idempotency-Key if there was one.")
    _log.error("request_failed", route=route, exc_info=error)
    return Refusal(500, "Something went wrong in the gateway. Its log has the cause.")


@web.middleware
async def _unrouted(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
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


def _add_routes(service: Service) -> None:
    gateway = service.app[_GATEWAY] = Gateway(service)
    service.app.middlewares.append(_unrouted)
    for route in ROUTES:
        # aiohttp's own pattern would not match a name that holds a brace, nor let an empty topic be explained.
        path = re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", route.path).replace("{topic:[^/]+}", "{topic:[^/]*}")
        service.app.router.add_route(route.method, path, _endpoint(service, gateway, route))
    add_console(service.app)
    # Events go to PostgreSQL first, so the gateway stays in service while NATS is away.
    del service.health.checks["nats"]
    for name, _, url in (peer.partition("=") for peer in service.config.ready_with):
        service.health.checks[name] = partial(_peer_fault, url)


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    tokens = Loop("tokens", service.app[_GATEWAY].keyring.refresh).start()
    await service.bus.on_hint("tokens", tokens.wake)
    yield
    await tokens.stop()


async def main(config: Config) -> None:
    if not config.token:
        raise ConfigError(
            "Set HAIRSPRING_TOKEN to a long random text: it is the admin token that the API will ask for."
        )
    await serve("gateway", config, _duties, _add_routes)
