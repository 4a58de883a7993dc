"""Triggers that have silently stopped."""

from hairspring_core.store.database import Database


async def raise_overdue(database: Database, grace: float, recheck: float) -> None:
    """Raises trigger_overdue once an episode, for those that are `grace` seconds late and stay so for `recheck`."""
    await database.execute("select fn.raise_overdue($1, $2)", grace, recheck)
