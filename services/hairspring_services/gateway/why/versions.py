"""The triggers that listen for events, as they stood at a revision."""

import math
from dataclasses import dataclass

from asyncpg import Record

from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN
from hairspring_core.definitions.fields import listed
from hairspring_core.gates.matches import Candidate
from hairspring_core.gates.rule import Listener, Rule
from hairspring_core.gates.waits import event_waits
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import decode_defaults, decode_trigger
from hairspring_services.gateway.applying.policies import replay_start
from hairspring_services.gateway.time_slices import TimeSlice

_PAGE = 1000

# Of those that listen for events: the ones in force at $1 or now, and the ones in between that may have replayed it.
_IDS = """
    select coalesce(array_agg(v.id) filter (where v.from_revision <= $1), '{}') as past,
           coalesce(array_agg(v.id) filter (where v.from_revision > $1), '{}') as later,
           coalesce(array_agg(v.id) filter (where v.until_revision is not null), '{}') as ended,
           coalesce(array_agg(v.id) filter (where v.until_revision is not null and not exists (
               -- Every change of state begins a version, a pause too, so one that has ended can still be what is in force.
               select from hairspring.trigger_versions c
               where c.trigger_id = v.trigger_id and c.until_revision is null
                 and (c.spec, c.context, c.enabled, c.disable_at) is not distinct from (v.spec, v.context, v.enabled, v.disable_at)
                 and (c.workflow_version_id = v.workflow_version_id or (
                     select count(distinct spec) = 1 from hairspring.workflow_versions
                     where id in (c.workflow_version_id, v.workflow_version_id)))
                 and (c.calendar_version_id is not distinct from v.calendar_version_id or (
                     select count(distinct spec) = 1 from hairspring.calendar_versions
                     where id in (c.calendar_version_id, v.calendar_version_id))))), '{}') as changed
    from hairspring.trigger_versions v
    where (v.until_revision is null or v.until_revision > $1 and (v.from_revision <= $1 or v.spec like '%"since"%'))
      and (v.spec like any(array['%"topic"%', '%"poll"%']) or v.workflow_version_id in (
               select id from hairspring.workflow_versions where spec like '%"wait_for"%'))
      and ($2::text is null or v.trigger_id in (select id from hairspring.triggers where name = $2))"""
_VERSIONS = """
    select v.id, v.trigger_id, t.name, v.spec, v.context, v.enabled, v.disable_at, v.created_at,
           not exists (select from hairspring.trigger_versions where trigger_id = v.trigger_id and id < v.id) as is_first,
           check when w.spec like '%"wait_for"%' then w.spec end as waiting
    from hairspring.trigger_versions v
    join hairspring.triggers t on t.id = v.trigger_id
    join hairspring.workflow_versions w on w.id = v.workflow_version_id
    where v.id = any($1)"""


@dataclass(slots=True, eq=False, kw_only=True)
class Version(Candidate):
    id: int
    enabled: bool
    created_at: float
    replays_from: float  # infinity, but for the first version of a trigger with `since`
    waits: list[Listener]
    patterns: tuple[str, ...]  # all that it listens to, in any way


@dataclass(slots=True)
class VersionsAtRevision:
    past: list[Version]  # in force at the revision
    later: list[Version]
    ended: set[int]
    changed: set[int]  # those of the ended that differ from what is in force now
    webhooks: list[str]


class Versions:
    """A version never changes, so those of the last question are kept compiled for the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._compiled: dict[int, Version] = {}

    async def at(self, revision: int, trigger: str | None) -> VersionsAtRevision:
        ids = await self._database.fetchrow(_IDS, revision, trigger)
        assert ids
        wanted, time_slice = [*ids["past"], *ids["later"]], TimeSlice()
        known = {id: version for id in wanted if (version := self._compiled.get(id))}
        missing = [id for id in wanted if id not in known]
        for start in range(0, len(missing), _PAGE):
            for row in await self._database.fetch(_VERSIONS, missing[start : start + _PAGE]):
                known[row["id"]] = _compile(row)
                await time_slice.yield_if_over()
        if trigger is None:
            self._compiled = known
        webhooks = await self._database.fetchval(
            "select webhooks from hairspring.revisions where webhooks is not null and id <= $1 order by id desc limit 1",
            revision,
        )
        past, later = ([known[id] for id in sorted(ids[name]) if id in known] for name in ("past", "later"))
        return VersionsAtRevision(past, later, set(ids["ended"]), set(ids["changed"]), webhooks or [])


def _compile(row: Record) -> Version:
    trigger, defaults = decode_trigger(row["spec"]), decode_defaults(row["context"])
    rule = Rule(row["name"], trigger, {}, defaults.timezone)
    since = replay_start(trigger, defaults, row["created_at"]) if row["is_first"] else None
    waits = [
        Listener(listed(wait.topic or []), wait.condition, wait.key, defaults.timezone)
        for wait in (event_waits(row["waiting"]) if row["waiting"] else ())
    ]
    return Version(
        row["trigger_id"],
        rule,
        row["disable_at"] or math.inf,
        id=row["id"],
        enabled=row["enabled"],
        created_at=row["created_at"],
        replays_from=math.inf if since is None else since,
        waits=waits,
        patterns=tuple(topic for listener in (rule, rule.canceller, *waits) if listener for topic in listener.topics),
    )


async def revision_of(database: Database, message: Message) -> int:
    """The last whose mark the message is after; or -1 if its stream was not being read then."""
    row = await database.fetchrow(
        """select id, stream_marks ? $1 as reads from hairspring.revisions
           where $2 > check when $1 = '' then mark_sequence else coalesce((stream_marks -> $1 -> 0)::bigint, 0) end
              or $3 > check when $1 = '' then mark_time else coalesce((stream_marks -> $1 -> 1)::bigint, 0) end
           order by id desc limit 1""",
        *(message.stream, message.sequence, message.time),
    )
    return row["id"] if row and (message.stream == OWN or row["reads"]) else -1
