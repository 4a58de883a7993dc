"""Reading what the gates remember."""

import math

from msgspec import Struct

from hairspring_core.gates.dedupe import SeenId
from hairspring_core.store.database import Database


class StoredState(Struct, gc=False):
    is_window: bool  # or else a key's state
    fingerprint: bytes
    state: bytes


class DueWindow(Struct, gc=False):
    fingerprint: bytes
    state: bytes
    due_at: float


async def find_seen_ids(database: Database, fingerprints: list[bytes]) -> dict[bytes, SeenId]:
    rows = await database.fetch("select * from fn.find_seen_ids($1)", fingerprints) if fingerprints else []
    return {row[0]: SeenId(row[1], row[2]) for row in rows}


async def find_states(database: Database, of_keys: list[bytes], of_windows: list[bytes]) -> list[StoredState]:
    return await database.rows(StoredState, "select * from fn.find_states($1, $2)", of_keys, of_windows)


async def due_windows(
    database: Database, *, until: float, trigger_ids: list[int], of_those: bool, most: int
) -> list[DueWindow]:
    """Of these triggers, or of all the others."""
    return await database.rows(
        DueWindow,
        """select uuid_send(fingerprint) as fingerprint, state, due_at from hairspring.windows
           where due_at <= $1 and (trigger_id = any($2)) = $3 order by due_at limit $4""",
        *(until, trigger_ids, of_those, most),
    )


async def windows_of(database: Database, trigger_id: int, most: int) -> dict[bytes, bytes]:
    """Their states, by fingerprint."""
    query = "select uuid_send(fingerprint), state from hairspring.windows where trigger_id = $1 limit $2"
    return {row[0]: row[1] for row in await database.fetch(query, trigger_id, most)}


async def next_window_due(database: Database, except_triggers: list[int]) -> float:
    query = "select due_at from hairspring.windows where due_at is not null and trigger_id <> all($1) order by due_at limit 1"
    return await database.fetchval(query, except_triggers) or math.inf


async def held_events(database: Database, ids: list[int]) -> dict[int, bytes]:
    query = "select id, event from hairspring.held_events where id = any($1)"
    return {row[0]: row[1] for row in await database.fetch(query, ids)}
