"""Deletes old incidents. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_incidents(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.incidents where id = any(array(
               select id from hairspring.incidents
               where raised_at < now() - (select run_retention from hairspring.installation) limit $1 for update skip locked))""",
        most,
    )
