"""Deletes workers that are long gone. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_workers(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.workers where name = any(array(
               select name from hairspring.workers where present_until < now() - interval '1 day' limit $1 for update skip locked))""",
        most,
    )
