"""Senders that cannot sign, and present the secret itself."""

from aiohttp import web

from hairspring_core.connectors.secrets import Scrubber
from hairspring_services.gateway.providers.base import Delivery, Provider, same


class Token(Provider):
    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        if self.webhook.header:
            return same(request.headers.get(self.webhook.header, ""), (self.webhook.prefix or "") + secret)
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        in_query = request.query.get("token") or request.query.get("access_token", "")
        return same(given.strip() if scheme.lower() == "bearer" else in_query, secret)

    def read(self, request: web.Request, body: bytes, secrets: list[str]) -> Delivery:
        """Proxies copy the URL into headers, and some senders repeat it, or the token, in the body."""
        delivery, scrubber = super().read(request, body, secrets), Scrubber(secrets)
        delivery.headers = scrubber.value(delivery.headers)
        if (content := scrubber.value(delivery.data)) != delivery.data:
            delivery.replace(content)
        self.describe(delivery)
        return delivery
