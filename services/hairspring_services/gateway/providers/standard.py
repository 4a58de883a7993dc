"""Standard Webhooks, with symmetric signatures."""

from datetime import UTC, datetime

from aiohttp import web
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from hairspring_services.gateway.providers.base import Delivery, Provider, UnusableSecret, same, text_at
from hairspring_services.gateway.web import text_of


def _header(request: web.Request, name: str) -> str:
    """Svix sends the same scheme under names of its own."""
    return request.headers.get(f"webhook-{name}") or request.headers.get(f"svix-{name}", "")


class Standard(Provider):
    def check_secret(self, secret: str) -> None:
        try:
            Webhook(secret)
        except ValueError, EmptyWebhookSecretError:
            raise UnusableSecret("a Standard Webhooks secret is base64, usually after whsec_") from None

    def challenge(self, request: web.Request, secret: str) -> web.Response | None:
        """The specification wants it answered unverified. The answer comes from a derived key, and signs nothing."""
        if "webhook-challenge" not in request.headers:
            return None
        answer = Webhook(secret).endpoint_verification_response(
            text_of(request.headers["webhook-challenge"], "The challenge")
        )
        return web.Response(status=204, headers={"webhook-challenge-response": answer})

    def timestamp(self, request: web.Request) -> str:
        return _header(request, "timestamp")

    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        if not (delivery_id := text_of(_header(request, "id"), "The delivery's id")):
            return False
        expected = Webhook(secret).sign(delivery_id, datetime.fromtimestamp(int(self.timestamp(request)), UTC), body)
        return any(same(given, expected) for given in _header(request, "signature").split())

    def read(self, request: web.Request, body: bytes, secrets: list[str]) -> Delivery:
        delivery = super().read(request, body, secrets)
        delivery.kind, delivery.id = text_at(delivery.data, "type"), _header(request, "id")
        return delivery
