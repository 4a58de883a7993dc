"""A trigger as it stood for a span of revisions."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hairspring_core.definitions.fields import listed
from hairspring_core.gates.rule import Listener, Rule
from hairspring_core.gates.waits import clause_of, event_waits, lookback_of
from hairspring_core.store.definitions.specs import decode_defaults, decode_inputs, decode_trigger, reading_definition
from hairspring_core.store.definitions.versions import StoredVersion

OPEN = 2**63


class Wait(NamedTuple):
    """A workflow's wait_for on events, compiled."""

    clause: str
    listener: Listener
    lookback: float


@dataclass(slots=True, eq=False)
class Version:
    id: int
    trigger_id: int
    rule: Rule
    enabled: bool
    enabled_at: float
    disable_at: float  # infinity if there is none
    created_at: float
    from_revision: int
    until_revision: int  # OPEN while it is the current one
    deleted: bool
    waits: tuple[Wait, ...]

    def is_enabled(self, at: float) -> bool:
        return self.enabled and at < self.disable_at


def compile_version(row: StoredVersion) -> Version:
    """All that can fail for a definition fails here, with UnreadableDefinition, before anything has been indexed."""
    with reading_definition(f"the trigger {row.name!r} as of revision {row.from_revision}", row.trigger_id):
        timezone = decode_defaults(row.context).timezone
        rule = Rule(row.name, decode_trigger(row.spec), decode_inputs(row.inputs), timezone, row.first_name)
        waits = tuple(
            Wait(
                clause_of(wait),
                Listener(listed(wait.topic or []), wait.condition, wait.key, timezone),
                lookback_of(wait),
            )
            for wait in (event_waits(row.waiting) if row.waiting else ())
        )
    return Version(
        id=row.id,
        trigger_id=row.trigger_id,
        rule=rule,
        enabled=row.enabled,
        enabled_at=row.enabled_at,
        disable_at=row.disable_at or math.inf,
        created_at=row.created_at,
        from_revision=row.from_revision,
        until_revision=row.until_revision or OPEN,
        deleted=row.deleted,
        waits=waits,
    )
