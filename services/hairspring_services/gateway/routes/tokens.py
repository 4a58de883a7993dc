"""Tokens."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import msgspec
from aiohttp import web

from hairspring_core import clock
from hairspring_core.definitions.fields import check_name
from hairspring_core.definitions.problems import Problem
from hairspring_core.definitions.triggers import is_instant
from hairspring_core.messages.access import CreatedToken, NewToken, TokenView
from hairspring_core.messages.api import Page
from hairspring_core.store.access import tokens
from hairspring_core.values.times import parse_duration, parse_instant
from hairspring_core.values.topics import check_pattern
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import ADMINISTER
from hairspring_services.gateway.access.token_cache import FIRST_TOKEN, PREFIX, digest_of
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.web import CALLER, PAGING, Refusal, name_of, page_size, parameter, read_json

_LONGEST_SECONDS = 100 * 365 * 86400


def _refusal(status: int, field: str, message: str) -> Refusal:
    return Refusal(status, f"No token was made. {field}: {message}.", [Problem((field,), message)])


@contextmanager
def _checking(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _refusal(400, field, str(error)) from None


def _check(wanted: NewToken) -> None:
    for field, role, check, values in (
        ("name", wanted.role, check_name, [wanted.name]),
        ("topics", "publisher", check_pattern, wanted.topics),
        ("workflows", "scheduler", check_name, wanted.workflows),
        ("pools", "worker", check_name, wanted.pools),
        ("owner", "scheduler", check_name, None if wanted.owner is None else [wanted.owner]),
    ):
        if values and wanted.role != role:
            raise _refusal(400, field, f"only a {role} has this")
        with _checking(field):
            for value in values or ():
                check(value)
    if wanted.name == FIRST_TOKEN:
        raise _refusal(400, "name", f"{FIRST_TOKEN} is the name of the token in HAIRSPRING_TOKEN")
    if wanted.role == "scheduler" and not wanted.workflows:
        raise _refusal(400, "workflows", "a scheduler needs the workflows that its triggers may run")


def _expiry(text: str, now: float) -> datetime:
    end = parse_instant(text) if is_instant(text) else now + parse_duration(text)
    if not now < end <= now + _LONGEST_SECONDS:
        raise ValueError("must be in the future, and within 100 years")
    return datetime.fromtimestamp(end, UTC)


def _view(token: tokens.Token) -> TokenView:
    fields: dict[str, Any] = token._asdict()
    fields |= {name: instant(value) for name, value in fields.items() if type(value) is datetime}
    return TokenView(**fields)


async def _announce(gateway: Gateway) -> None:
    await gateway.bus.hint("tokens")
    await gateway.tokens.refresh()


async def create(gateway: Gateway, request: web.Request) -> CreatedToken:
    """Makes a token. This reply is the only one that holds it."""
    wanted = await read_json(request, NewToken)
    _check(wanted)
    with _checking("expires"):
        expires_at = None if wanted.expires is None else _expiry(wanted.expires, clock.now())
    if wanted.role == "scheduler":
        wanted.owner = wanted.owner or wanted.name
    limited = "".join(f", {name}" for name in wanted.topics or wanted.workflows or wanted.pools or ())
    note(request, f"tokens/{wanted.name}", detail=wanted.role + limited)
    token = PREFIX + secrets.token_urlsafe(32)
    made = await tokens.create(
        gateway.database, wanted, digest=digest_of(token), creator=request[CALLER].name, expires_at=expires_at
    )
    if made is None:
        raise _refusal(409, "name", "an active token has this name; revoke it, or choose another")
    await _announce(gateway)
    return CreatedToken(**msgspec.structs.asdict(_view(made)), token=token)


async def list_tokens(gateway: Gateway, request: web.Request) -> Page[TokenView]:
    """Tokens, by name, without their secrets."""
    size = page_size(request)
    rows = await tokens.page(gateway.database, parameter(request, "cursor") or "", size + 1)
    return paged(rows, size, "name", _view)


def _found(token: tokens.Token | None, name: str) -> TokenView:
    if token is None and name == FIRST_TOKEN:
        raise Refusal(409, f"{name} is the token in HAIRSPRING_TOKEN. To end it, restart the gateways with another.")
    if token is None:
        raise Refusal(404, f"There is no token {name!r}.")
    return _view(token)


async def show(gateway: Gateway, request: web.Request) -> TokenView:
    """One token, without its secret."""
    return _found(await tokens.find(gateway.database, name_of(request)), name_of(request))


async def revoke(gateway: Gateway, request: web.Request) -> TokenView:
    """Revokes a token, which also ends its sessions."""
    token = _found(await tokens.revoke(gateway.database, name_of(request)), name_of(request))
    await _announce(gateway)
    return token


ROUTES = [
    Route("GET", "/v1/tokens", list_tokens, Page[TokenView], query=PAGING, who=ADMINISTER),
    Route("POST", "/v1/tokens", create, CreatedToken, NewToken, status=201, who=ADMINISTER),
    Route("GET", "/v1/tokens/{name}", show, TokenView, who=ADMINISTER),
    Route("DELETE", "/v1/tokens/{name}", revoke, TokenView, who=ADMINISTER),
]
