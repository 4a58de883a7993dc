"""One HTTP call, for a step or a poll: rendered, sent with its credentials, and judged."""

import time
import uuid
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace
from yarl import URL

from hairspring_core.connectors.apis import ApiConnection
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.hosts import same_origin
from hairspring_core.connectors.http import CallError, HttpConnector, Reply, Request
from hairspring_core.connectors.requests import RequestTemplate
from hairspring_core.connectors.secrets import Scrubber, SecretUse, read_secret
from hairspring_core.connectors.signing import signature_headers
from hairspring_core.connectors.urls import with_parameters
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.http import Http
from hairspring_core.templates import Scope
from hairspring_core.templates.masks import MASK
from hairspring_core.values import data
from hairspring_core.values.headers import is_credential

_UNKNOWN = Scrubber(())


class HttpCall:
    def __init__(self, spec: Http) -> None:
        self._spec, self._template = spec, RequestTemplate(spec)
        json = None if spec.json is UNSET else spec.json
        self._secrets = SecretUse([spec.url, spec.headers, spec.query, json, spec.form, spec.body])
        self.masks = bool(self._secrets or spec.connection or spec.sign)
        self._kept = {name.lower() for name in spec.reveal or ()}
        self._ok = range(200, 300) if spec.ok_status is None else {*range(200, 300), *listed(spec.ok_status)}

    async def send(
        self,
        scope: Scope,
        *,
        http: HttpConnector,
        connections: Connections,
        idempotency_key: str | None = None,
        trace: dict[str, str] | None = None,
        url: URL | None = None,
        query: dict[str, str] | None = None,
    ) -> Reply:
        """The caller sets the timeout. Raises CallError, for a status that is not OK too.

        `url` is a next page: it replaces the rendered URL and query. `query` adds or replaces parameters.
        """
        api = await connections.http(self._spec.connection) if self._spec.connection else None
        scrub = _UNKNOWN
        try:
            scope, scrub = self._secrets.open(scope)
            request = self._render(scope, api, idempotency_key, trace)
            if url is not None:
                if not same_origin(url, request.url):
                    raise ValueError("the next page is at another origin, where credentials are never sent")
                request.url = url
            if query:
                request.url = with_parameters(request.url, list(query.items()), replace=True)
            if self._spec.sign:
                scrub = scrub.plus(_sign(request, self._spec.sign, idempotency_key))
            if api:
                reply, scrub = await self._send_through(api, http, request, scrub)
            else:
                reply = await http.send(request)
        except ValueError as error:
            raise CallError(scrub.text(str(error)), False) from None
        headers = reply.headers
        if any(map(is_credential, headers)):
            headers = {name: value for name, value in headers.items() if name in self._kept or not is_credential(name)}
        scrub = scrub.without(self._spec.reveal) if self._spec.reveal else scrub
        reply.headers, reply.body = scrub.value(headers), scrub.value(reply.body)
        return self.judged(reply)

    def judged(self, reply: Reply) -> Reply:
        """Raises CallError for a status that is not OK."""
        if reply.status not in self._ok:
            raise _refusal(reply)
        return reply

    async def describe(
        self,
        scope: Scope,
        *,
        connections: Connections,
        idempotency_key: str | None = None,
        trace: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        """What `send` would send, fit to be stored. It fetches no token. Raises CallError."""
        api = await connections.http(self._spec.connection) if self._spec.connection else None
        scrub = _UNKNOWN
        try:
            scope, scrub = self._secrets.open(scope)
            request = self._render(scope, api, idempotency_key, trace)
            if self._spec.sign:
                _sign(request, self._spec.sign, idempotency_key)
                request.headers["Webhook-Signature"] = MASK  # with it, a reader could deliver this for real
            if api:
                shared, of_api = api.headers()
                request.headers, scrub = self._template.over(shared, request.headers), scrub | of_api
                if api.tokens or api.spec.token_file:
                    request.headers["Authorization"] = f"Bearer {MASK}"
        except ValueError as error:
            raise CallError(scrub.text(str(error)), False) from None
        shown = {
            "method": request.method,
            # A host is respelled as it is parsed, which could hide a secret from the scrubber; so the raw URL is shown.
            "url": self._template.url_text(scope, api.base_url if api else ""),
            "query": self._template.query(scope),
            "headers": request.headers,
            "body": request.body and data.parse_or_text(request.body),
        }
        return {name: scrub.value(value) for name, value in shown.items()}

    def _render(
        self, scope: Scope, api: ApiConnection | None, idempotency_key: str | None, trace: dict[str, str] | None
    ) -> Request:
        request = self._template.render(scope, api.base_url if api else "", idempotency_key)
        if trace and "Traceparent" not in request.headers:
            request.headers = {name.title(): value for name, value in trace.items()} | request.headers
        if api and not same_origin(request.url, api.origin):
            raise ValueError(
                f"the URL is not at the origin of {api.base_url}, the only one that the connection reaches"
            )
        return request

    async def _send_through(
        self, api: ApiConnection, http: HttpConnector, request: Request, scrub: Scrubber
    ) -> tuple[Reply, Scrubber]:
        for may_renew in (True, False):
            credentials = await api.credentials(http)
            scrub |= credentials.scrub
            headers = self._template.over(credentials.headers, request.headers)
            if credentials.token:
                headers["Authorization"] = f"Bearer {credentials.token}"
            reply = await http.send(replace(request, headers=headers, trust=credentials.trust))
            if reply.status != 401 or not may_renew or not api.tokens:
                break
            api.tokens.reject(credentials.token)
        return reply, scrub


def _sign(request: Request, secret_name: str, idempotency_key: str | None) -> str:
    """Returns the secret that it used."""
    secret = read_secret(secret_name)
    request.headers |= signature_headers(secret, idempotency_key or uuid.uuid4().hex, request.body or b"", time.time())
    return secret


def _refusal(reply: Reply) -> CallError:
    detail = data.excerpt(data.as_text(reply.body).strip(), 500)
    if 300 <= reply.status < 400:
        detail = "redirects are not followed; use the final URL"
    message = f"HTTP {reply.status}: {detail}".removesuffix(": ")
    return CallError(message, reply.is_transient, reply.retry_after(), reply)
