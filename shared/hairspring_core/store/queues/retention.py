"""Deletes finished items and removed queues. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_items(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.items where id = any(array(
               select i.id from hairspring.queues q, (select now() - run_retention as cutoff from hairspring.installation) r, lateral (
                   (select id from hairspring.items where queue_id = q.id and finished_at < r.cutoff order by finished_at limit $1)
                   union all
                   (select id from hairspring.items where q.removed_at < r.cutoff and queue_id = q.id and priority >= 0 limit $1)) i
               limit $1))""",
        most,
    )


async def delete_queues(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.queues where id = any(array(
               select id from hairspring.queues q
               where removed_at < now() - (select run_retention from hairspring.installation)
                 and not exists (select from hairspring.items where queue_id = q.id and priority >= 0 offset 0)
               limit $1 for update skip locked))""",
        most,
    )
