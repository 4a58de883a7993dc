"""The http step."""

import re
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from msgspec import UNSET, Meta

from hairspring.definitions.fields import Faults, Some, Spec, Text, checked
from hairspring.templates import TemplateError
from hairspring.templates.urls import UrlTemplate


def _check_header(name: str) -> None:
    if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", name):
        raise ValueError("a header's name holds only letters, digits and hyphens")


def _names_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and " " not in parts.netloc and parts.port != 0
    except ValueError:
        return False


def _check_host(host: str) -> None:
    if not re.fullmatch(r"((\*\.)?[\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?", host) or not _names_host(f"//{host}"):
        raise ValueError("takes a host, like api.example.com, *.example.com or localhost:8080, with no scheme or path")


Status = Annotated[int, Meta(ge=100, le=599)]
Scalar = str | int | float | bool


class Http(Spec, frozen=True):
    """Sends a request. Its output is the reply's status, headers and body."""

    unavailable: ClassVar = ("connection", "sign")

    url: Text
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] | None = None
    headers: dict[Annotated[str, checked(_check_header, "a header's name")], Scalar] | None = None
    query: dict[str, Scalar | list[Scalar]] | None = None
    json: Any = UNSET
    form: dict[str, Scalar | list[Scalar]] | None = None
    body: str | None = None
    ok_status: Status | Some[Status] | None = None
    allowed_hosts: Some[Annotated[str, checked(_check_host, "a host")]] | None = None

    def faults(self) -> Faults:
        given = {"json": self.json is not UNSET, "form": self.form is not None, "body": self.body is not None}
        for extra in [name for name in given if given[name]][1:]:
            yield (extra,), "a request has one body: json, form or body"
        if not self.url.lower().startswith(("http://", "https://", "{{")):
            yield ("url",), "must start with http:// or https://"
        elif "{{" not in self.url and not _names_host(self.url):
            yield ("url",), "needs a host, and any port from 1 to 65535, like https://api.example.com/orders"
        try:
            if UrlTemplate(self.url).data_chooses_host and not self.allowed_hosts:
                yield ("url",), "data would choose the host here; list the hosts that it may choose in allowed_hosts"
        except TemplateError:
            pass  # reported with the step's other templates
