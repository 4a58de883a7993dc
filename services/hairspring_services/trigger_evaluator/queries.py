"""The evaluator's SQL."""

import math
from typing import Literal, NamedTuple
from uuid import UUID

from asyncpg import Record

from hairspring_core.bus.stream import Position
from hairspring_core.gates.dedupe import SeenId
from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS
from hairspring_services.trigger_evaluator.batch import Batch

_COMMIT = f"select fn.commit_evaluation({', '.join(f'${number}' for number in range(1, 22))})"
_VERSIONS = """
    select v.id, v.trigger_id, t.name, v.spec, w.inputs, v.context, v.enabled, v.enabled_at, v.disable_at, v.created_at,
           v.from_revision, v.until_revision, t.deleted_at is not null as deleted,
           case when w.spec like '%"wait_for"%' then w.spec end as waiting
    from hairspring.trigger_versions v
    join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.workflow_versions w on w.id = v.workflow_version_id"""


class Place(NamedTuple):
    """fn.position in SQL."""

    sequence: int
    sequence_time: int
    inbox_id: int
    watermark: float
    last_id: int


class Lease(NamedTuple):
    epoch: int
    place: Place
    seal_key: bytes


async def acquire(database: Database, holder: UUID) -> Lease | None:
    """The holder's own call raises the epoch too, which fences a commit of its own whose fate it does not know."""
    row = await database.fetchrow(
        """update hairspring.evaluator
           set replica_id = $1, epoch = epoch + 1, expires_at = clock_timestamp() + $2 * interval '1 second'
           where replica_id = $1 or expires_at < clock_timestamp()
           returning epoch, sequence, sequence_time, inbox_id, date_part('epoch', watermark), last_run_id,
                     (select uuid_send(id) from hairspring.installation)""",
        holder,
        LEASE_SECONDS,
    )
    return Lease(row[0], Place(*row[1:6]), row[6]) if row else None


async def renew(database: Database, holder: UUID) -> bool:
    status = await database.execute(
        "update hairspring.evaluator set expires_at = clock_timestamp() + $2 * interval '1 second' where replica_id = $1",
        holder,
        LEASE_SECONDS,
    )
    return status == 1


async def resign(database: Database, holder: UUID) -> None:
    await database.execute(
        "update hairspring.evaluator set replica_id = null, expires_at = '-infinity' where replica_id = $1", holder
    )


async def reposition(database: Database, epoch: int, position: Position) -> bool:
    """Moves to a place in a stream that was replaced, and has the whole inbox sent to it again."""
    return bool(
        await database.fetchval(
            """with moved as (
                   update hairspring.evaluator set sequence = $2, sequence_time = $3 where epoch = $1 returning 1
               ), owed as (
                   update hairspring.inbox set sent_sequence = 0, generation = generation + 1
                   where sent_sequence > 0 and exists (select from moved)
               ), cut_short as (
                   update hairspring.replays set cursors = cursors || jsonb_build_object('', $2)
                   where (cursors -> '')::bigint > $2 and exists (select from moved)
               )
               select count(*) from moved""",
            epoch,
            *position,
        )
    )


async def commit(
    database: Database, epoch: int, revision: int, from_sequence: int, place: Place, batch: Batch
) -> Literal["committed", "stale", "fenced"]:
    verdict: Literal["committed", "stale", "fenced"] = await database.fetchval(
        _COMMIT, epoch, revision, from_sequence, place, *batch.arguments()
    )
    return verdict


async def seen_ids(database: Database, fingerprints: list[bytes]) -> dict[bytes, SeenId]:
    rows = await database.fetch("select * from fn.find_seen_ids($1)", fingerprints) if fingerprints else []
    return {row[0]: SeenId(row[1], row[2]) for row in rows}


async def present_workers(database: Database, pools: list[str]) -> dict[str, list[str]]:
    rows = await database.fetch(
        """select pool, array_agg(name order by name) from hairspring.workers
           where pool = any($1) and present_until > now() group by pool""",
        pools,
    )
    return {row[0]: row[1] for row in rows}


async def states(database: Database, key_states: list[bytes], windows: list[bytes]) -> list[Record]:
    return await database.fetch("select * from fn.find_states($1, $2)", key_states, windows)


async def due_windows(
    database: Database, until: float, trigger_ids: list[int], of_those: bool, most: int
) -> list[Record]:
    """Of these triggers, or of all the others."""
    return await database.fetch(
        """select uuid_send(fingerprint), state, due_at from hairspring.windows
           where due_at <= $1 and (trigger_id = any($2)) = $3 order by due_at limit $4""",
        *(until, trigger_ids, of_those, most),
    )


