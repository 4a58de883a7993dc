"""Triggers' constraints and their signals, for showing."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from hairspring_core.store.database import Database


class ConstraintRow(Struct, gc=False):
    """A trigger's constraints with one of its signals, or with none if it has none."""

    trigger_id: int
    spec: str
    name: str | None
    guid: str | None
    last_at: datetime | None
    kept: int
    kept_until: datetime | None


_SETS = """
    select c.trigger_id, c.spec, s.name, case when $2 then s.guid::text end as guid, s.last_at, k.kept, k.kept_until
    from hairspring.constraint_sets c left join hairspring.signals s using (trigger_id), lateral (
        select count(*) as kept, max(sent_at) + s.valid_for as kept_until from hairspring.kept_signals
        where signal_id = s.id and sent_at > now() - s.valid_for) k
    where c.trigger_id = any($1)"""


async def constraint_rows(database: Database, trigger_ids: Sequence[int], *, with_guids: bool) -> list[ConstraintRow]:
    return await database.rows(ConstraintRow, _SETS, trigger_ids, with_guids) if trigger_ids else []
