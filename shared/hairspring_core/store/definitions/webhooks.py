"""The applied webhooks."""

from hairspring_core.store.database import Database


async def webhooks_revision(database: Database) -> int | None:
    """The last revision that changed a webhook."""
    revision: int | None = await database.fetchval(
        "select max(id) from hairspring.revisions where webhooks is not null"
    )
    return revision


async def webhook_specs(database: Database) -> dict[str, str]:
    rows = await database.fetch("select name, spec from hairspring.definitions where section = 'webhooks'")
    return {row["name"]: row["spec"] for row in rows}
