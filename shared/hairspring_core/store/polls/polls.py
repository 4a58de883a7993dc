"""Polls: their leases, and the two phases that polls.sql describes. Each query is one statement, so a frozen listener holds no lock."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS

type Delivery = Literal["more", "done", "full", "changed"]

_NOW = "date_part('epoch', clock_timestamp())"
_HELD = f"fn.hold_poll($1, $2, {LEASE_SECONDS})"
_MINE = "trigger_id = $1 and fence = $2 and held"


class LeaseLost(Exception):
    """Another listener has the poll now."""


class Claim(NamedTuple):
    """A lease on a poll, and its row as it was then."""

    trigger_id: int
    fence: int
    version_id: int | None
    now: float
    since: str | None
    floor: str | None
    cursor: str | None  # None until an item has been stored
    staged: bool
    polled_at: float | None
    failures: int
    retry_at: float | None
    failed_as: bytes | None
    settling: str | None


class Item(NamedTuple):
    identity: bytes
    position: bytes
    cursor: str | None
    event_id: str
    body: bytes
    content: bytes | None = None  # a digest; while it may still change under this position, a new one fires again
    may_change_for: float = 0.0


class Unusable(NamedTuple):
    identity: bytes
    detail: str


class NextPoll(NamedTuple):
    revision: int  # of the definitions
    due_in: float | None


class Version(NamedTuple):
    trigger_id: int
    name: str
    spec: str
    context: str
    calendar: str | None
    enabled: bool
    disable_at: float | None
    created_at: float


class EarlierVersion(NamedTuple):
    spec: str
    created_at: float


async def next_poll(database: Database, skipped: Collection[int]) -> NextPoll:
    query = f"""select revision, (select min(due_at) from hairspring.polls where trigger_id <> all($1)) - {_NOW} as due_in
                from hairspring.installation"""
    return await database.one(NextPoll, query, skipped)


async def follow_definitions(database: Database) -> None:
    """Gives each poll its trigger's version, and has it looked at. The holder of one notices when it lets go."""
    await database.execute(
        """insert into hairspring.polls as p (trigger_id, version_id, due_at)
           select t.id, v.id, 0
           from (select id from hairspring.triggers where source = 'poll' and deleted_at is null
                 union select trigger_id from hairspring.polls) t
           left join hairspring.trigger_versions v on v.trigger_id = t.id and v.until_revision is null
           left join hairspring.polls known on known.trigger_id = t.id
           where known.version_id is distinct from v.id order by t.id
           on conflict (trigger_id) do update set version_id = excluded.version_id, due_at = case when p.held then p.due_at else 0 end
           where excluded.version_id is null or excluded.version_id > p.version_id"""
    )


async def claim(database: Database, most: int, skipped: Collection[int]) -> list[Claim]:
    return await database.rows(
        Claim,
        f"""update hairspring.polls set held = true, fence = fence + 1, due_at = {_NOW} + {LEASE_SECONDS}
            where trigger_id = any(array(
                select trigger_id from hairspring.polls where due_at <= date_part('epoch', now()) and trigger_id <> all($2)
                order by due_at limit $1 for update skip locked))
            returning trigger_id, fence, version_id, {_NOW} as now, since, floor,
                      case when cursor_position is not null then cursor end as cursor,
                      staged, polled_at, failures, retry_at, failed_as, settling""",
        most,
        skipped,
    )


async def renew(database: Database, claims: Collection[Claim]) -> None:
    """A poll that is locked is being written to, which renews it as well."""
    await database.execute(
        f"""update hairspring.polls set due_at = {_NOW} + {LEASE_SECONDS} where trigger_id = any(array(
                select trigger_id from hairspring.polls
                where held and (trigger_id, fence) in (select * from unnest($1::integer[], $2::bigint[])) for update skip locked))""",
        [held.trigger_id for held in claims],
        [held.fence for held in claims],
    )


async def outdated(database: Database, claims: Collection[Claim]) -> set[int]:
    """Of these polls, those whose trigger has since been disabled, deleted or given another definition."""
    rows = await database.fetch(
        """select p.trigger_id from hairspring.trigger_versions old join hairspring.polls p using (trigger_id)
           left join hairspring.trigger_versions new on new.id = p.version_id
           where old.id = any($1) and old.until_revision is not null and not coalesce(new.enabled and new.spec = old.spec, false)""",
        [held.version_id for held in claims],
    )
    return {row[0] for row in rows}


