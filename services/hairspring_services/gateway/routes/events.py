"""Events by HTTP: plain, and as CloudEvents."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any
from uuid import uuid7

from aiohttp import web

from hairspring_core.messages import cloudevents
from hairspring_core.messages.api import Accepted
from hairspring_core.messages.receipts import BatchedEvent, Receipt
from hairspring_core.store.events.inbox import NewEvent
from hairspring_core.values import data, limits, topics
from hairspring_core.values.headers import safe_raw_headers
from hairspring_services.gateway.access.roles import PUBLISH, Caller
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.web import (
    CALLER,
    Refusal,
    event_body,
    event_data,
    handshake_reply,
    idempotency_key,
    media_type,
    read_body,
    sentence,
    text_of,
)


async def emit(gateway: Gateway, request: web.Request) -> Accepted:
    """Publishes an event. The body is its data, and the Idempotency-Key header its id."""
    topic = _topic_of(request)
    event_id = idempotency_key(request) or str(uuid7())
    body = event_body(request, await read_body(request))
    event_data(body, media_type(request))
    event = _unverified(topic, event_id, safe_raw_headers(request.raw_headers), body, await gateway.webhooks.current())
    await gateway.inbox.accept([event])
    return Accepted(event_id)


async def emit_batch(gateway: Gateway, request: web.Request) -> Receipt:
    """Publishes a list of events on one topic: in order, and all or none."""
    topic, body = _topic_of(request), await read_body(request, 2 * limits.VALUE_BYTES)
    headers, webhooks = safe_raw_headers(request.raw_headers), await gateway.webhooks.current()
    try:
        given = data.parse_as(body, list[BatchedEvent])
    except ValueError as error:
        raise Refusal(400, f'Nothing was stored. The body must be a list of {{"data", "id"}}: {error}.') from None

    def events() -> Iterator[NewEvent]:
        for index, event in enumerate(given):
            try:
                data.parse(content := bytes(event.data))
            except ValueError as error:
                raise Refusal(400, f"Nothing was stored. Item {index}: {error}.") from None
            yield _unverified(topic, text_of(event.id or str(uuid7()), "An event's id"), headers, content, webhooks)

    return Receipt(ids=await gateway.inbox.accept(events()))


async def emit_cloudevents(gateway: Gateway, request: web.Request) -> Receipt:
    """Publishes CloudEvents, in binary, structured or batch mode. `type` is the topic. A batch is all or none."""
    body = event_body(request, await read_body(request))
    media, headers, webhooks = (
        media_type(request),
        safe_raw_headers(request.raw_headers),
        await gateway.webhooks.current(),
    )
    if media.startswith("application/cloudevents") and media not in (cloudevents.STRUCTURED, cloudevents.BATCH):
        raise Refusal(415, f"Send {cloudevents.STRUCTURED}, {cloudevents.BATCH}, or the binary mode.")
    content = event_data(body, media)
    if media == cloudevents.BATCH:
        return Receipt(ids=await gateway.inbox.accept(_permitted(request, _batch(content, headers, webhooks))))
    try:
        if media == cloudevents.STRUCTURED:
            event = _cloudevent(*cloudevents.unwrap(content, headers), webhooks)
        else:
            event = _cloudevent(_binary(headers), body, webhooks)
    except ValueError as error:
        raise Refusal(400, f"This is not a usable CloudEvent: {error}.") from None
    await gateway.inbox.accept(_permitted(request, [event]))
    return Receipt(event.event_id)


async def allow_cloudevents(gateway: Gateway, request: web.Request) -> web.Response:
    """Answers the handshake by which a sender of CloudEvents asks whether it may deliver here."""
    return handshake_reply(request)


def _topic_of(request: web.Request) -> str:
    topic = request.match_info["topic"]
    try:
        topics.check_topic(topic)
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    _permit(request[CALLER], topic)
    return topic


def _permit(caller: Caller, topic: str) -> None:
    if not caller.may_publish(topic):
        raise Refusal(403, f"This token may publish to {', '.join(caller.topics or ())}, and not to {topic!r}.")


def _permitted(request: web.Request, events: Iterable[NewEvent]) -> Iterator[NewEvent]:
    caller = request[CALLER]
    for event in events:
        _permit(caller, event.topic)
        yield event


def _binary(headers: dict[str, str]) -> dict[str, str]:
    for name in cloudevents.REQUIRED:
        if not headers.get(f"ce-{name}"):
            raise ValueError(f"it needs the header ce-{name}, or the Content-Type {cloudevents.STRUCTURED}")
    return cloudevents.unescaped(headers, "strict")


def _batch(envelopes: Any, headers: dict[str, str], webhooks: Collection[str]) -> Iterator[NewEvent]:
    if type(envelopes) is not list:
        raise Refusal(400, f"A batch must be a list, and this is {data.type_name(envelopes)}.")
    for index, envelope in enumerate(envelopes):
        try:
            yield _cloudevent(*cloudevents.unwrap(envelope, headers), webhooks)
        except ValueError as error:
            raise Refusal(400, f"Nothing was stored. Item {index} is not a usable CloudEvent: {error}.") from None


def _cloudevent(headers: dict[str, str], body: bytes, webhooks: Collection[str]) -> NewEvent:
    if headers["ce-specversion"] != "1.0":
        raise ValueError("its 'specversion' must be 1.0")
    topics.check_topic(headers["ce-type"], "type")
    cloudevents.time_of(headers, 0)
    text_of(headers["ce-source"], "A CloudEvent's source")
    return _unverified(headers["ce-type"], text_of(headers["ce-id"], "A CloudEvent's id"), headers, body, webhooks)


def _unverified(topic: str, event_id: str, headers: dict[str, str], body: bytes, webhooks: Collection[str]) -> NewEvent:
    if (root := topics.root(topic)) in webhooks:
        raise Refusal(403, f"Topics that begin with {root!r} accept only deliveries verified by that webhook.")
    return NewEvent(topic, event_id, None, 0, data.encode(headers), body or b"{}")


_TOKEN = {"access_token": "In place of the Authorization header, for a sender that can set none."}

ROUTES = [
    Route("POST", "/v1/events/{topic}", emit, Accepted, Any, status=202, who=PUBLISH),
    Route("POST", "/v1/events/{topic}/batch", emit_batch, Receipt, list[BatchedEvent], status=202, who=PUBLISH),
    Route("POST", "/v1/events", emit_cloudevents, Receipt, Any, _TOKEN, status=202, who=PUBLISH),
    Route("OPTIONS", "/v1/events", allow_cloudevents, Any, query=_TOKEN, who=PUBLISH),
]
