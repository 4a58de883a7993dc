"""One version of a trigger's poll, compiled."""

from dataclasses import dataclass
from datetime import tzinfo
from hashlib import blake2b
from typing import NamedTuple

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.polls import Poll
from hairspring_core.definitions.settings import Defaults
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import decode_trigger
from hairspring_core.store.polls import polls
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.polls import Pace, poll_timing
from hairspring_core.values import data
from hairspring_core.values.times import parse_zone
from hairspring_services.constraint_listener.polls.cursors import CursorType
from hairspring_services.constraint_listener.polls.draining import Drain, with_ties, without_limit


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    poll: Poll
    inclusive_poll: Poll  # for a cursor that has moved on from `since`
    digest: bytes
    pace: Pace
    cursor_type: CursorType | None
    zone: tzinfo
    drain: Drain
    batches: bool
    disable_at: float | None
    pace_applied_at: float  # when it was first applied with the schedule that it has now


class _Origin(NamedTuple):
    since: object
    schedule: object


def _origin(spec: str) -> _Origin | None:
    """Read as plain JSON, since an earlier version may be a newer release's."""
    if (poll := data.decode(spec).get("poll")) is None:
        return None
    return _Origin([poll["cursor"].get("since")] if "cursor" in poll else None, poll.get("schedule"))


async def load_plan(database: Database, version_id: int) -> Plan | None:
    """None if this version is disabled, or has no poll. Raises ValidationError if this release cannot read it."""
    version = await polls.version(database, version_id)
    if not version.enabled or (origin := _origin(version.spec)) is None:
        return None
    trigger = decode_trigger(version.spec)
    poll = trigger.poll
    assert poll
    since_applied_at = pace_applied_at = version.created_at
    same_since = same_pace = True
    for spec, created_at in await polls.earlier_versions(database, version.trigger_id, version_id):
        if (old := _origin(spec)) is None:
            break
        if same_since := same_since and old.since == origin.since:
            since_applied_at = created_at
        if same_pace := same_pace and old.schedule == origin.schedule:
            pace_applied_at = created_at
    defaults = data.decode_as(version.context, Defaults)
    days = WorkingDays(data.decode_as(version.calendar, Calendar)) if version.calendar else None
    zone = parse_zone((poll.schedule and poll.schedule.timezone) or defaults.timezone)
    return Plan(
        name=version.name,
        poll=without_limit(poll),
        inclusive_poll=with_ties(without_limit(poll)),
        digest=blake2b(data.encode(poll), digest_size=16).digest(),
        pace=Pace(poll.every, poll_timing(version.name, trigger, defaults, days, pace_applied_at)),
        cursor_type=CursorType(poll.cursor, zone, since_applied_at, poll.repeat) if poll.cursor else None,
        zone=zone,
        drain=Drain(without_limit(poll)),
        batches=trigger.batch is not None,
        disable_at=version.disable_at,
        pace_applied_at=pace_applied_at,
    )
