"""OAuth2 access tokens, fetched when needed and kept in memory."""

import asyncio
import base64
import re
import ssl
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from yarl import URL

from hairspring_core.connectors.http import CallError, HttpConnector, Reply, Request
from hairspring_core.connectors.secrets import Scrubber, SecretUse, read_secret
from hairspring_core.definitions.connections import OAuth2
from hairspring_core.templates import compile_template
from hairspring_core.values import data

TOKEN = re.compile(r"[!-~]{1,16384}")
_FETCH_TIMEOUT = 20.0
_MARGIN = 60.0
_UNSTATED_LIFE = 3600.0


@dataclass(frozen=True, slots=True, repr=False)
class _Client:
    id: str
    secret: str
    refresh_token: str


class TokenSource:
    def __init__(self, spec: OAuth2) -> None:
        self.spec = spec
        self._id, self._id_secrets = compile_template(spec.client_id), SecretUse(spec.client_id)
        self._client: _Client | None = None  # whom the two tokens were given to
        self._access = self._rotated = ""
        self._renew_at = 0.0
        self._in_header: bool | None = None  # where this server wants the client's secret, once that is known
        self._fetch: asyncio.Task[str] | None = None

    async def token(self, http: HttpConnector, trust: ssl.SSLContext | None) -> tuple[str, Scrubber]:
        scope, scrub = self._id_secrets.open({})
        secret, refresh_token = (
            read_secret(name) if name else "" for name in (self.spec.client_secret, self.spec.refresh_token)
        )
        client, token = _Client(self._id.text(scope), secret, refresh_token), self._access
        scrub = scrub.plus(secret, refresh_token)
        if client != self._client or time.monotonic() >= self._renew_at:
            if self._fetch is None or self._fetch.done():
                self._fetch = asyncio.create_task(self._renew(client, http, trust, scrub))
                self._fetch.add_done_callback(lambda task: task.cancelled() or task.exception())
            # The fetch outlives a caller that times out: its reply may hold the only refresh token that still works.
            token = await asyncio.shield(self._fetch)
        return token, scrub.plus(token, self._rotated)

    def reject(self, token: str) -> None:
        """Many calls may be refused at once. Only the first to say so causes a fetch."""
        if token == self._access:
            self._renew_at = 0.0

    def close(self) -> None:
        if self._fetch:
            self._fetch.cancel()

    async def _renew(self, client: _Client, http: HttpConnector, trust: ssl.SSLContext | None, scrub: Scrubber) -> str:
        if self._client and client.refresh_token != self._client.refresh_token:
            self._rotated = ""
        asked_at = time.monotonic()
        try:
            async with asyncio.timeout(_FETCH_TIMEOUT):
                reply = await self._ask(client, http, trust)
        except TimeoutError:
            raise CallError("no OAuth2 token: timeout", True) from None
        except CallError as error:
            raise CallError(f"no OAuth2 token: {error}", error.transient) from None
        answer = reply.body if type(reply.body) is dict else {}
        token = answer.get("access_token")
        if reply.status != 200 or type(token) is not str or not TOKEN.fullmatch(token):
            raise _refusal(reply, answer, scrub.plus(self._rotated, _basic(client)), self.spec.refresh_token)
        if client.refresh_token and type(rotated := answer.get("refresh_token")) is str and rotated:
            self._rotated = rotated
        life = _life(answer.get("expires_in"))
        self._client, self._access, self._renew_at = client, token, asked_at + life - min(_MARGIN, life / 2)
        return token

    async def _ask(self, client: _Client, http: HttpConnector, trust: ssl.SSLContext | None) -> Reply:
        """RFC 6749 has every server accept the client in a Basic header, but many read it only from the form."""
        in_header = bool(client.secret) and self._in_header is not False
        reply = await http.send(self._request(client, in_header, trust))
        if in_header and self._in_header is None and reply.status in (400, 401, 403) and not _is_spent(reply):
            in_header = False
            reply = await http.send(self._request(client, in_header, trust))
        if reply.status == 200:
            self._in_header = in_header
        return reply

    def _request(self, client: _Client, in_header: bool, trust: ssl.SSLContext | None) -> Request:
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        form = {
            "grant_type": "refresh_token" if client.refresh_token else "client_credentials",
            "refresh_token": self._rotated or client.refresh_token,
            "scope": " ".join(self.spec.scopes or ()),
        }
        if in_header:
            headers["Authorization"] = f"Basic {_basic(client)}"
        else:
            form |= {"client_id": client.id, "client_secret": client.secret}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        return Request("POST", URL(self.spec.token_url), headers, body, trust)


def _basic(client: _Client) -> str:
    return base64.b64encode(f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}".encode()).decode()


def _is_spent(reply: Reply) -> bool:
    """The server knows the client, so asking in another way would only hide this answer."""
    return type(reply.body) is dict and reply.body.get("error") == "invalid_grant"


def _life(expires_in: Any) -> float:
    try:
        return max(1.0, float(expires_in))
    except TypeError, ValueError, OverflowError:
        return _UNSTATED_LIFE


def _refusal(reply: Reply, answer: dict[str, Any], scrub: Scrubber, refresh_secret: str | None) -> CallError:
    """Quotes only the fields meant for errors, since any other could hold a token."""
    said = [text for name in ("error", "error_description") if type(text := answer.get(name)) is str]
    detail = data.excerpt(scrub.text(": ".join(said)), 300) or "the reply has no access_token"
    if refresh_secret and _is_spent(reply):
        detail += (
            f"; put a new refresh token in the secret {refresh_secret}. If the provider revokes each one as it rotates, "
            "a restart or a second process will fail so again, because Hairspring stores no secret: "
            "use client credentials or a token_file"
        )
    return CallError(f"no OAuth2 token: HTTP {reply.status}: {detail}", reply.is_transient, reply.retry_after())
