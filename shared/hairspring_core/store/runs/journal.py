"""Entries that were sent to a run while a runner held it. Each stays in its table until it has been recorded."""

from uuid import UUID

import msgspec

from hairspring_core.store.database import Database


class IncomingEntry(msgspec.Struct, gc=False):
    id: int
    run_id: int
    entry: bytes


async def incoming_for_run(database: Database, run_id: int) -> list[IncomingEntry]:
    query = "select id, run_id, entry from hairspring.incoming_entries where run_id = $1 order by id"
    return await database.rows(IncomingEntry, query, run_id)


async def incoming_for_runner(database: Database, runner: UUID) -> list[IncomingEntry]:
    return await database.rows(
        IncomingEntry,
        """select id, run_id, entry from hairspring.incoming_entries e
           where (select runner_id from hairspring.live_runs where id = e.run_id) = $1 order by id""",
        runner,
    )
