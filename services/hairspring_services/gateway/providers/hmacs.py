"""Providers that need no more than an HMAC in a header."""

from base64 import b64encode
from hashlib import sha256

from aiohttp import web

from hairspring_services.gateway.providers.base import Delivery, Provider, digest, open_payload, same, text_at


class Hmac(Provider):
    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        webhook = self.webhook
        given, prefix = request.headers.get(webhook.header or "", ""), webhook.prefix or ""
        expected = digest(secret, body, webhook.algorithm or "sha256")
        if webhook.encoding == "base64":
            return same(given, prefix + b64encode(expected).decode())
        return same(given.lower(), prefix.lower() + expected.hex())


class GitHub(Provider):
    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        return same(request.headers.get("X-Hub-Signature-256", "").lower(), f"sha256={digest(secret, body).hex()}")

    def is_form(self, media: str, body: bytes) -> bool:
        return body.startswith(b"payload=")

    def describe(self, delivery: Delivery) -> None:
        open_payload(delivery)
        delivery.kind, delivery.id = delivery.headers.get("x-github-event"), delivery.headers.get("x-github-delivery")


class Shopify(Provider):
    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        return same(request.headers.get("X-Shopify-Hmac-Sha256", ""), b64encode(digest(secret, body)).decode())

    def describe(self, delivery: Delivery) -> None:
        headers = delivery.headers
        delivery.kind = headers.get("x-shopify-topic", "").replace("/", ".")
        # Two subscriptions give one event two webhook ids, and one action on many things gives them one event id.
        event_id = headers.get("x-shopify-event-id")
        delivery.id = (
            f"{event_id}:{sha256(delivery.body).hexdigest()[:16]}" if event_id else headers.get("x-shopify-webhook-id")
        )


class Stripe(Provider):
    def timestamp(self, request: web.Request) -> str:
        return next(iter(self._parts(request, "t=")), "")

    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        expected = digest(secret, f"{self.timestamp(request)}.".encode() + body).hex()
        return any(same(given, expected) for given in self._parts(request, "v1="))

    def describe(self, delivery: Delivery) -> None:
        delivery.kind, delivery.id = text_at(delivery.data, "type"), text_at(delivery.data, "id")

    def _parts(self, request: web.Request, prefix: str) -> list[str]:
        parts = map(str.strip, request.headers.get("Stripe-Signature", "").split(","))
        return [part.removeprefix(prefix) for part in parts if part.startswith(prefix)]
