"""Webhooks."""

import time
from hashlib import sha256
from typing import Any

import structlog
from aiohttp import web

from hairspring.connectors.secrets import MissingSecret, read_secret
from hairspring.definitions.fields import listed
from hairspring.definitions.webhooks import Webhook
from hairspring.gates.event import Event
from hairspring.gates.rule import as_key
from hairspring.messages.api import Accepted
from hairspring.store.rows import NewEvent
from hairspring.templates import compile_template
from hairspring.values import data, topics
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.intake import event_headers
from hairspring_services.gateway.providers import PROVIDERS
from hairspring_services.gateway.web import Refusal, Route, name_of, read_body, sentence, text_of

_log = structlog.get_logger()


async def receive(gateway: Gateway, request: web.Request) -> Accepted:
    """Takes a webhook delivery, which is authenticated by its signature alone."""
    name = name_of(request)
    webhooks = await gateway.webhooks.current()
    if name not in webhooks:
        raise Refusal(404, "There is no such webhook.")
    webhook, provider = webhooks[name], PROVIDERS[webhooks[name].verify]
    body = await read_body(request, gateway.intake.largest_event)
    if not any(provider.is_signed(request.headers, body, secret) for secret in _secrets(name, webhook)):
        raise Refusal(401, "The signature is missing, or was not made with this webhook's secret.")

    delivery = provider.read(request.headers, body)
    headers = event_headers(request)
    topic = f"{name}.{delivery.kind}" if delivery.kind else name
    event_id = text_of(delivery.id or "", "The delivery's id") or sha256(body).hexdigest()
    try:
        if webhook.topic or webhook.id:
            now = time.time()
            scope = {"event": Event(event_id, topic, data.parse_or_text(delivery.body), now, now, headers).view()}
            topic = compile_template(webhook.topic).text(scope) if webhook.topic else topic
            event_id = as_key(compile_template(webhook.id).value(scope)) if webhook.id else event_id
        topics.check_topic(topic)
    except ValueError as error:
        raise Refusal(400, f"The delivery has no usable topic or id. {sentence(error)}") from None
    if (root := topics.root(topic)) != name and root in webhooks:
        raise Refusal(400, f"The topic {topic!r} belongs to another webhook.")
    await gateway.intake.accept(NewEvent(topic, event_id, name, 0, data.encode(headers), delivery.body))
    return Accepted(event_id)


def _secrets(name: str, webhook: Webhook) -> list[str]:
    """While one replaces another, it is enough that one of them is set."""
    secrets = []
    for secret in listed(webhook.secret):
        try:
            secrets.append(read_secret(secret))
        except MissingSecret as error:
            _log.error("webhook_secret_missing", webhook=name, remedy=str(error))
    if not secrets:
        raise Refusal(503, "This webhook's secret is not set. The gateway's log has the remedy.")
    return secrets


ROUTES = [Route("POST", "/hooks/{name}", receive, Accepted, Any, status=202, needs_token=False)]
