"""Triggers' constraints."""

import msgspec
from asyncpg import Record

from hairspring_core.definitions.constraints import Constraint
from hairspring_core.messages.constraints import ConstraintView
from hairspring_core.runs.constraints import ConstraintSet, label_of
from hairspring_core.store.database import Database
from hairspring_services.gateway.access.roles import ACT, Caller
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.views.paging import instant

_SETS = """
    select c.trigger_id, c.spec, s.name, case when $2 then s.guid::text end as guid, s.last_at, k.kept, k.kept_until
    from hairspring.constraint_sets c left join hairspring.signals s using (trigger_id), lateral (
        select count(*) as kept, max(sent_at) + s.valid_for as kept_until from hairspring.kept_signals
        where signal_id = s.id and sent_at > now() - s.valid_for) k
    where c.trigger_id = any($1)"""
_decode_set = msgspec.json.Decoder(ConstraintSet).decode


def prefix_for(gateway: Gateway, caller: Caller) -> str | None:
    """A GUID is a credential, so only those who may act are told how to send a signal."""
    return gateway.bus.subjects.signals if caller.role in ACT else None


async def of_triggers(database: Database, nats_prefix: str | None, ids: list[int]) -> dict[int, list[ConstraintView]]:
    rows = await database.fetch(_SETS, ids, nats_prefix is not None) if ids else []
    signals = {(row["trigger_id"], row["name"]): row for row in rows}
    return {
        trigger_id: [
            _view(one, signals[trigger_id, one.external.name] if one.external else None, nats_prefix)
            for one in _decode_set(spec).constraints
        ]
        for trigger_id, spec in {row["trigger_id"]: row["spec"] for row in rows}.items()
    }


def _view(constraint: Constraint, signal: Record | None, nats_prefix: str | None) -> ConstraintView:
    words = (label_of(constraint), constraint.stop_checking)
    if signal is None:
        return ConstraintView("count", constraint.count.name if constraint.count else None, *words)
    return ConstraintView(
        "external",
        signal["name"],
        *words,
        guid=signal["guid"],
        nats_prefix=nats_prefix,
        kept=signal["kept"],
        kept_until=signal["kept_until"] and instant(signal["kept_until"]),
        last_signal_at=signal["last_at"] and instant(signal["last_at"]),
    )
