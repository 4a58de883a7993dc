"""Ends the connections of processes that froze in the middle of a statement, and so frees their locks.

PostgreSQL's timeouts cover a client that is silent between statements, but not one that has had a statement parsed and
never runs it, or never reads its result. Behind a pooler every statement is parsed anew, so that moment is common.
"""

import structlog

from hairspring_core.store.database import Database
from hairspring_core.store.monitoring.stalls import end_stalled_connections

_log = structlog.get_logger()


async def end_stalled(database: Database, patience: float = 8.0) -> float:
    for name in await end_stalled_connections(database, patience):
        _log.warning("stalled_connection_ended", of=name)
    return 2.0
