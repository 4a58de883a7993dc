"""The http step."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import UNSET, Meta

from hairspring_core.definitions.fields import Faults, Name, Revealed, SecretName, Some, Spec, Text, checked
from hairspring_core.templates import TemplateError
from hairspring_core.templates.urls import UrlTemplate


def _check_header(name: str) -> None:
    if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", name):
        raise ValueError("a header's name holds only letters, digits and hyphens")


def is_absolute(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def names_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and " " not in parts.netloc and parts.port != 0
    except ValueError:
        return False


def _check_host(host: str) -> None:
    if not re.fullmatch(r"((\*\.)?[\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?", host) or not names_host(f"//{host}"):
        raise ValueError("takes a host, like api.example.com, *.example.com or localhost:8080, with no scheme or path")


HeaderName = Annotated[str, checked(_check_header, "a header's name")]
Status = Annotated[int, Meta(ge=100, le=599)]
Scalar = str | int | float | bool


class Http(Spec, frozen=True):
    """Sends a request. Its output is the reply's status, headers and body."""

    url: Text
    connection: Name | None = None
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] | None = None
    headers: dict[HeaderName, Scalar] | None = None
    query: dict[str, Scalar | list[Scalar]] | None = None
    json: Any = UNSET
    form: dict[str, Scalar | list[Scalar]] | None = None
    body: str | None = None
    sign: SecretName | None = None
    ok_status: Status | Some[Status] | None = None
    allowed_hosts: Some[Annotated[str, checked(_check_host, "a host")]] | None = None
    reveal: Some[Revealed] | None = None

    @property
    def is_relative(self) -> bool:
        return not is_absolute(self.url) and not self.url.startswith("{{")

    def faults(self) -> Faults:
        given = {"json": self.json is not UNSET, "form": self.form is not None, "body": self.body is not None}
        for extra in [name for name in given if given[name]][1:]:
            yield (extra,), "a request has one body: json, form or body"
        if self.connection and self.allowed_hosts:
            yield ("allowed_hosts",), "has no use with a connection, which reaches only the host of its base_url"
        if self.is_relative:
            if not self.connection or re.match(r"([A-Za-z][A-Za-z0-9+.-]*:)?//", self.url):
                yield ("url",), "must start with http:// or https://, or be a path below a connection's base_url"
        elif "{{" not in self.url and not names_host(self.url):
            yield ("url",), "needs a host, and any port from 1 to 65535, like https://api.example.com/orders"
        try:
            if not self.connection and not self.allowed_hosts and UrlTemplate(self.url).data_chooses_host:
                yield ("url",), "data would choose the host here; list the hosts that it may choose in allowed_hosts"
        except TemplateError:
            pass  # reported with the step's other templates
