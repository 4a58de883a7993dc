"""The applied settings."""

import msgspec

from hairspring_core.definitions.settings import Settings
from hairspring_core.store.database import Database
from hairspring_core.values import data


async def applied_settings(database: Database) -> Settings:
    spec = await database.fetchval("select spec from hairspring.definitions where section = 'settings'")
    return data.decode_as(spec or "{}", Settings)


def decode_settings(spec: str, *fields: str) -> Settings:
    """Only these fields, so that one which cannot be read holds up nothing that does without it."""
    stored = data.decode_as(spec, dict[str, object])
    return msgspec.convert({name: stored[name] for name in fields if name in stored}, Settings)