async def windows_of(database: Database, trigger_id: int, most: int) -> list[Record]:
    query = "select uuid_send(fingerprint), state from hairspring.windows where trigger_id = $1 limit $2"
    return await database.fetch(query, trigger_id, most)


async def next_due(database: Database, except_triggers: list[int]) -> float:
    query = "select due_at from hairspring.windows where due_at is not null and trigger_id <> all($1) order by due_at limit 1"
    return await database.fetchval(query, except_triggers) or math.inf


async def held_events(database: Database, ids: list[int]) -> dict[int, bytes]:
    return {
        row[0]: row[1]
        for row in await database.fetch("select id, event from hairspring.held_events where id = any($1)", ids)
    }


async def schedules(database: Database, trigger_ids: list[int]) -> dict[int, Record]:
    query = "select trigger_id, step, range_first, range_last, range_gap from hairspring.schedules where trigger_id = any($1)"
    return {row[0]: row for row in await database.fetch(query, trigger_ids)}


async def replays(database: Database) -> list[Record]:
    return await database.fetch("select trigger_id, since, cursors from hairspring.replays")


async def stream_positions(database: Database) -> list[Record]:
    return await database.fetch("select stream, sequence, sequence_time from hairspring.stream_positions")


async def inbox_after(
    database: Database, after: int, accepted_by: float, or_through: int, most: int, max_bytes: int
) -> list[Record]:
    query = "select * from fn.inbox_after($1, $2, $3, $4, $5)"
    return await database.fetch(query, after, accepted_by, or_through, most, max_bytes)


async def unsent(database: Database, after: int, most: int, max_bytes: int) -> list[Record]:
    return await database.fetch("select * from fn.unsent_events($1, $2, $3)", after, most, max_bytes)


async def mark_sent(database: Database, sent: dict[int, int]) -> None:
    await database.execute("select fn.mark_sent($1, $2)", list(sent), list(sent.values()))


async def owe_again(database: Database, stream_end: int | None) -> int:
    """Marks as unsent the rows whose messages are gone: the evaluator passed their place, or the stream ends before it."""
    return await database.execute(
        """update hairspring.inbox set sent_sequence = 0, generation = generation + 1
           where id = any(array(
               select id from hairspring.inbox
               where sent_sequence between 1 and (select sequence from hairspring.evaluator) or sent_sequence > $1
               for update skip locked))""",
        stream_end,
    )


async def revision_bounds(database: Database) -> Record:
    """The newest revision, and the oldest that an event still to be evaluated can fall under."""
    row = await database.fetchrow("select revision, oldest from hairspring.installation, fn.unread_revision")
    assert row
    return row


async def revisions(database: Database, after: int, through: int) -> list[Record]:
    """Those in the range, and before them the last that changed the webhooks."""
    return await database.fetch(
        """select id, mark_sequence, mark_time, stream_marks, webhooks from hairspring.revisions
           where id > $1 and id <= $2
              or id = (select max(id) from hairspring.revisions where webhooks is not null and id <= $1)
           order by id""",
        after,
        through,
    )


async def new_versions(database: Database, after_id: int, oldest: int, newest: int, most: int) -> list[Record]:
    """Applies commit one at a time, so versions' ids rise with their revisions."""
    return await database.fetch(
        f"""{_VERSIONS}
           where v.id > $1 and (v.until_revision is null or v.until_revision > $2) and v.from_revision <= $3
           order by v.id limit $4""",
        *(after_id, oldest, newest, most),
    )


async def retired_versions(database: Database, oldest: int) -> list[Record]:
    """Those that no event can meet any more, whose workflow may wait, and that have live runs."""
    return await database.fetch(
        f"""with retired as materialized ({_VERSIONS} where v.until_revision <= $1 and w.spec like '%"wait_for"%')
            select * from retired where id in (
                select r.version_id from (select distinct trigger_id from retired) t, lateral (
                    select distinct version_id from hairspring.live_runs
                    where stage = any(enum_range(null::hairspring.stage)) and trigger_id = t.trigger_id) r)""",
        oldest,
    )


async def pruned_versions(database: Database, ids: list[int]) -> list[Record]:
    """Those of these that are gone, as `ended_versions` would have had them."""
    return await database.fetch(
        """select held.id, null as trigger_id, h.revision as until_revision, false as deleted
           from unnest($1::bigint[]) held (id), hairspring.horizon h
           where not exists (select from hairspring.trigger_versions where id = held.id)""",
        ids,
    )


async def ended_versions(database: Database, after: int) -> list[Record]:
    return await database.fetch(
        """select v.id, v.trigger_id, v.until_revision, t.deleted_at is not null as deleted
           from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
           where v.until_revision > $1""",
        after,
    )
