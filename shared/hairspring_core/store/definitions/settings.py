"""The applied settings."""

import msgspec

from hairspring_core.definitions.settings import Settings
from hairspring_core.store.database import Database


async def applied_settings(database: Database) -> Settings:
    spec = await database.fetchval("select spec from hairspring.definitions where section = 'settings'")
    return msgspec.json.decode(spec or "{}", type=Settings)
