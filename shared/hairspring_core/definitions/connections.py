"""Connections: where a database or an API is, and how to be let in."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from hairspring_core.definitions.fields import Faults, SecretName, Some, Spec, Text, checked
from hairspring_core.definitions.scopes import Names, template_faults
from hairspring_core.definitions.steps.http import HeaderName, Scalar, is_absolute, names_host

Kind = Literal["postgres", "http"]

_SECRETS_ONLY: Names = {"secrets": None}
_CREDENTIAL_NAME = re.compile(
    r"(authorization|auth|cookie|token|secret|password|(api|access|auth|subscription|functions)[-_]?key)$", re.I
)
_CREDENTIAL_VALUE = re.compile(r"(bearer|basic) ", re.I)


def _check_url(url: str) -> None:
    if "{{" in url:
        raise ValueError("takes no template")
    if not is_absolute(url) or not names_host(url) or "#" in url:
        raise ValueError("takes a URL with a host and no #, like https://api.example.com/v1")
    if "@" in urlsplit(url).netloc:
        raise ValueError("holds a credential, which would be stored; send it in a header, from a secret")


def _check_base_url(url: str) -> None:
    _check_url(url)
    if "?" in url:
        raise ValueError("takes no query; put parameters in the query of the step or poll")


def _check_file(path: str) -> None:
    if not path.startswith("/") or "{{" in path or "\0" in path:
        raise ValueError("takes the absolute path of a file where the services run, with no template")


def _check_scope(scope: str) -> None:
    if not re.fullmatch(r"[!#-\[\]-~]+", scope) or "{{" in scope:
        raise ValueError("takes one scope, with no space, quote or template")


def _check_fixed(text: str) -> None:
    if "{{" in text:
        raise ValueError("takes no template")


Fixed = Annotated[Text, checked(_check_fixed, "text")]
File = Annotated[str, checked(_check_file, "a file's path")]


class OAuth2(Spec, frozen=True):
    """The refresh grant with a `refresh_token`, the JWT bearer grant with a `private_key`, or else client credentials."""

    token_url: Annotated[str, checked(_check_url, "a URL")]
    client_id: Text
    client_secret: SecretName | None = None
    refresh_token: SecretName | None = None
    scopes: Some[Annotated[str, checked(_check_scope, "a scope")]] | None = None
    audience: Fixed | None = None
    resource: Fixed | Some[Fixed] | None = None
    private_key: SecretName | None = None
    subject: Fixed | None = None

    def faults(self) -> Faults:
        yield from template_faults(self.client_id, ("client_id",), _SECRETS_ONLY)
        if not (self.client_secret or self.refresh_token or self.private_key):
            yield (), "needs client_secret, refresh_token or private_key, each the name of a secret"
        if self.private_key and self.refresh_token:
            yield ("private_key",), "a connection has one grant: refresh_token or private_key"
        if self.subject and not self.private_key:
            yield ("subject",), "is whom a private_key acts for, and there is none"


class Api(Spec, frozen=True):
    """An HTTP API. Its headers and tokens are sent to the origin of `base_url`, and nowhere else."""

    base_url: Annotated[str, checked(_check_base_url, "a URL")]
    headers: dict[HeaderName, Scalar] | None = None
    ca_file: File | None = None
    token_file: File | None = None
    oauth2: OAuth2 | None = None

    def faults(self) -> Faults:
        yield from template_faults(self.headers, ("headers",), _SECRETS_ONLY)
        if self.token_file and self.oauth2:
            yield ("oauth2",), "a connection has one source of tokens: token_file or oauth2"
        if self.ca_file and not any(url.lower().startswith("https") for url in self._urls()):
            yield ("ca_file",), "has no use unless the URL starts with https://"
        for name, value in (self.headers or {}).items():
            if name.lower() == "authorization" and (self.token_file or self.oauth2):
                yield ("headers", name), "is already set, by token_file or oauth2"
            elif _is_written_credential(name, str(value)):
                yield ("headers", name), 'holds a credential, which would be stored; write "{{ secrets.NAME }}"'

    def _urls(self) -> list[str]:
        return [self.base_url, self.oauth2.token_url] if self.oauth2 else [self.base_url]


def _is_written_credential(header: str, value: str) -> bool:
    looks_like_one = _CREDENTIAL_NAME.search(header) or _CREDENTIAL_VALUE.match(value)
    return bool(looks_like_one) and not re.search(r"\{\{.*\bsecrets\b", value, re.S)


class Connection(Spec, frozen=True):
    """A PostgreSQL database, by the name of the secret that holds its DSN, or an HTTP API."""

    postgres: SecretName | None = None
    http: Api | None = None

    @property
    def kind(self) -> Kind:
        return "postgres" if self.postgres else "http"

    def faults(self) -> Faults:
        if self.postgres and self.http:
            yield ("http",), "a connection is of one kind, and this one has postgres; add another connection"
        elif not self.postgres and not self.http:
            yield (), "needs postgres or http"
