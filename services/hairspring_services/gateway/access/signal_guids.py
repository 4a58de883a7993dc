"""Tells whether a signal's GUID is known. Anyone can ask, so look-ups are batched: a flood takes one connection."""

from uuid import UUID

from hairspring._batcher import Batcher
from hairspring_core.store.database import Database


class SignalGuids:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reader = Batcher(self._read, most=10_000)

    async def is_known(self, text: str) -> bool:
        try:
            guid = UUID(text)
        except ValueError:
            return False
        return guid in await self._reader.submit(guid)

    async def _read(self, guids: list[UUID]) -> set[UUID]:
        query = "select array(select guid from hairspring.signals where guid = any($1))"
        return set(await self._database.fetchval(query, guids))
