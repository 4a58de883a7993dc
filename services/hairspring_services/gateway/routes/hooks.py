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
from hairspring_services.gateway.web import Refusal, name_of, read_body

_log = structlog.get_logger()
_TOLERANCE_SECONDS = 300


async def receive(gateway: Gateway, request: web.Request) -> Receipt | web.Response:
    """Takes a webhook delivery, which is authenticated by its signature alone. Providers' handshakes are answered."""
    name = name_of(request)
    webhooks = await gateway.webhooks.current()
    if (webhook := webhooks.get(name)) is None:
        raise Refusal(404, "There is no such webhook.")
    if isinstance(webhook, str):
        raise cannot_read(("webhooks", name), webhook)
    provider = provider_of(webhook)
    body = await read_body(request, gateway.inbox.largest_event)
    secrets = _secrets(gateway, name, webhook, provider)
    if (answer := provider.challenge(request, secrets[0])) is not None:
        return answer
    if (timestamp := provider.timestamp(request)) is not None and not _is_recent(timestamp):
        raise Refusal(401, f"The signature's timestamp is missing, or over {_TOLERANCE_SECONDS} seconds from now.")
    if not any(provider.is_signed(request, body, secret) for secret in secrets):
        raise Refusal(401, "The signature is missing, or was not made with this webhook's secret.")

    delivery = provider.read(request, body, secrets)
    ids = [] if delivery.is_handshake else await gateway.inbox.accept(events_of(delivery, name, webhook, webhooks))
    if delivery.reply is not None:
        return delivery.reply
    return Receipt(ids=ids) if webhook.items else Receipt(ids[0])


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


ROUTES = [Route("POST", "/hooks/{name}", receive, Receipt, Any, status=202, needs_token=False)]
