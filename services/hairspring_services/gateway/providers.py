"""How each webhook provider signs a delivery, and where it puts the event's type and id."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import parse_qs


@dataclass(slots=True)
class Delivery:
    kind: str | None
    id: str | None
    body: bytes


class Provider(Protocol):
    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool: ...
    def read(self, headers: Mapping[str, str], body: bytes) -> Delivery: ...


class GitHub:
    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        expected = b"sha256=" + hmac.digest(secret.encode(), body, "sha256").hex().encode()
        return hmac.compare_digest(headers.get("X-Hub-Signature-256", "").encode(errors="replace").lower(), expected)

    def read(self, headers: Mapping[str, str], body: bytes) -> Delivery:
        if body.startswith(b"payload="):  # GitHub's default content type is a form with the JSON in this field
            body = parse_qs(body.decode("latin-1"), True, encoding="latin-1")["payload"][0].encode("latin-1")
        return Delivery(headers.get("X-GitHub-Event"), headers.get("X-GitHub-Delivery"), body)


PROVIDERS: dict[str, Provider] = {"github": GitHub()}
