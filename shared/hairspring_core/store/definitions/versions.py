"""Versions of triggers, with all that it takes to compile them."""

from collections.abc import Sequence

from msgspec import Struct

from hairspring_core.store.database import Database


class StoredVersion(Struct, gc=False):
    id: int
    trigger_id: int
    name: str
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


_VERSIONS = """
    select v.id, v.trigger_id, t.name, v.spec, v.context, v.enabled, v.enabled_at, v.disable_at, v.created_at,
           v.from_revision, v.until_revision, t.deleted_at is not null as deleted,
           not exists (select from hairspring.trigger_versions where trigger_id = v.trigger_id and id < v.id) as is_first,
           w.inputs, case when w.spec like '%"wait_for"%' then w.spec end as waiting
    from hairspring.trigger_versions v
    join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.workflow_versions w on w.id = v.workflow_version_id"""


async def versions_by_id(database: Database, ids: Sequence[int]) -> list[StoredVersion]:
    return await database.rows(StoredVersion, f"{_VERSIONS} where v.id = any($1)", ids)
