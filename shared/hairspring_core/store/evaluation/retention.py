"""Deletes what the evaluator no longer needs. Each function returns how many rows it took, up to `most`."""

from hairspring_core.store.database import Database


async def delete_seen_ids(database: Database, most: int) -> int:
    """An identity is kept until no event that is still to be evaluated could have arrived within its time."""
    return await database.execute(
        """delete from hairspring.seen_ids where ctid = any(array(
               select ctid from hairspring.seen_ids
               where expires_at < least((select watermark from hairspring.evaluator),
                                        (select to_timestamp(min(since)) from hairspring.replays))
               order by expires_at limit $1 for update skip locked))""",
        most,
    )


async def delete_drops(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.drops where ctid = any(array(
               select ctid from hairspring.drops where dropped_at < now() - (select event_retention from hairspring.installation)
               order by dropped_at limit $1 for update skip locked))""",
        most,
    )


async def delete_late_commits(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.late_commits where ctid = any(array(
               select ctid from hairspring.late_commits
               where arrived_through < (select date_part('epoch', watermark - run_retention)
                                        from hairspring.evaluator, hairspring.installation)
               order by arrived_through limit $1 for update skip locked))""",
        most,
    )
