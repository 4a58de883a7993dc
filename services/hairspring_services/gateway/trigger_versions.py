"""The triggers that listen for events, as they stood at a revision."""

import math
from dataclasses import dataclass

from msgspec import DecodeError

from hairspring_core.definitions.fields import listed
from hairspring_core.gates.matches import Candidate
from hairspring_core.gates.rule import Listener, Rule
from hairspring_core.gates.waits import event_waits
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.history import listening_versions, webhooks_at
from hairspring_core.store.definitions.specs import decode_defaults, decode_inputs, decode_trigger
from hairspring_core.store.definitions.versions import StoredVersion, versions_by_id
from hairspring_core.templates import strings_in
from hairspring_core.values import data
from hairspring_services.gateway.applying.policies import replay_start
from hairspring_services.gateway.time_slices import TimeSlice

_PAGE = 1000


@dataclass(slots=True, eq=False, kw_only=True)
class Version(Candidate):
    id: int
    enabled: bool
    created_at: float
    replays_from: float  # infinity, but for the first version of a trigger with `since`
    waits: list[Listener]
    patterns: tuple[str, ...]  # all that it listens to, in any way


@dataclass(slots=True)
class UnreadableVersion:
    trigger_id: int
    name: str
    patterns: list[str]
    cause: str


@dataclass(slots=True)
class VersionsAtRevision:
    past: list[Version]  # in force at the revision
    later: list[Version]
    ended: set[int]
    changed: set[int]  # those of the ended that differ from what is in force now
    webhooks: list[str]
    unreadable: list[UnreadableVersion]  # in force at the revision, and missing from `past`


class Versions:
    """A version never changes, so those of the last question are kept compiled for the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._compiled: dict[int, Version] = {}

    async def at(self, revision: int, trigger: str | None) -> VersionsAtRevision:
        ids = await listening_versions(self._database, revision, trigger)
        wanted, time_slice = [*ids.past, *ids.later], TimeSlice()
        known = {id: version for id in wanted if (version := self._compiled.get(id))}
        missing = [id for id in wanted if id not in known]
        unreadable = []
        for start in range(0, len(missing), _PAGE):
            for row in await versions_by_id(self._database, missing[start : start + _PAGE]):
                try:
                    known[row.id] = _compile(row)
                except DecodeError as error:
                    if row.from_revision <= revision:
                        unreadable.append(UnreadableVersion(row.trigger_id, row.name, _topics_named(row), str(error)))
                await time_slice.yield_if_over()
        if trigger is None:
            self._compiled = known
        past, later = ([known[id] for id in sorted(some) if id in known] for some in (ids.past, ids.later))
        webhooks = await webhooks_at(self._database, revision)
        return VersionsAtRevision(past, later, set(ids.ended), set(ids.changed), webhooks, unreadable)


def _topics_named(row: StoredVersion) -> list[str]:
    """Read from plain JSON, so that a version which cannot be decoded is left out of answers about other topics."""
    specs = [data.decode(spec) for spec in (row.spec, row.waiting) if spec]
    return [text for path, text in strings_in(specs) if "topic" in path[-2:] and "publish" not in path]


def _compile(row: StoredVersion) -> Version:
    trigger, defaults = decode_trigger(row.spec), decode_defaults(row.context)
    rule = Rule(row.name, trigger, decode_inputs(row.inputs), defaults.timezone, row.first_name)
    since = replay_start(trigger, defaults, row.created_at) if row.is_first else None
    waits = [
        Listener(listed(wait.topic or []), wait.condition, wait.key, defaults.timezone)
        for wait in (event_waits(row.waiting) if row.waiting else ())
    ]
    return Version(
        row.trigger_id,
        rule,
        row.disable_at or math.inf,
        id=row.id,
        enabled=row.enabled,
        created_at=row.created_at,
        replays_from=math.inf if since is None else since,
        waits=waits,
        patterns=tuple(topic for listener in (rule, rule.canceller, *waits) if listener for topic in listener.topics),
    )
