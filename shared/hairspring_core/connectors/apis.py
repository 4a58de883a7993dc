"""An HTTP connection in use: its origin, the authorities that it trusts, and its credentials."""

import ssl
from dataclasses import dataclass

from yarl import URL

from hairspring_core.connectors.files import permitted_file
from hairspring_core.connectors.http import CallError, HttpConnector
from hairspring_core.connectors.oauth2 import TOKEN, TokenSource
from hairspring_core.connectors.secrets import Scrubber, SecretUse
from hairspring_core.connectors.trust import trusting
from hairspring_core.definitions.connections import Api
from hairspring_core.store.database import Database
from hairspring_core.templates import compile_value
from hairspring_core.values import data


@dataclass(slots=True, repr=False)
class Credentials:
    headers: dict[str, str]
    token: str
    trust: ssl.SSLContext | None
    scrub: Scrubber


class ApiConnection:
    def __init__(self, spec: Api, database: Database, before: ApiConnection | None = None) -> None:
        self.spec = spec
        self.base_url = spec.base_url.rstrip("/")
        self._headers = {name.title(): compile_value(value) for name, value in (spec.headers or {}).items()}
        self._secrets = SecretUse(spec.headers)
        self.tokens: TokenSource | None = TokenSource(spec.oauth2, database) if spec.oauth2 else None
        if before and before.spec.oauth2 == spec.oauth2:
            self.tokens = before.tokens

    @property
    def origin(self) -> URL:
        return URL(self.base_url)

    def headers(self) -> tuple[dict[str, str], Scrubber]:
        scope, scrub = self._secrets.open({})
        return {name: data.as_text(render(scope)) for name, render in self._headers.items()}, scrub

    async def credentials(self, http: HttpConnector) -> Credentials:
        (headers, scrub), token = self.headers(), ""
        trust = trusting(permitted_file("ca_file", self.spec.ca_file, self.origin)) if self.spec.ca_file else None
        if self.tokens:
            token, of_tokens = await self.tokens.token(http, trust)
            scrub |= of_tokens
        elif self.spec.token_file:
            token = _read_token(permitted_file("token_file", self.spec.token_file, self.origin))
            scrub = scrub.plus(token)
        return Credentials(headers, token, trust, scrub)


def _read_token(path: str) -> str:
    """Read at each use, since something else rotates it. A failure may be that rotation, half done."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            token = file.read(32768).strip()
    except OSError as error:
        raise CallError(f"cannot read the token_file {path}: {error.strerror}", True) from None
    if not TOKEN.fullmatch(token):
        raise CallError(f"the token_file {path} must hold one token, and nothing else", True)
    return token
