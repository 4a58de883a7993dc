"""Applying and exporting definitions."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from aiohttp import web
from msgspec import Raw

from hairspring_core.definitions import document
from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.fields import check_name
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.definitions.sources import Sources
from hairspring_core.messages.api import Applied
from hairspring_core.store.definitions.applying import stored_entries
from hairspring_core.values import limits
from hairspring_services.gateway.access.audit import note_changes
from hairspring_services.gateway.access.roles import DEFINE
from hairspring_services.gateway.applying import calls
from hairspring_services.gateway.applying.changes import Request
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.unreadable import UNKNOWN_SECTION, cannot_read
from hairspring_services.gateway.web import Refusal, flag, parameter, read_body


async def export(gateway: Gateway, request: web.Request) -> dict[str, Any]:
    """The applied definitions, in the form that applying takes."""
    owner = parameter(request, "owner")
    stored = await stored_entries(gateway.database)
    keys = [key for key in sorted(stored) if owner in (None, stored[key].owner) and stored[key].owner != calls.OWNER]
    for key in keys:
        if key[0] not in document.SECTIONS:
            raise cannot_read(key, UNKNOWN_SECTION)
    # Entries go out as they are stored, with any keys that this gateway does not know.
    return document.nest({key: Raw(stored[key].spec) for key in keys})


async def apply(gateway: Gateway, request: web.Request) -> Applied:
    """Applies definitions, as JSON or YAML: all of them, or none."""
    take_over, allow_ended, dry_run, force = (
        flag(request, name) for name in ("take_over", "allow_ended", "dry_run", "force")
    )
    async with definitions_in(await upload_in(request)) as wanted:
        wanted.take_over, wanted.allow_ended, wanted.force = take_over, allow_ended, force
        return note_changes(request, await gateway.applier.apply(wanted, dry_run))


class Upload(NamedTuple):
    owner: str
    prune: bool
    body: bytes
    is_json: bool


async def upload_in(request: web.Request) -> Upload:
    owner = parameter(request, "owner") or "default"
    try:
        check_name(owner)
    except ValueError as error:
        raise Refusal(400, f"owner: {error}.") from None
    prune = flag(request, "prune")
    body = await read_body(request, limits.DEFINITIONS_BYTES)
    if not body.strip():
        raise Refusal(400, "The body is empty. To apply no definitions, send {}.")
    return Upload(owner, prune, body, request.content_type.endswith("json"))


@asynccontextmanager
async def definitions_in(upload: Upload) -> AsyncIterator[Request]:
    """Faults that are found inside the block get their lines."""
    owner, prune, body, is_json = upload
    sources = await asyncio.to_thread(Sources, [("body.json" if is_json else "body.yaml", body)])
    checked = await asyncio.to_thread(document.check_entries, sources.document)
    try:
        yield Request(checked, owner, prune)
    except InvalidDefinitions as error:
        raise error if is_json else sources.locate(error.problems) from None


_APPLY_QUERY = {
    "owner": "Whose entries these are; `default` unless given.",
    "prune": "`true` removes the owner's entries that are not in the body.",
    "force": "`true` prunes triggers that hold unfinished runs, open windows or fulfilled records.",
    "take_over": "`true` takes entries that another owner applied.",
    "allow_ended": "`true` accepts schedules that are already over, as an export may hold.",
    "dry_run": "`true` reports the changes and makes none.",
}

ROUTES = [
    Route("GET", "/v1/definitions", export, Definitions, query={"owner": "Only this owner's entries."}),
    Route("PUT", "/v1/definitions", apply, Applied, Definitions, _APPLY_QUERY, who=DEFINE),
]
