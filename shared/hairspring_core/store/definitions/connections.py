"""The applied connections, and the settings that hold the mail server."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class ConnectionSpecs(NamedTuple):
    revision: int
    connections: dict[str, str]
    settings: str


async def changed_connections(database: Database, known_revision: int) -> ConnectionSpecs | None:
    """None if nothing has been applied since."""
    rows = await database.fetch(
        """select i.revision, d.name, d.spec from hairspring.installation i
           left join hairspring.definitions d on d.section in ('connections', 'settings') and i.revision <> $1""",
        known_revision,
    )
    if (revision := rows[0]["revision"]) == known_revision:
        return None
    specs = {row["name"]: row["spec"] for row in rows if row["name"] is not None}
    settings = specs.pop("", "{}")
    return ConnectionSpecs(revision, specs, settings)
