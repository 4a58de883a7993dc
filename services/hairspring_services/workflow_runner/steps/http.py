"""The http step."""

import re
from typing import Any
from urllib.parse import urlencode

import msgspec
from yarl import URL

from hairspring.connectors.hosts import is_allowed
from hairspring.connectors.http import CallError, Request
from hairspring.connectors.secrets import SecretUse
from hairspring.definitions.fields import listed
from hairspring.definitions.steps.http import Http
from hairspring.runs.outcomes import Done, Failed, Outcome
from hairspring.templates import Scope, compile_template, compile_value
from hairspring.templates.urls import UrlTemplate
from hairspring.values import data
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class HttpStep(Executor):
    calls_out = True
    output_is_external = True

    def __init__(self, spec: Http) -> None:
        self._spec = spec
        self._url = UrlTemplate(spec.url)
        self._headers = {name.title(): compile_value(value) for name, value in (spec.headers or {}).items()}
        self._query = compile_value(spec.query)
        self._form = compile_value(spec.form)
        self._json = None if spec.json is msgspec.UNSET else compile_value(spec.json)
        self._body = compile_template(spec.body or "")
        self._secrets = SecretUse(msgspec.to_builtins(spec))
        self._ok = range(200, 300) if spec.ok_status is None else {*range(200, 300), *listed(spec.ok_status)}

    async def perform(self, attempt: Attempt) -> Outcome:
        scope, scrub = self._secrets.open(attempt.scope)
        try:
            request = self._request(scope, attempt)
            reply = await attempt.world.http.send(request)
        except CallError as error:
            return Failed(str(error), error.transient)
        except ValueError as error:
            return Failed(scrub.text(str(error)))
        output = scrub.value({"status": reply.status, "headers": reply.headers, "body": reply.body})
        if reply.status in self._ok:
            return Done(output)
        detail = data.excerpt(data.as_text(output["body"]).strip(), 500)
        if 300 <= reply.status < 400:
            detail = "redirects are not followed; use the final URL"
        error_text = f"HTTP {reply.status}: {detail}".removesuffix(": ")
        return Failed(error_text, reply.is_transient, reply.retry_after(), output)

    async def rehearse(self, attempt: Attempt) -> Outcome:
        scope, scrub = self._secrets.open(attempt.scope)
        try:
            request = self._request(scope, attempt)
        except ValueError as error:
            return Failed(scrub.text(str(error)))
        # A URL is respelled as it is parsed, which could hide a secret from the scrubber; so the raw one is shown.
        url = self._url.render(scope)
        body = request.body and data.parse_or_text(request.body)
        shown = {
            "method": request.method,
            "url": url,
            "query": self._query(scope),
            "headers": request.headers,
            "body": body,
        }
        output = {"status": None, "headers": {}, "body": None, "request": scrub.value(shown)}
        return Done(output, log=f"would send {request.method} {scrub.text(url)}")

    def _request(self, scope: Scope, attempt: Attempt) -> Request:
        spec = self._spec
        headers = {"Idempotency-Key": attempt.idempotency_key}
        body = None
        if self._json:
            body, headers["Content-Type"] = data.encode_bounded(self._json(scope), "the body"), "application/json"
        elif spec.form is not None:
            body, headers["Content-Type"] = (
                urlencode(_pairs(self._form(scope))).encode(),
                "application/x-www-form-urlencoded",
            )
        elif spec.body is not None:
            body, headers["Content-Type"] = self._body.text(scope).encode(), "text/plain; charset=utf-8"
        for name, render in self._headers.items():
            headers[name] = data.as_text(render(scope))
            if _CONTROL.search(headers[name]):
                raise ValueError(f"the header {name} would hold a line break or another control character")
        return Request(spec.method or ("GET" if body is None else "POST"), self._target(scope), headers, body)

    def _target(self, scope: Scope) -> URL:
        text = self._url.render(scope)
        try:
            url = URL(text)
        except ValueError:
            raise ValueError("the URL is not valid") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("the URL must start with http:// or https://, and name a host")
        if self._spec.allowed_hosts and not is_allowed(url, self._spec.allowed_hosts):
            host = f" {url.host!r}" if self._url.data_chooses_host else ""
            raise ValueError(f"the host{host} is not in allowed_hosts")
        return url.extend_query(_pairs(self._query(scope))) if self._spec.query else url


def _pairs(fields: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, data.as_text(item)) for name, value in fields.items() for item in listed(value)]
