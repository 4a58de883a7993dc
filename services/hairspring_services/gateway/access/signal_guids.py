"""Tells whether a signal's GUID is known. Anyone can ask, so look-ups are batched: a flood takes one connection."""

from functools import partial
from uuid import UUID

from hairspring._batcher import Batcher
from hairspring_core.store.access.signal_guids import known_guids
from hairspring_core.store.database import Database


class SignalGuids:
    def __init__(self, database: Database) -> None:
        self._reader = Batcher(partial(known_guids, database), most=10_000)

    async def is_known(self, text: str) -> bool:
        try:
            guid = UUID(text)
        except ValueError:
            return False
        return guid in await self._reader.submit(guid)
