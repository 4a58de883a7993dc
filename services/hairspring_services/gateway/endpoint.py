"""What happens around a route's handler: who is let in, the audit entry, and results and errors as replies."""

import time

import msgspec
import structlog
from aiohttp import web
from prometheus_client import Counter

from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.runtime.health import Health
from hairspring_core.runtime.histogram import Histogram
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.values import data
from hairspring_services.gateway.access.audit import action_of
from hairspring_services.gateway.access.roles import FEED, Caller
from hairspring_services.gateway.access.token_cache import digest_of
from hairspring_services.gateway.authentication import bearer_token, identify
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.unreadable import cannot_read
from hairspring_services.gateway.web import CALLER, SESSION, Refusal

_log = structlog.get_logger()
_REPLIES = Counter("hairspring_http_replies", "Replies of the API, by route and status.", ["route", "status"])
_SECONDS = Histogram("hairspring_http_seconds", "How long the API took to answer, by route.", "route")


class Endpoint:
    def __init__(self, health: Health, gateway: Gateway, route: Route) -> None:
        self._health, self._gateway, self._route = health, gateway, route
        self._name, self._roles = f"{route.method} {route.path}", route.roles
        self._action = action_of(route.method, route.path) if route.is_audited else None
        self._answered = _REPLIES.labels(self._name, route.status)

    async def handle(self, request: web.Request) -> web.Response:
        gateway, route, entry, began = self._gateway, self._route, None, time.perf_counter()
        try:
            if self._health.state == "starting":
                raise Refusal(503, "The gateway is waiting for its database.")
            if route.needs_token:
                token = bearer_token(request) or (
                    request.query.get("access_token", "") if "access_token" in route.query else ""
                )
                caller = gateway.tokens.known(digest_of(token)) or await identify(gateway, request, token)
                request[CALLER] = caller
                gateway.unauthenticated.trusted.add(request.protocol)
                if caller.role not in self._roles or (caller.topics and self._roles == FEED):
                    raise await self._forbid(request, caller)
                if request.query_string:
                    _check_parameters(request, route)
                if self._action:
                    entry = await gateway.audit.open(request, caller, _via(request), self._action)
            response: web.Response = await route.handler(gateway, request)
            if type(response) is web.Response:  # isinstance would take the slow path of an abstract class
                _REPLIES.labels(self._name, response.status).inc()
            else:
                body = data.encode(response)
                response = web.Response(body=body, status=route.status, content_type="application/json")
                self._answered.inc()
                if not route.needs_token:
                    gateway.unauthenticated.trusted.add(request.protocol)
        except Exception as error:
            response = self._refuse(request, as_refusal(error, self._name))
        if entry:
            await gateway.audit.close(request, entry, response.status)
        _SECONDS.observe(time.perf_counter() - began, (self._name,))
        return response

    async def _forbid(self, request: web.Request, caller: Caller) -> Refusal:
        if self._action and self._gateway.refusal_limiter.take(caller.name, time.monotonic()):
            await self._gateway.audit.open(request, caller, _via(request), self._action, 403)
        if caller.role in self._roles:
            return Refusal(403, "This token is limited to publishing events on its topics.")
        return Refusal(403, f"The role {caller.role} may not do this; it is for {', '.join(sorted(self._roles))}.")

    def _refuse(self, request: web.Request, refusal: Refusal) -> web.Response:
        needs_token = self._route.needs_token
        if CALLER not in request:
            # A browser with no session must still be told to sign in, whatever its neighbours behind the proxy do.
            is_counted = refusal.status < 500 and (not needs_token or "Authorization" in request.headers)
            key = (request.remote, None if needs_token else self._name)
            if is_counted and not self._gateway.refusal_limiter.take(key, time.monotonic()):
                refusal = Refusal(429, f"Too many requests from this address have been refused. {refusal.detail}")
        response = refusal.response()
        if response.status == 401 and needs_token:
            response.headers["WWW-Authenticate"] = "Bearer"
        _REPLIES.labels(self._name, response.status).inc()
        return response


def _via(request: web.Request) -> str:
    return "session" if SESSION in request else "token"


def _check_parameters(request: web.Request, route: Route) -> None:
    """Ignoring a guessed `dry_run` would do the very thing that the caller meant not to."""
    for name in request.query:
        if name not in route.query:
            takes = f"; it takes {', '.join(route.query)}" if route.query else "; any options go in the body"
            raise Refusal(400, f"This route has no parameter {name[:60]!a}{takes}.")


def as_refusal(error: Exception, route: str) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InvalidDefinitions):
        return Refusal(400, f"Nothing was applied. {'. '.join(map(str, error.problems[:5]))}.", error.problems[:1000])
    if isinstance(error, UNAVAILABLE):
        _log.warning("database_unavailable", route=route, cause=str(error) or type(error).__name__)
        return Refusal(503, "The database is not answering. Ask again, with the same Idempotency-Key if there was one.")
    # What callers send is refused where it is read, so a ValidationError that gets here is of something stored.
    if isinstance(error, UnreadableDefinition | msgspec.ValidationError):
        _log.warning("definition_unreadable", route=route, cause=str(error))
        return cannot_read(None, error)
    _log.error("request_failed", route=route, exc_info=error)
    return Refusal(500, "Something went wrong in the gateway. Its log has the cause.")
