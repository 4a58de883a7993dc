"""Slack: the Events API (JSON), slash commands (a form) and interactions (JSON inside a form)."""

from aiohttp import web

from hairspring_services.gateway.providers.base import Delivery, Provider, digest, open_payload, same, text_at
from hairspring_services.gateway.web import Refusal

_CREDENTIALS = ("token", "bot_access_token")


class Slack(Provider):
    def timestamp(self, request: web.Request) -> str:
        return request.headers.get("X-Slack-Request-Timestamp", "")

    def is_signed(self, request: web.Request, body: bytes, secret: str) -> bool:
        expected = digest(secret, f"v0:{self.timestamp(request)}:".encode() + body).hex()
        return same(request.headers.get("X-Slack-Signature", ""), f"v0={expected}")

    def is_form(self, media: str, body: bytes) -> bool:
        return not body.lstrip().startswith(b"{")

    def describe(self, delivery: Delivery) -> None:
        open_payload(delivery)
        if type(content := delivery.data) is not dict:  # there would be no telling where its token is
            raise Refusal(400, "A delivery from Slack is a JSON object or a form.")
        for part in (content, content.get("event")):
            if type(part) is dict:
                for name in _CREDENTIALS:
                    part.pop(name, None)
        delivery.replace(content)

        kind = text_at(content, "type")
        if kind == "url_verification":
            delivery.reply, delivery.is_handshake = web.json_response({"challenge": content.get("challenge")}), True
        elif kind == "event_callback":
            delivery.kind, delivery.id = text_at(content.get("event"), "type"), text_at(content, "event_id")
        else:
            command = text_at(content, "command")
            delivery.kind = f"command.{command.removeprefix('/')}" if command else kind
            delivery.id = text_at(content, "trigger_id")
            # Slack would show a body to the person who acted, and takes any other status for a failure.
            delivery.reply, delivery.is_handshake = web.Response(), "ssl_check" in content
