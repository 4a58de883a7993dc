"""Webhooks."""

import re
import time
from typing import Any

import structlog
from aiohttp import web

from hairspring_core import clock
from hairspring_core.connectors.secrets import MissingSecret, read_secret
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.messages.receipts import Receipt
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.deliveries import events_of
from hairspring_services.gateway.providers import provider_of
from hairspring_services.gateway.providers.base import Provider, UnusableSecret
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.unreadable import cannot_read
from hairspring_services.gateway.web import Refusal, handshake_reply, name_of, read_as_sent, unpacked

_log = structlog.get_logger()
_TOLERANCE_SECONDS = 300


async def receive(gateway: Gateway, request: web.Request) -> Receipt | web.Response:
    """Takes a webhook delivery, which is authenticated by its signature alone. Providers' handshakes are answered."""
    name, webhooks = name_of(request), await gateway.webhooks.current()
    provider = provider_of(webhook := _readable(name, webhooks))
    body = unpacked(request, as_sent := await read_as_sent(request))
    secrets = _secrets(gateway, name, webhook, provider)
    if (answer := provider.challenge(request, secrets[0])) is not None:
        return answer
    if (timestamp := provider.timestamp(request)) is not None and not _is_recent(timestamp):
        raise Refusal(401, f"The signature's timestamp is missing, or over {_TOLERANCE_SECONDS} seconds from now.")
    # Senders differ in whether they sign before packing or after.
    forms = (body,) if as_sent is body else (as_sent, body)
    if not any(provider.is_signed(request, form, secret) for form in forms for secret in secrets):
        raise Refusal(401, "The signature is missing, or was not made with this webhook's secret.")

    delivery = provider.read(request, body, secrets)
    ids = [] if delivery.is_handshake else await gateway.inbox.accept(events_of(delivery, name, webhook, webhooks))
    if delivery.reply is not None:
        return delivery.reply
    return Receipt(ids=ids) if webhook.items else Receipt(ids[0])


async def allow(gateway: Gateway, request: web.Request) -> web.Response:
    """Answers the handshake of a sender of CloudEvents, for a webhook that is verified by a token."""
    name = name_of(request)
    provider = provider_of(webhook := _readable(name, await gateway.webhooks.current()))
    if not any(provider.is_signed(request, b"", secret) for secret in _secrets(gateway, name, webhook, provider)):
        raise Refusal(401, "The token is missing, or is not this webhook's.")
    return handshake_reply(request)


def _readable(name: str, webhooks: dict[str, Webhook | str]) -> Webhook:
    if (webhook := webhooks.get(name)) is None:
        raise Refusal(404, "There is no such webhook.")
    if isinstance(webhook, str):
        raise cannot_read(("webhooks", name), webhook)
    return webhook


def _is_recent(timestamp: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,12}", timestamp)) and abs(clock.now() - int(timestamp)) <= _TOLERANCE_SECONDS


def _secrets(gateway: Gateway, name: str, webhook: Webhook, provider: Provider) -> list[str]:
    """While one replaces another, it is enough that one of them is set."""
    secrets = []
    for secret_name in listed(webhook.secret):
        try:
            provider.check_secret(secret := read_secret(secret_name))
            secrets.append(secret)
        except (MissingSecret, UnusableSecret) as error:
            if gateway.log_limiter.take((name, secret_name), time.monotonic()):
                _log.error("webhook_secret_missing", webhook=name, secret=secret_name, remedy=str(error))
    if not secrets:
        raise Refusal(503, "This webhook's secret is not set, or cannot be used. The gateway's log has the remedy.")
    return secrets


ROUTES = [
    Route("POST", "/hooks/{name}", receive, Receipt, Any, needs_token=False),  # some providers retry on all but 200
    Route("OPTIONS", "/hooks/{name}", allow, Any, needs_token=False),
]