async def release(database: Database, held: Claim, due_at: float | None) -> None:
    await database.execute(
        f"""update hairspring.polls set held = false, due_at = case when version_id is not distinct from $3 then $4::float8 else 0 end
            where {_MINE}""",
        *(held.trigger_id, held.fence, held.version_id, due_at),
    )


async def _fenced(database: Database, held: Claim, query: str, *arguments: object) -> Any:
    answer = await database.fetchval(query, held.trigger_id, held.fence, *arguments)
    if answer is None:
        raise LeaseLost
    return answer


async def version(database: Database, version_id: int) -> Version:
    return await database.one(
        Version,
        """select v.trigger_id, t.name, v.spec, v.context, c.spec as calendar, v.enabled, v.disable_at, v.created_at
           from hairspring.trigger_versions v
           join hairspring.triggers t on t.id = v.trigger_id
           left join hairspring.calendar_versions c on c.id = v.calendar_version_id where v.id = $1""",
        version_id,
    )


async def earlier_versions(database: Database, trigger_id: int, version_id: int) -> list[EarlierVersion]:
    """Newest first. Of versions in a row with one definition, only the first."""
    return await database.rows(
        EarlierVersion,
        """select spec, created_at
           from (select id, spec, created_at, lag(spec) over (order by id) as before
                 from hairspring.trigger_versions where trigger_id = $1 and id < $2) v
           where spec is distinct from before order by id desc""",
        trigger_id,
        version_id,
    )


async def begin_cursor(database: Database, held: Claim, since: str, floor: str) -> None:
    query = (
        f"update hairspring.polls set since = $3, floor = $4, cursor = $4, settling = null where {_MINE} returning true"
    )
    await _fenced(database, held, query, since, floor)


async def clean(database: Database, held: Claim) -> None:
    """Removes what an unfinished fetch left, and what will not be read again."""
    while await _fenced(database, held, f"select case when {_HELD} then fn.clean_poll($1, 10000) end") >= 10000:
        pass


async def forget(database: Database, held: Claim) -> None:
    await database.execute(f"delete from hairspring.polls where {_MINE}", held.trigger_id, held.fence)


async def stage(database: Database, held: Claim, before: int, items: list[Item]) -> int:
    """Returns how many were new. `before` counts the items that this fetch has offered already."""
    query = f"select case when {_HELD} then fn.stage_items($1, $3, $4, $5, $6, $7, $8, $9, $10) end"
    return int(await _fenced(database, held, query, before, *zip(*items, strict=True)))


async def drop(database: Database, held: Claim, unusable: list[Unusable]) -> None:
    """Records each once, however often it is read."""
    details = dict(unusable)
    await _fenced(
        database,
        held,
        f"""with lease as materialized (select where {_HELD}),
            fresh as (
                insert into hairspring.known_items (trigger_id, identity) select $1, unnest($3::bytea[]) from lease
                on conflict do nothing returning identity
            ), dropped as (
                insert into hairspring.drops (trigger_id, event_id, topic, reason, detail)
                select $1, '', 'poll', 'unusable', detail
                from unnest($3::bytea[], $4::text[]) with ordinality u (identity, detail, number)
                where identity in (select identity from fresh) order by number
            )
            select true from lease""",
        list(details),
        list(details.values()),
    )


async def complete_fetch(
    database: Database,
    held: Claim,
    *,
    staged: bool,
    floor: str | None,
    settling: str | None,
    remember_from: bytes | None,
    error: str | None,
) -> None:
    """The fetch is whole. From here on its items are owed to the inbox, so the floor may pass them."""
    await _fenced(
        database,
        held,
        f"""update hairspring.polls
            set staged = $3, sent_position = '', sent_ordinal = 0, floor = coalesce($4, floor), remember_from = $5,
                error = $6, polled_at = $7, settling = $8, failures = 0, retry_at = null, failed_as = null
            where {_MINE} returning true""",
        *(staged, floor, remember_from, error, held.now, settling),
    )


async def deliver(
    database: Database, held: Claim, *, most: int, max_bytes: int, capacity: int, mark_end: bool
) -> Delivery:
    query = f"select case when {_HELD} then fn.deliver_items($1, $3, $4, $5, $6, $7) end"
    answer: Delivery = await _fenced(database, held, query, held.version_id, most, max_bytes, capacity, mark_end)
    return answer


async def fail(database: Database, held: Claim, digest: bytes, error: str, delay: float) -> float:
    """Returns when to try again."""
    query = f"""update hairspring.polls set failures = failures + 1, failed_as = $3, error = $4, retry_at = {_NOW} + $5
                where {_MINE} returning retry_at"""
    return float(await _fenced(database, held, query, digest, error, delay))
