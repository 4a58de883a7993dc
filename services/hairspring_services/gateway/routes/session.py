"""Signing in to the console, and out."""

from aiohttp import web

from hairspring_core.messages.access import Session, SignedOut, SignIn, SignInCode
from hairspring_core.values import data
from hairspring_services.gateway.access.roles import EVERY_ROLE, READ, Caller
from hairspring_services.gateway.access.sessions import LIFETIMES, csrf_of
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant
from hairspring_services.gateway.web import CALLER, SESSION, Refusal, read_json

_BODY_BYTES = 8192


def _view(caller: Caller, secret: str | None) -> Session:
    return Session(caller.name, caller.role, secret and csrf_of(secret), caller.abilities)


def _unstored(body: object) -> web.Response:
    return web.Response(body=data.encode(body), content_type="application/json", headers={"Cache-Control": "no-store"})


def _is_behind_tls(request: web.Request) -> bool:
    """Believing a false claim would only make the claimant's own cookie stricter."""
    claims = (request.headers.get(name, "") for name in ("Origin", "X-Forwarded-Proto"))
    return any(claim.lower().startswith("https") for claim in claims) or any(
        hop.get("proto") == "https" for hop in request.forwarded
    )


async def sign_in(gateway: Gateway, request: web.Request) -> web.Response:
    """Starts a session, from a token or a one-time code, and sets its cookie."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise Refusal(403, "A page of another site cannot sign a browser in.")
    given = await read_json(request, SignIn, _BODY_BYTES)
    if (given.token is None) == (given.code is None):
        raise Refusal(400, "Send either `token` or `code`.")
    if given.token is not None:
        if not (caller := await gateway.tokens.find(given.token.strip())):
            raise Refusal(401, "That token is not known here, has expired, or was revoked.")
    elif not (caller := await gateway.sessions.redeem(given.code or "")):
        raise Refusal(401, "That link has been used, or is too old. `hairspring console` prints a new one.")
    if caller.role not in READ:
        raise Refusal(403, f"A {caller.role} token cannot sign in. Use an admin, operator or viewer token.")
    await gateway.audit.open(request, caller, "token" if given.token else "code", "session.start", 200)
    secret, _ = await gateway.sessions.issue("session", caller)
    response = _unstored(_view(caller, secret))
    response.set_cookie(
        await gateway.sessions.cookie_name(),
        secret,
        max_age=int(LIFETIMES["session"].total_seconds()),
        httponly=True,
        samesite="Strict",
        secure=_is_behind_tls(request) or None,
    )
    return response


async def show(gateway: Gateway, request: web.Request) -> web.Response:
    """Who is calling, and what they may do."""
    return _unstored(_view(request[CALLER], request.get(SESSION)))


async def sign_out(gateway: Gateway, request: web.Request) -> web.Response:
    """Ends the session, and removes its cookie."""
    if secret := request.get(SESSION):
        await gateway.sessions.end(secret)
        await gateway.audit.open(request, request[CALLER], "session", "session.end", 200)
    response = _unstored(SignedOut())
    response.del_cookie(await gateway.sessions.cookie_name())
    return response


async def make_code(gateway: Gateway, request: web.Request) -> web.Response:
    """Makes a code that signs in as the calling token, once, within ten minutes."""
    if SESSION in request:
        raise Refusal(403, "A session cannot renew itself; this route takes a Bearer token.")
    code, expires_at = await gateway.sessions.issue("code", request[CALLER])
    return _unstored(SignInCode(code, f"/console/#signin={code}", instant(expires_at)))


ROUTES = [
    Route("POST", "/v1/session", sign_in, Session, SignIn, needs_token=False),
    Route("GET", "/v1/session", show, Session, who=EVERY_ROLE),
    Route("DELETE", "/v1/session", sign_out, SignedOut, who=READ),
    Route("POST", "/v1/session/codes", make_code, SignInCode, who=READ),
]
