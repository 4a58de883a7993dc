"""OAuth2 access tokens, fetched when needed."""

import asyncio
import base64
import re
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from hairspring_core import clock
from hairspring_core.connectors import jwt_bearer
from hairspring_core.connectors.http import CallError, HttpConnector, Reply, Request
from hairspring_core.connectors.secrets import Scrubber, SecretUse, read_secret
from hairspring_core.connectors.shared_tokens import SharedTokens, Tokens
from hairspring_core.connectors.urls import parse_url
from hairspring_core.definitions.connections import OAuth2
from hairspring_core.definitions.fields import listed
from hairspring_core.store.database import Database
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
    private_key: str


class TokenSource:
    def __init__(self, spec: OAuth2, database: Database) -> None:
        self.spec, self._database = spec, database
        self._id, self._id_secrets = compile_template(spec.client_id), SecretUse(spec.client_id)
        self._client: _Client | None = None  # whom the two tokens were given to
        self._tokens, self._rejected = Tokens(), ""
        self._purpose = data.as_text([spec.scopes, spec.audience, spec.resource])
        self._in_header: bool | None = None  # where this server wants the client's secret, once that is known
        self._fetch: asyncio.Task[Tokens] | None = None

    async def token(self, http: HttpConnector, trust: ssl.SSLContext | None) -> tuple[str, Scrubber]:
        scope, scrub = self._id_secrets.open({})
        names = (self.spec.client_secret, self.spec.refresh_token, self.spec.private_key)
        client = _Client(self._id.text(scope), *(read_secret(name) if name else "" for name in names))
        scrub, tokens = scrub.plus(client.secret, client.refresh_token), self._tokens
        if client != self._client or not self._is_usable(tokens):
            if self._fetch is None or self._fetch.done():
                self._fetch = asyncio.create_task(self._renew(client, http, trust, scrub))
                self._fetch.add_done_callback(lambda task: task.cancelled() or task.exception())
            # The fetch outlives a caller that times out: its reply may hold the only refresh token that still works.
            tokens = await asyncio.shield(self._fetch)
        return tokens.access, scrub.plus(tokens.access, tokens.refresh)

    def _is_usable(self, tokens: Tokens) -> bool:
        return tokens.access != self._rejected and tokens.purpose == self._purpose and clock.now() < tokens.renew_at

    def reject(self, token: str) -> None:
        """Many calls may be refused at once. Only the first to say so causes a fetch."""
        if token == self._tokens.access:
            self._rejected = token

    def close(self) -> None:
        if self._fetch:
            self._fetch.cancel()

    async def _renew(
        self, client: _Client, http: HttpConnector, trust: ssl.SSLContext | None, scrub: Scrubber
    ) -> Tokens:
        if not client.refresh_token:
            self._tokens = await self._fetch_new(client, http, trust, scrub)
        else:
            shared, new = SharedTokens(self._database, self.spec.token_url, client.refresh_token), None
            self._tokens = await shared.take_turn()
            try:
                if not self._is_usable(self._tokens):  # or else another replica has just renewed it
                    self._tokens = new = await self._fetch_new(client, http, trust, scrub)
            finally:
                await shared.end_turn(new)
        self._client, self._rejected = client, ""
        return self._tokens

    async def _fetch_new(
        self, client: _Client, http: HttpConnector, trust: ssl.SSLContext | None, scrub: Scrubber
    ) -> Tokens:
        asked_at = clock.now()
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
            raise _refusal(reply, answer, scrub.plus(self._tokens.refresh, _basic(client)), self.spec.refresh_token)
        rotated = answer.get("refresh_token") if client.refresh_token else None
        life = _life(answer.get("expires_in"))
        refresh = rotated if type(rotated) is str and rotated else self._tokens.refresh
        return Tokens(token, refresh, asked_at + life - min(_MARGIN, life / 2), self._purpose)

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
            "refresh_token": self._tokens.refresh or client.refresh_token,
            "scope": " ".join(self.spec.scopes or ()),
            "audience": self.spec.audience,
        }
        if client.private_key:  # its scopes and audience are in the assertion
            form = {
                "grant_type": jwt_bearer.GRANT,
                "assertion": jwt_bearer.assertion(self.spec, client.id, client.private_key),
            }
        if in_header:
            headers["Authorization"] = f"Basic {_basic(client)}"
        elif client.secret or not client.private_key:
            form |= {"client_id": client.id, "client_secret": client.secret}
        pairs = [*form.items(), *(("resource", each) for each in listed(self.spec.resource or []))]
        body = urlencode([(name, value) for name, value in pairs if value]).encode()
        return Request("POST", parse_url(self.spec.token_url), headers, body, trust)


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
        detail += f"; put a new refresh token in the secret {refresh_secret}"
    return CallError(f"no OAuth2 token: HTTP {reply.status}: {detail}", reply.is_transient, reply.retry_after())
