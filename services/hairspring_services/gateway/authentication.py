"""Finds who made a request, by its bearer token or else its cookie."""

import hmac

from aiohttp import web

from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.access.sessions import csrf_of
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.web import SESSION, Refusal


def bearer_token(request: web.Request) -> str:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


async def identify(gateway: Gateway, request: web.Request, token: str) -> Caller:
    if token:
        if caller := await gateway.tokens.find(token):
            return caller
        raise Refusal(401, "The Bearer token is not known here, has expired, or was revoked.")
    if not (request.cookies and (secret := request.cookies.get(await gateway.sessions.cookie_name()))):
        raise Refusal(401, "Send a valid token as `Authorization: Bearer TOKEN`.")
    if not (caller := await gateway.sessions.session(secret)):
        raise Refusal(401, "The session has ended. Sign in again.")
    given = request.headers.get("X-CSRF-Token", "").encode(errors="replace")
    if request.method != "GET" and not hmac.compare_digest(given, csrf_of(secret).encode()):
        raise Refusal(403, "A write under a session needs the header X-CSRF-Token, with the session's `csrf`.")
    request[SESSION] = secret
    return caller
