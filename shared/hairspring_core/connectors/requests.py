"""Renders a request from its spec, so that data can change its values and never its shape."""

import re
from typing import Any
from urllib.parse import urlencode

from msgspec import UNSET
from yarl import URL

from hairspring_core.connectors.hosts import is_allowed
from hairspring_core.connectors.http import Request
from hairspring_core.connectors.urls import parse_url, with_parameters
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.http import Http, is_absolute
from hairspring_core.templates import Scope, compile_template, compile_value
from hairspring_core.templates.urls import UrlTemplate
from hairspring_core.values import data

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SOME_BASE = "http://base"  # stands for the connection's, so that values in a relative URL are escaped as a path's


class RequestTemplate:
    """Its methods raise ValueError, whose message may hold a secret."""

    def __init__(self, spec: Http) -> None:
        self._spec, self._is_relative = spec, spec.is_relative
        base = _SOME_BASE if spec.url.startswith(("/", "?")) else f"{_SOME_BASE}/"
        self._url = UrlTemplate(base + spec.url if self._is_relative else spec.url)
        self._headers = {name.title(): compile_value(value) for name, value in (spec.headers or {}).items()}
        self._is_fixed = not (self._is_relative or "{{" in spec.url or spec.query)
        self._fixed: URL | None = None
        self.query = compile_value(spec.query)
        self._form = compile_value(spec.form)
        self._json = None if spec.json is UNSET else compile_value(spec.json)
        self._body = compile_template(spec.body or "")
        is_lone = self._body.value in self._body.expressions  # and so is rendered without the line ends after it
        self._body_ending = (spec.body or "").rpartition("}}")[2].encode() if is_lone else b""

    def render(self, scope: Scope, base_url: str, idempotency_key: str | None) -> Request:
        spec = self._spec
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        body = None
        if self._json:
            body, headers["Content-Type"] = (
                data.for_others(data.encode_bounded(self._json(scope), "the body")),
                "application/json",
            )
        elif spec.form is not None:
            body = urlencode(_pairs(self._form(scope))).encode()
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        elif spec.body is not None:
            is_bytes = data.is_bytes(content := self._body.value(scope))
            body = data.as_bytes(content) + (b"" if is_bytes else self._body_ending)
            headers["Content-Type"] = "application/octet-stream" if is_bytes else "text/plain; charset=utf-8"
        for name, render in self._headers.items():
            if (value := render(scope)) is not None:
                headers[name] = _one_line(name, data.as_text(value))
        method = spec.method or ("GET" if body is None else "POST")
        url = self._fixed or self._target(scope, base_url)
        if self._is_fixed:
            self._fixed = url
        return Request(method, url, headers, body)

    def over(self, shared: dict[str, str], rendered: dict[str, str]) -> dict[str, str]:
        """A connection's headers replace those that are only implied, and yield to those that the spec names."""
        own = self._headers.keys() & rendered.keys()
        return rendered | {name: _one_line(name, value) for name, value in shared.items() if name not in own}

    def url_text(self, scope: Scope, base_url: str) -> str:
        text = self._url.render(scope)
        return base_url + text.removeprefix(_SOME_BASE) if self._is_relative else text

    def _target(self, scope: Scope, base_url: str) -> URL:
        text = self.url_text(scope, base_url)
        if not is_absolute(text.lstrip()) or not (url := parse_url(text)).host:
            hint = "; to put a value first in a path, write / before it" if base_url else ""
            raise ValueError(f"the URL must start with http:// or https://, and name a host{hint}")
        if self._spec.allowed_hosts and not is_allowed(url, self._spec.allowed_hosts):
            host = f" {url.host!r}" if self._url.data_chooses_host else ""
            raise ValueError(f"the host{host} is not in allowed_hosts")
        return with_parameters(url, _pairs(self.query(scope))) if self._spec.query else url


def _one_line(name: str, value: str) -> str:
    if _CONTROL.search(value):
        raise ValueError(f"the header {name} would hold a line break or another control character")
    return value


def _pairs(fields: dict[str, Any]) -> list[tuple[str, str]]:
    """A null is left out."""
    return [(name, data.as_text(item)) for name, value in fields.items() for item in listed(value) if item is not None]
