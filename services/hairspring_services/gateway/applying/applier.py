"""Makes revisions. The checking happens outside the transaction, which commits only if nothing has changed since."""

import asyncio
import time
from typing import Any

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.stream import Position
from hairspring_core.messages.api import Applied
from hairspring_core.store.database import Database, Pool
from hairspring_core.validation.alert_references import watched_triggers
from hairspring_services.gateway.applying import (
    alerts,
    constraints,
    links,
    policies,
    queries,
    queues,
    streams,
    trigger_queries,
)
from hairspring_services.gateway.applying.changes import Changes, Request, upstreams_of, work_out


class Applier:
    def __init__(self, database: Pool, bus: Bus) -> None:
        self._database, self._bus = database, bus
        self._turn = asyncio.Lock()  # so that only replicas can make each other try again

    async def apply(self, request: Request, dry_run: bool = False) -> Applied:
        keys = [*request.checked.entries, *request.delete]
        only_triggers = not request.prune and all(section in ("triggers", "alerts") for section, _ in keys)
        triggers = [entry for (section, _), entry in request.checked.entries.items() if section == "triggers"]
        groups = {(entry.get("concurrency") or {}).get("group") or "" for entry in triggers}
        named = [*(name for _, name in keys), *(name for entry in triggers for name in upstreams_of(entry))]
        named += [name for _, name in watched_triggers(request.checked.entries)]
        async with self._turn:
            while True:
                revision: int | None = await queries.revision(self._database)
                stored = await queries.stored(self._database, named if only_triggers else None, groups)
                changes = await asyncio.to_thread(work_out, request, stored, time.time())
                new_streams = await streams.check(self._bus, changes)
                if not dry_run and (changes.written or changes.deleted):
                    revision = await self._commit(changes, new_streams, revision)
                if revision is not None:
                    return Applied(changes.listed(), changes.unchanged, revision, dry_run)

    async def set_state(self, names: list[str], enabled: bool | None, paused: bool | None) -> None:
        marks = await streams.marks(self._bus, self._database)
        async with self._database.transaction() as connection:
            revision = await queries.begin_revision(connection, None, marks)
            assert revision
            await trigger_queries.renew_versions(
                connection, await trigger_queries.set_state(connection, names, enabled, paused), revision
            )
        await self._announce()

    async def _commit(self, changes: Changes, new_streams: dict[str, Position], after: int | None) -> int | None:
        rows = await asyncio.to_thread(policies.rows_of, changes.renewed, changes.definitions)
        marks = await streams.marks(self._bus, self._database, new_streams)
        async with self._database.transaction() as connection:
            revision = await queries.begin_revision(connection, after, marks)
            if revision is None:
                return None
            await _write(connection, changes, rows, revision)
            if new_streams or changes.deleted_names("streams"):
                await streams.write(connection, changes, new_streams)
        await self._announce()
        if changes.touches_settings:
            await self._bus.hint("settings")
        return revision

    async def _announce(self) -> None:
        await self._bus.hint("definitions")
        await self._bus.hint("runs")


async def _write(connection: Database, changes: Changes, trigger_rows: list[tuple[Any, ...]], revision: int) -> None:
    definitions = changes.definitions
    await queries.write_entries(connection, changes)
    if changes.touches_settings or changes.names("calendars"):
        await queries.write_settings(connection, definitions.settings)
        await queries.write_calendars(connection, changes)
    if changes.names("webhooks") or changes.deleted_names("webhooks"):
        await queries.note_webhooks(connection, revision)
    await queues.write(connection, changes)
    await alerts.write(connection, changes)
    await queries.write_workflows(connection, changes)
    ids = await trigger_queries.write(connection, trigger_rows)
    deleted = await trigger_queries.delete(connection, changes.deleted_names("triggers"))
    await trigger_queries.renew_versions(connection, [*deleted, *ids.values()], revision)
    await links.write(connection, changes, deleted, revision)
    starts = {
        ids[name]: policies.replay_start(definitions.triggers[name], definitions.settings.defaults, time.time())
        for section, name in changes.created
        if section == "triggers"
    }
    if replays := {trigger_id: start for trigger_id, start in starts.items() if start is not None}:
        await trigger_queries.begin_replays(connection, replays)
    await constraints.write(connection, definitions, ids, deleted)
