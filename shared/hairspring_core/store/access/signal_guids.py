"""The GUIDs of signals, which are their senders' credentials."""

from uuid import UUID

from hairspring_core.store.database import Database


async def known_guids(database: Database, guids: list[UUID]) -> set[UUID]:
    return set(await database.fetchval("select array(select guid from hairspring.signals where guid = any($1))", guids))
