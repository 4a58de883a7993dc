"""Versions of triggers, with all that it takes to compile them."""

from collections.abc import Sequence

from msgspec import Struct

from hairspring_core.store.database import Database


class StoredVersion(Struct, gc=False):
    id: int
    trigger_id: int
    name: str
    first_name: str  # by which its seen ids go
    spec: str
    context: str
    enabled: bool
    enabled_at: float
    disable_at: float | None
    created_at: float
    from_revision: int
    until_revision: int | None
    deleted: bool  # the trigger, whenever that was
    is_first: bool  # of its trigger
    inputs: str  # those that its workflow declares
    waiting: str | None  # its workflow's spec, if that may have a wait_for


class EndedVersion(Struct, gc=False):
    id: int
    trigger_id: int | None  # None once the version has been pruned
    until_revision: int
    deleted: bool


_VERSIONS = """
    select v.id, v.trigger_id, t.name, coalesce(t.former_names[1], t.name) as first_name,
           v.spec, v.context, v.enabled, v.enabled_at, v.disable_at, v.created_at,
           v.from_revision, v.until_revision, t.deleted_at is not null as deleted,
           not exists (select from hairspring.trigger_versions where trigger_id = v.trigger_id and id < v.id) as is_first,
           w.inputs, case when w.spec like '%"wait_for"%' then w.spec end as waiting
    from hairspring.trigger_versions v
    join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.workflow_versions w on w.id = v.workflow_version_id"""


async def versions_by_id(database: Database, ids: Sequence[int]) -> list[StoredVersion]:
    return await database.rows(StoredVersion, f"{_VERSIONS} where v.id = any($1)", ids)


async def new_versions(
    database: Database, *, after_id: int, oldest: int, newest: int, most: int
) -> list[StoredVersion]:
    """Applies commit one at a time, so versions' ids rise with their revisions."""
    return await database.rows(
        StoredVersion,
        f"""{_VERSIONS}
           where v.id > $1 and (v.until_revision is null or v.until_revision > $2) and v.from_revision <= $3
           order by v.id limit $4""",
        *(after_id, oldest, newest, most),
    )


async def retired_versions(database: Database, oldest: int) -> list[StoredVersion]:
    """Those that no event can meet any more, whose workflow may wait, and that have live runs."""
    return await database.rows(
        StoredVersion,
        f"""with retired as materialized ({_VERSIONS} where v.until_revision <= $1 and w.spec like '%"wait_for"%')
            select * from retired where id in (
                select r.version_id from (select distinct trigger_id from retired) t, lateral (
                    select distinct version_id from hairspring.live_runs
                    where stage = any(enum_range(null::hairspring.stage)) and trigger_id = t.trigger_id) r)""",
        oldest,
    )


async def ended_versions(database: Database, after: int) -> list[EndedVersion]:
    return await database.rows(
        EndedVersion,
        """select v.id, v.trigger_id, v.until_revision, t.deleted_at is not null as deleted
           from hairspring.trigger_versions v join hairspring.triggers t on t.id = v.trigger_id
           where v.until_revision > $1""",
        after,
    )


async def pruned_versions(database: Database, ids: list[int]) -> list[EndedVersion]:
    """Those of these that are gone, as `ended_versions` would have had them."""
    return await database.rows(
        EndedVersion,
        """select held.id, null as trigger_id, h.revision as until_revision, false as deleted
           from unnest($1::bigint[]) held (id), hairspring.horizon h
           where not exists (select from hairspring.trigger_versions where id = held.id)""",
        ids,
    )
