"""Drafts: a trigger and its own alert, tried and saved as one."""

import asyncio
from functools import partial

from aiohttp import web

from hairspring_core import clock
from hairspring_core.gates.event import Event
from hairspring_core.messages.drafts import Draft, Preview, PreviewRequest, SampleEvent, StoredDraft, YamlText
from hairspring_core.store.definitions.applying import stored_entries
from hairspring_core.values import limits, topics
from hairspring_core.values.headers import safe_headers
from hairspring_core.values.times import parse_instant
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import DEFINE, READ
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.drafts import entries
from hairspring_services.gateway.drafts.preview import preview_draft
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.subprocess_pool import Connections
from hairspring_services.gateway.web import Refusal, name_of, parse_json, read_body, read_json

_YAML_BYTES = 256 * 1024  # YAML is slow to read and write, and any viewer may ask for it


async def _stored(gateway: Gateway, name: str) -> StoredDraft:
    stored = await stored_entries(gateway.database, [name])
    if ("triggers", name) not in stored:
        raise Refusal(404, f"There is no trigger {name!r}.")
    return entries.stored_draft(name, stored)


async def read(gateway: Gateway, request: web.Request) -> StoredDraft:
    """A draft of an applied trigger, to edit and save."""
    return await _stored(gateway, name_of(request))


async def save(gateway: Gateway, request: web.Request) -> StoredDraft:
    """Applies a draft. Answers 409 if a new trigger's name is taken, or an edited one has changed meanwhile."""
    draft = await read_json(request, Draft)
    note(request, f"triggers/{draft.name}")
    stored = await stored_entries(gateway.database, [draft.name])
    try:
        await gateway.applier.apply(await asyncio.to_thread(entries.request_of, draft, stored))
    except entries.Conflict as error:
        raise Refusal(409, f"Nothing was saved. {error}.", error.problems) from None
    return await _stored(gateway, draft.name)


async def preview(gateway: Gateway, request: web.Request) -> web.Response:
    """Checks a draft against the applied definitions, and says what it would do. It changes nothing."""
    with gateway.previews.reserve():
        return await gateway.previews.answer(request, partial(_preview, await read_body(request, limits.MIB)))


async def _preview(body: bytes, connections: Connections) -> Preview:
    wanted = parse_json(body, PreviewRequest)
    if len((wanted.yaml or "").encode()) > _YAML_BYTES:
        raise Refusal(413, f"The YAML is larger than the limit of {_YAML_BYTES:,} bytes; apply it from a file.")
    return await preview_draft(connections, wanted, _event(wanted.event) if wanted.event else None)


def _event(sample: SampleEvent) -> Event:
    now = clock.now()
    try:
        if sample.topic is not None:
            topics.check_topic(sample.topic)
        happened = parse_instant(sample.time) if sample.time else now
    except ValueError as error:
        raise Refusal(400, f"event: {error}.") from None
    return Event(sample.id, sample.topic, sample.data, happened, now, safe_headers(sample.headers.items()))


async def as_yaml(gateway: Gateway, request: web.Request) -> web.Response:
    """A draft as a definitions file would hold it. Previewing reads it back."""
    with gateway.previews.reserve():
        return await gateway.previews.answer(request, partial(_as_yaml, await read_body(request, _YAML_BYTES)))


async def _as_yaml(body: bytes, _: Connections) -> YamlText:
    return YamlText(entries.to_yaml(parse_json(body, Draft)))


ROUTES = [
    Route("GET", "/v1/triggers/{name}/draft", read, StoredDraft),
    Route("POST", "/v1/drafts/preview", preview, Preview, PreviewRequest, who=READ),
    Route("POST", "/v1/drafts/yaml", as_yaml, YamlText, Draft, who=READ),
    Route("POST", "/v1/drafts/save", save, StoredDraft, Draft, who=DEFINE),
]
