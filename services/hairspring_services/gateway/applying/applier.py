"""Makes revisions. The checking happens outside the transaction, which commits only if nothing has changed since."""

import asyncio
from itertools import chain

from hairspring_core import clock
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.stream import OWN, Position
from hairspring_core.messages.api import Applied
from hairspring_core.store.database import Database, Pool
from hairspring_core.store.definitions import applying
from hairspring_core.store.definitions.holdings import live_workflows
from hairspring_core.store.evaluation.applying import write_streams
from hairspring_core.validation.alert_references import watched_triggers
from hairspring_services.gateway.applying import losses, policies, streams
from hairspring_services.gateway.applying.changes import Changes, Request, upstreams_of, work_out
from hairspring_services.gateway.applying.writing import write_changes

_USED_BY_RUNS = ("connections", "queues", "contacts", "settings", "workflows")


class Applier:
    def __init__(self, database: Pool, bus: Bus) -> None:
        self._database, self._bus = database, bus
        self._lock = asyncio.Lock()  # so that only replicas can make each other try again

    async def apply(self, request: Request, dry_run: bool = False) -> Applied:
        keys = [
            *request.checked.entries,
            *request.delete,
            *(("triggers", name) for name in chain(*request.renames.items())),
        ]
        only_triggers = not request.prune and all(section in ("triggers", "alerts") for section, _ in keys)
        triggers = [entry for (section, _), entry in request.checked.entries.items() if section == "triggers"]
        groups = {(entry.get("concurrency") or {}).get("group") or "" for entry in triggers}
        named = [*(name for _, name in keys), *(name for entry in triggers for name in upstreams_of(entry))]
        named += [entry["renamed_from"] for entry in triggers if entry.get("renamed_from")]
        named += [name for _, name in watched_triggers(request.checked.entries)]
        async with self._lock:
            while True:
                revision: int | None = await applying.current_revision(self._database)
                stored = await applying.stored_entries(self._database, named if only_triggers else None, groups)
                changes = await asyncio.to_thread(work_out, request, stored, clock.now())
                if request.prune and any(section in _USED_BY_RUNS for section, _ in changes.deleted):
                    live = await live_workflows(self._database)
                    changes = await asyncio.to_thread(work_out, request, stored, clock.now(), live)
                notes = await losses.of_deleted(self._database, changes) if request.prune else []
                if notes and not (request.force or dry_run):
                    raise losses.refusal(notes)
                notes += await losses.of_new_keys(self._database, changes)
                notes += [f"Kept {'.'.join(filter(None, key))}, which an unfinished run uses." for key in changes.kept]
                new_streams = await streams.check(self._bus, changes)
                if not dry_run and (changes.written or changes.deleted):
                    revision = await self._commit(changes, new_streams, revision)
                if revision is not None:
                    return Applied(changes.listed(), changes.unchanged, revision, dry_run, notes)

    async def set_state(self, names: list[str], enabled: bool | None, paused: bool | None) -> None:
        marks = await streams.marks(self._bus, self._database)
        async with self._database.transaction() as connection:
            revision = await _begin_revision(connection, None, marks)
            assert revision
            await applying.renew_versions(
                connection, await applying.set_state(connection, names, enabled, paused), revision
            )
        await self._announce()

    async def _commit(self, changes: Changes, new_streams: dict[str, Position], after: int | None) -> int | None:
        rows = await asyncio.to_thread(policies.rows_of, changes.renewed, changes.definitions)
        marks = await streams.marks(self._bus, self._database, new_streams)
        async with self._database.transaction() as connection:
            revision = await _begin_revision(connection, after, marks)
            if revision is None:
                return None
            await write_changes(connection, changes, rows, revision)
            if new_streams or changes.deleted_names("streams"):
                kept = [source.stream for source in changes.definitions.streams.values()]
                await write_streams(connection, kept, new_streams)
        await self._announce()
        if changes.touches_settings:
            await self._bus.hint("settings")
        return revision

    async def _announce(self) -> None:
        await self._bus.hint("definitions")
        await self._bus.hint("runs")


async def _begin_revision(database: Database, after: int | None, marks: dict[str, Position]) -> int | None:
    of_users = {name: mark for name, mark in marks.items() if name != OWN}
    return await applying.begin_revision(database, after, marks[OWN], of_users)
