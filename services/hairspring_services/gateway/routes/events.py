"""Events by HTTP."""

from typing import Any
from uuid import uuid4

from aiohttp import web

from hairspring.messages.api import Accepted
from hairspring.store.rows import NewEvent
from hairspring.values import data, topics
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.intake import event_headers
from hairspring_services.gateway.web import Refusal, Route, read_body, sentence, text_of


async def emit(gateway: Gateway, request: web.Request) -> Accepted:
    """Publishes an event. The body is its data, and the Idempotency-Key header its id."""
    topic = request.match_info["topic"]
    try:
        topics.check_topic(topic)
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    event_id = text_of(request.headers.get("Idempotency-Key", ""), "Idempotency-Key") or str(uuid4())
    body = await read_body(request, gateway.intake.largest_event)
    try:
        data.parse(body)
    except data.TooDeep as error:
        raise Refusal(400, sentence(error)) from None
    except ValueError as error:
        if body and request.content_type.endswith("json"):
            raise Refusal(
                400, f"The Content-Type says JSON, and the body is not ({error}). Send text as text/plain."
            ) from None
    if (root := topics.root(topic)) in await gateway.webhooks.current():
        raise Refusal(403, f"Topics that begin with {root!r} accept only deliveries verified by that webhook.")
    await gateway.intake.accept(NewEvent(topic, event_id, None, 0, data.encode(event_headers(request)), body or b"{}"))
    return Accepted(event_id)


ROUTES = [Route("POST", "/v1/events/{topic}", emit, Accepted, Any, status=202)]
