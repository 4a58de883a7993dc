"""Connections whose process froze in the middle of a statement."""

from hairspring_core.store.database import Database


async def end_stalled_connections(database: Database, patience: float) -> list[str]:
    """Returns the application names of those that it ended."""
    rows = await database.fetch(
        """select application_name, pg_terminate_backend(pid) from pg_stat_activity
           where usename = session_user and datname = current_database() and application_name like 'hairspring %'
             and state = 'active'
             and (wait_event = 'ClientRead' and query_start < now() - $1 * interval '1 second'
                  or wait_event = 'ClientWrite' and query_start < now() - current_setting('statement_timeout')::interval)""",
        patience,
    )
    return [row["application_name"] for row in rows]
