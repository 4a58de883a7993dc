"""Makes a verified delivery into events: splits it, and gives each its topic and id."""

from collections.abc import Collection, Iterator
from typing import Any
from uuid import uuid7

from hairspring_core import clock
from hairspring_core.conditions.paths import compile_path
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import as_key
from hairspring_core.store.events.inbox import NewEvent
from hairspring_core.templates import compile_template
from hairspring_core.values import data, topics
from hairspring_core.values.headers import QUERY
from hairspring_services.gateway.providers.base import Delivery
from hairspring_services.gateway.web import Refusal, sentence, text_of


def events_of(delivery: Delivery, name: str, webhook: Webhook, webhooks: Collection[str]) -> Iterator[NewEvent]:
    headers = data.encode({**delivery.headers, QUERY: delivery.query} if delivery.query else delivery.headers)
    usual_topic = f"{name}.{delivery.kind}" if delivery.kind else name
    for index, (event_id, content, body) in enumerate(_parts(delivery, webhook.items)):
        topic = usual_topic
        try:
            if webhook.topic or webhook.id:
                now = clock.now()
                scope = {
                    "event": Event(event_id, topic, content, now, now, delivery.headers, query=delivery.query).view()
                }
                topic = compile_template(webhook.topic).text(scope) if webhook.topic else topic
                event_id = as_key(compile_template(webhook.id).value(scope)) if webhook.id else event_id
            topics.check_topic(topic)
        except ValueError as error:
            what = f"Nothing was stored. Item {index}" if webhook.items else "The delivery"
            raise Refusal(400, f"{what} has no usable topic or id. {sentence(error)}") from None
        if (root := topics.root(topic)) != name and root in webhooks:
            raise Refusal(400, f"The topic {topic!r} belongs to another webhook.")
        yield NewEvent(topic, event_id, name, 0, headers, body)


def _parts(delivery: Delivery, path: str | None) -> Iterator[tuple[str, Any, bytes]]:
    """Each event's default id, its data, and that encoded. If the delivery has an id, they are the same when it is sent again."""
    delivery_id = text_of(delivery.id or "", "The delivery's id") or str(uuid7())
    if path is None:
        yield delivery_id, delivery.data, delivery.body
        return
    found = compile_path(path)(delivery.data)
    # A wildcard or a filter may rightly find nothing. Otherwise a 200 would hide that the whole delivery was lost.
    if not found and "*" not in path and "?" not in path:
        raise Refusal(400, f"The delivery has nothing at {path!r}, where this webhook's items are.")
    items = (item for value in found for item in (value if type(value) is list else [value]))
    for index, item in enumerate(items):
        yield f"{delivery_id}:{index}", item, data.encode(item)
