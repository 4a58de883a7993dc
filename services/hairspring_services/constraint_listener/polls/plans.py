"""One version of a trigger's poll, compiled."""

from dataclasses import dataclass
from hashlib import blake2b

import msgspec

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.polls import Poll
from hairspring_core.definitions.settings import Defaults
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import decode_trigger
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.polls import Pace, poll_timing
from hairspring_core.values import data
from hairspring_core.values.times import parse_zone
from hairspring_services.constraint_listener.polls import queries
from hairspring_services.constraint_listener.polls.cursors import Scale


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    poll: Poll
    digest: bytes
    pace: Pace
    scale: Scale | None
    batches: bool
    disable_at: float | None
    # When it was first applied with the `since`, and with the schedule, that it has now.
    since_applied_at: float
    pace_applied_at: float


async def load_plan(database: Database, version_id: int) -> Plan | None:
    """None if this version is disabled, or has no poll."""
    row = await queries.version(database, version_id)
    trigger = decode_trigger(row["spec"])
    if not (row["enabled"] and (poll := trigger.poll)):
        return None
    since_applied_at = pace_applied_at = row["created_at"]
    same_since = same_pace = True
    for spec, created_at in await queries.earlier_versions(database, row["trigger_id"], version_id):
        if (old := decode_trigger(spec).poll) is None:
            break
        if same_since := same_since and (old.cursor and old.cursor.since) == (poll.cursor and poll.cursor.since):
            since_applied_at = created_at
        if same_pace := same_pace and old.schedule == poll.schedule:
            pace_applied_at = created_at
    defaults = msgspec.json.decode(row["context"], type=Defaults)
    days = WorkingDays(msgspec.json.decode(row["calendar"], type=Calendar)) if row["calendar"] else None
    zone = parse_zone((poll.schedule and poll.schedule.timezone) or defaults.timezone)
    return Plan(
        name=row["name"],
        poll=poll,
        digest=blake2b(data.encode(poll), digest_size=16).digest(),
        pace=Pace(poll.every, poll_timing(row["name"], trigger, defaults, days, pace_applied_at)),
        scale=Scale(poll.cursor, zone) if poll.cursor else None,
        batches=trigger.batch is not None,
        disable_at=row["disable_at"],
        since_applied_at=since_applied_at,
        pace_applied_at=pace_applied_at,
    )
