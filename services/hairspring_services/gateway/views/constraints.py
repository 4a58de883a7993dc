"""Triggers' constraints."""

import msgspec

from hairspring_core.definitions.constraints import Constraint
from hairspring_core.messages.constraints import ConstraintView
from hairspring_core.runs.constraints import ConstraintSet, label_of
from hairspring_core.store.constraints.reading import ConstraintRow, constraint_rows
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_services.gateway.views.paging import instant

_decode_set = data.decoder(ConstraintSet).decode


async def of_triggers(
    database: Database, nats_prefix: str | None, ids: list[int]
) -> dict[int, list[ConstraintView] | msgspec.DecodeError]:
    rows = await constraint_rows(database, ids, with_guids=nats_prefix is not None)
    signals = {(row.trigger_id, row.name): row for row in rows}
    views: dict[int, list[ConstraintView] | msgspec.DecodeError] = {}
    for trigger_id, spec in {row.trigger_id: row.spec for row in rows}.items():
        try:
            views[trigger_id] = [
                _view(one, signals[trigger_id, one.external.name] if one.external else None, nats_prefix)
                for one in _decode_set(spec).constraints
            ]
        except msgspec.DecodeError as error:
            views[trigger_id] = error
    return views


def _view(constraint: Constraint, signal: ConstraintRow | None, nats_prefix: str | None) -> ConstraintView:
    words = (label_of(constraint), constraint.stop_checking)
    if signal is None:
        return ConstraintView("count", constraint.count.name if constraint.count else None, *words)
    return ConstraintView(
        "external",
        signal.name,
        *words,
        guid=signal.guid,
        nats_prefix=nats_prefix,
        kept=signal.kept,
        kept_until=instant(signal.kept_until) if signal.kept_until else None,
        last_signal_at=instant(signal.last_at) if signal.last_at else None,
    )
