"""What evaluating an event left in PostgreSQL: runs, drops and windows.

Nothing is indexed by event id. A run's id is the time of its making, so each search reads a short range of ids.
"""

from collections import defaultdict
from typing import NamedTuple

import msgspec
from asyncpg import Record

from hairspring_core.bus.history import Retained
from hairspring_core.gates.windows import Window
from hairspring_core.messages.answers import RunBrief
from hairspring_core.runs.states import STATE_OF
from hairspring_core.store.database import Database
from hairspring_core.values import data, limits
from hairspring_services.gateway.views.paging import instant
from hairspring_services.gateway.why.event_search import Found

_SKEW = 1.0  # between the clocks of NATS, PostgreSQL and the evaluator
_ON_TIME = 10.0  # a commit later than this is in late_commits
_MOST_ROWS = 200_000
_LAST_ID = 2**63 - 1
_decode_window = msgspec.json.Decoder(Window).decode

BRIEF = "id, trigger_id, stage, reason, event_id, created_at"
# Whether a run has the event that begins with $1.
_HAS_EVENT = """(position($1::bytea in firing) > 0 or exists (
    select from hairspring.bodies b where b.id = body_id and substring(b.event for length($1::bytea)) = $1::bytea))"""
_MADE = f"""
    select {BRIEF} from (
        (select {BRIEF}, body_id, firing from hairspring.live_runs where id between $3 and $4 order by id limit $5)
        union all
        select r.* from unnest(enum_range('succeeded'::hairspring.stage, null)) s, lateral (
            select {BRIEF}, body_id, firing from hairspring.finished_runs
            where stage = s and id between $3 and $4 order by id limit $5) r) runs
    where event_id = $2 and {_HAS_EVENT} order by id"""
_OF_TRIGGER = f"""
    with runs as materialized (
        select {BRIEF}, key is not distinct from $6 as has_key,
               check when event_id = $2 or $8 and key is not distinct from $6 then {_HAS_EVENT} end as has_event
        from unnest(enum_range(null::hairspring.stage)) s, lateral (
            (select {BRIEF}, key, body_id, firing from hairspring.live_runs
             where stage = s and trigger_id = $7 and id between $3 and $4 order by id limit $5)
            union all
            (select {BRIEF}, key, body_id, firing from hairspring.finished_runs
             where s >= 'succeeded' and stage = s and trigger_id = $7 and id between $3 and $4 order by id limit $5)) r)
    select * from (select count(*) as read, count(*) filter (where has_key) as of_key from runs) counted
    left join runs on has_event order by id"""
_CANCELLED = f"""
    select {BRIEF} from (
        select {BRIEF}, key from hairspring.finished_runs where stage = 'stopped' and trigger_id = $1 and id <= $2
        order by id desc limit 20000) r
    where key = $3 and reason = $4
    union all
    select r.id, r.trigger_id, r.stage, s.reason, r.event_id, r.created_at
    from hairspring.stops s join hairspring.live_runs r on r.id = s.run_id where r.trigger_id = $1 and s.reason = $4
    order by id"""


class Span(NamedTuple):
    """Of run ids, which are microseconds."""

    first: int
    last: int


def brief(row: Record) -> RunBrief:
    state = STATE_OF.get(row["stage"], row["stage"])
    return RunBrief(str(row["id"]), state, row["reason"], row["event_id"], instant(row["created_at"]))


async def progress(database: Database, found: Found) -> tuple[bool, set[int]]:
    """Whether live evaluation has passed the event, and which triggers are still replaying."""
    row = await database.fetchrow(
        """select inbox_id, coalesce((select p.sequence from hairspring.stream_positions p where stream = $1), sequence),
                  array(select trigger_id from hairspring.replays)
           from hairspring.evaluator""",
        found.message.stream if found.message else "",
    )
    assert row
    if found.retained.inbox_id or found.message is None:
        return found.retained.inbox_id <= row[0], set(row[2])
    return found.message.sequence <= row[1], set(row[2])


async def evaluated_in(database: Database, at: float) -> list[Span]:
    """When what arrived, or fell due, at that time can have been evaluated: the likeliest first."""
    rows = await database.fetch(
        """select after_run_id, through_run_id
           from (select * from hairspring.late_commits where arrived_through >= $1::float8 - 1e-5 order by arrived_through limit 3) c
           where arrived_after <= $1::float8 + 1e-5""",
        at,
    )
    early, soon, late = (int((at + seconds) * 1e6) for seconds in (-_SKEW, _SKEW, _ON_TIME + 2 * _SKEW))
    return [*(Span(max(row[0], early), row[1]) for row in rows), Span(early, soon), Span(soon + 1, late)]


class EventEffects:
    def __init__(self, database: Database, retained: Retained) -> None:
        self._database, self._event = database, retained.event
        view = self._event.view()
        # Its time tells it from its repeats. Where its headers were not kept, that is not known.
        self._opening = data.encode({name: view[name] for name in ("id", "topic", "time")[: 2 + retained.is_whole]})[
            :-1
        ]
        self._id = data.excerpt(self._event.id, limits.EVENT_ID_BYTES)

    async def drops(self, span: Span) -> dict[int, list[Record]]:
        rows = await self._database.fetch(
            """select * from (
                   select trigger_id, event_id, reason, detail, arrived_at from hairspring.drops
                   where dropped_at between to_timestamp($1) and to_timestamp($2) order by dropped_at limit $3) d
               where event_id = $4 and arrived_at = $5""",
            *(span.first / 1e6 - _SKEW, span.last / 1e6 + 2 * _SKEW, _MOST_ROWS, self._id, self._event.arrived_at),
        )
        return _by_trigger(rows)

    async def runs(self, span: Span) -> dict[int, list[Record]]:
        return _by_trigger(await self._database.fetch(_MADE, self._opening, self._id, *span, _MOST_ROWS))

    async def runs_of(self, trigger_id: int, key: str | None, gathers: bool, span: Span) -> list[Record] | None:
        """None if the trigger made too many runs in the span to look through. One that `gathers` has several events."""
        for most in (50, 2000, 50_000):
            rows = await self._database.fetch(
                _OF_TRIGGER, self._opening, self._id, *span, most, key, trigger_id, gathers
            )
            if rows[0]["id"] or rows[0]["read"] < most:
                return [row for row in rows if row["id"]]
            if gathers and rows[0]["of_key"] > 1000:  # each of these has to be opened
                break
        return None

    async def span_until(self, first: int, at: float) -> Span:
        """From `first` to whenever what fell due at that time was evaluated."""
        return Span(first, max(span.last for span in await evaluated_in(self._database, at)) if at < 1e12 else _LAST_ID)

    async def cancelled(self, trigger_id: int, key: str | None, reason: str, through: int) -> list[Record]:
        return await self._database.fetch(_CANCELLED, trigger_id, through, key, reason)

    async def holding(self, identities: list[bytes]) -> dict[bytes, Window]:
        """Those of these windows that have the event."""
        rows = await self._database.fetch("select * from fn.find_states('{}', $1)", identities) if identities else []
        place = self._event.arrived_at, self._event.topic
        windows = ((row["fingerprint"], _decode_window(row["state"])) for row in rows)
        return {
            identity: window
            for identity, window in windows
            if place in [(held.at, held.topic) for held in window.events]
        }


def _by_trigger(rows: list[Record]) -> dict[int, list[Record]]:
    grouped = defaultdict[int, list[Record]](list)
    for row in rows:
        grouped[row["trigger_id"]].append(row)
    return grouped
