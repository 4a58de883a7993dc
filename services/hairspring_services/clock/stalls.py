"""Ends the connections of processes that froze in the middle of a statement, and so frees their locks.

PostgreSQL's timeouts cover a client that is silent between statements, but not one that has had a statement parsed and
never runs it, or never reads its result. Behind a pooler every statement is parsed anew, so that moment is common.
"""

import structlog

from hairspring_core.store.database import Database

_log = structlog.get_logger()
_END = """select application_name, pg_terminate_backend(pid) from pg_stat_activity
          where usename = session_user and datname = current_database() and application_name like 'hairspring %'
            and state = 'active'
            and (wait_event = 'ClientRead' and query_start < now() - $1 * interval '1 second'
                 or wait_event = 'ClientWrite' and query_start < now() - current_setting('statement_timeout')::interval)"""


async def end_stalled(database: Database, patience: float = 8.0) -> float:
    for name, _ in await database.fetch(_END, patience):
        _log.warning("stalled_connection_ended", of=name)
    return 2.0
