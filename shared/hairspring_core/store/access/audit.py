"""The audit log."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from hairspring_core.messages.access import Role
from hairspring_core.store.database import Database
from hairspring_core.values import data

_TARGETS_SHOWN = 100
# No wait for the disk: the change's own commit comes later in the same log, and takes the entry with it.
_ASYNC_COMMIT = "(select set_config('synchronous_commit', 'off', true)) async_commit"


class NewEntry(Struct, gc=False):
    actor: str
    role: Role
    via: str
    address: str | None
    action: str
    status: int | None
    targets: list[str]
    count: int
    detail: str | None


class Outcome(Struct, gc=False):
    id: int
    status: int
    targets: list[str]
    count: int
    detail: str | None


class Entry(Struct, gc=False):
    id: int
    at: datetime
    actor: str
    role: Role
    via: Literal["token", "session", "code"]
    address: str | None
    action: str
    targets: list[str]
    count: int
    detail: str | None
    status: int | None


async def add_entries(database: Database, entries: list[NewEntry]) -> list[int]:
    """Returns their ids, in the same order."""
    rows = await database.fetch(
        f"""insert into hairspring.audit (actor, role, via, address, action, targets, count, detail, status)
            select actor, role, via, address, action, targets, count, detail, status
            from json_populate_recordset(null::hairspring.audit, $1) with ordinality e, {_ASYNC_COMMIT}
            order by ordinality returning id""",
        data.encode(entries).decode(),
    )
    return [row["id"] for row in rows]


async def record_outcomes(database: Database, outcomes: list[Outcome]) -> None:
    await database.execute(
        f"""update hairspring.audit a set (targets, count, detail, status) = (e.targets, e.count, e.detail, e.status)
            from json_populate_recordset(null::hairspring.audit, $1) e, {_ASYNC_COMMIT}
            where a.id = e.id and a.id = any($2)""",
        *(data.encode(outcomes).decode(), [outcome.id for outcome in outcomes]),
    )


async def page(
    database: Database, *, actor: str | None, action: str | None, target: str | None, before: int, most: int
) -> list[Entry]:
    return await database.rows(
        Entry,
        f"""select id, at, actor, role, via, address, action, targets[:{_TARGETS_SHOWN}], count, detail, status
            from hairspring.audit
            where ($1::text is null or actor = $1) and ($2::text is null or action = $2)
              and ($3::text is null or targets @> array[$3]) and id < $4
            order by id desc limit $5""",
        *(actor, action, target, before, most),
    )
