"""What the providers have in common."""

import hmac
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from hairspring_core.connectors.secrets import Scrubber
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.values import data
from hairspring_core.values.headers import is_credential, safe_raw_headers
from hairspring_services.gateway import forms
from hairspring_services.gateway.web import event_body, event_data, media_type

_CREDENTIALS = ("key", "sig")  # as names of parameters


class UnusableSecret(Exception):
    """Its message says what the secret should look like, and never quotes it."""


@dataclass(slots=True)
class Delivery:
    """What may be stored of a verified request: no credentials."""

    headers: dict[str, str]
    data: Any
    body: bytes  # the data, encoded
    query: dict[str, Any] | None = None
    kind: str | None = None
    id: str | None = None
    reply: web.Response | None = None  # in place of the receipt
    is_handshake: bool = False  # it is answered, and not stored

    def replace(self, content: Any) -> None:
        self.data, self.body = content, data.encode(content)


class Provider(ABC):
    def __init__(self, webhook: Webhook) -> None:
        self.webhook = webhook

    def check_secret(self, secret: str) -> None:
        """Raises UnusableSecret. Most providers take any text."""
        return

    def challenge(self, request: web.Request, secret: str) -> web.Response | None:
        """The answer to a handshake that needs no signature, if this is one."""
        return None

    def timestamp(self, request: web.Request) -> str | None:
        """When the request says it was signed. None for a provider that signs no time."""
        return None

    @abstractmethod
    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool: ...

    def read(self, request: web.Request, body: bytes, secrets: list[str]) -> Delivery:
        media, content_type = media_type(request), request.headers.get("Content-Type", "")
        stored = event_body(request, body)
        delivery = Delivery(safe_raw_headers(request.raw_headers), event_data(stored, media), stored or b"{}")
        if self.webhook.header:
            delivery.headers.pop(self.webhook.header.lower(), None)
        if request.query_string:
            pairs = forms.url_encoded(request.rel_url.raw_query_string.encode(errors="surrogateescape"), "").items()
            kept = {name: value for name, value in pairs if not (is_credential(name) or name.lower() in _CREDENTIALS)}
            delivery.query = Scrubber(secrets).value(kept)
        if media == "multipart/form-data":
            delivery.replace(forms.multipart(body, content_type))
        # Many clients call whatever they send a form, JSON included.
        elif (type(delivery.data) is str or data.is_bytes(delivery.data)) and self.is_form(media, body):
            delivery.replace(forms.url_encoded(body, content_type))
        self.describe(delivery)
        return delivery

    def is_form(self, media: str, body: bytes) -> bool:
        return media == "application/x-www-form-urlencoded"

    def describe(self, delivery: Delivery) -> None:
        """Fills in the event's type and id."""
        delivery.id = delivery.headers.get("idempotency-key")


def open_payload(delivery: Delivery) -> None:
    """For a form that is only a wrapper, with JSON in its one field."""
    if (payload := text_at(delivery.data, "payload")) and len(delivery.data) == 1:
        delivery.replace(event_data(payload.encode(), "application/json"))


def text_at(content: Any, name: str) -> str | None:
    value = content.get(name) if type(content) is dict else None
    return value if type(value) is str else None


def same(given: str, expected: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(given.encode(errors="surrogateescape"), expected.encode(errors="surrogateescape"))


def digest(secret: str, message: bytes, algorithm: str = "sha256") -> bytes:
    return hmac.digest(secret.encode(errors="surrogateescape"), message, algorithm)
