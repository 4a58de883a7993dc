"""The first of a batch's two steps: the gates that need no state. It also says what state the rest will need.

One read lies between the steps. Only one evaluator commits, so what it read cannot change before it does.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from prometheus_client import Counter

from hairspring_core.bus.decoding import from_inbox
from hairspring_core.gates.event import Event
from hairspring_core.gates.matches import Match as GateMatch
from hairspring_core.gates.matches import is_unverified, match_trigger, match_wait
from hairspring_core.store.evaluation.commit import SetAsideEvent
from hairspring_core.store.events.inbox import InboxRow
from hairspring_core.values import data
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.costs import BATCH_SECONDS, Costs
from hairspring_services.trigger_evaluator.version import Version

_MOST_MATCHES = 4000
_UNVERIFIED = Counter("hairspring_events_unverified", "Events ignored because only a webhook may deliver their topic.")


type Match = GateMatch[Version, Cause, Clause]


@dataclass(slots=True)
class Reading:
    """A message or an inbox row. Time moves to `at` whether or not it concerns any trigger."""

    at: float
    matches: list[Match]
    inbox_id: int = 0
    ends_poll_of: int | None = None
    set_aside: Sequence[SetAsideEvent] = ()


def take_batch(readings: Iterable[Reading]) -> list[Reading]:
    taken, count, deadline = [], 0, time.monotonic() + BATCH_SECONDS
    for reading in readings:
        taken.append(reading)
        count += len(reading.matches) + len(reading.set_aside)
        if reading.ends_poll_of or count >= _MOST_MATCHES or time.monotonic() > deadline:
            break
    return taken


def match_event(
    event: Event, revision: int, catalog: Catalog, wanted: Callable[[Version], bool], costs: Costs
) -> list[Match]:
    """Against those of the versions in force at `revision` that are `wanted`."""
    topic = event.topic or ""
    if is_unverified(event, catalog.webhooks_at(revision)):
        _UNVERIFIED.inc()
        return []
    matches: list[Match] = []
    cause = None
    for version, cancels in catalog.candidates(topic, event.data):
        if version.from_revision <= revision < version.until_revision and wanted(version):
            cause, began = cause or Cause.of(event), time.monotonic()
            if match := match_trigger(version, cause, cancels, event):
                # An event that both cancels and fires a key ends the old runs, and not its own.
                matches.insert(0 if cancels else len(matches), match)
            costs.add(version.trigger_id, time.monotonic() - began)
    # A clause has no span of revisions: runs outlive their version, and an event stored in vain does no harm.
    for clause in catalog.clauses.candidates(topic, event.data) if catalog.clauses.known else ():
        if wanted(clause.version):
            cause, began = cause or Cause.of(event), time.monotonic()
            if match := match_wait(clause.version, cause, clause, clause.name, clause.listener, event):
                matches.append(match)
            costs.add(clause.version.trigger_id, time.monotonic() - began)
    return matches


def match_item(event: Event, revision: int, trigger_id: int, catalog: Catalog, costs: Costs) -> list[Match]:
    """A poll's item is for its own trigger, which takes it even if it has been disabled since: the cursor has moved on."""
    if (version := catalog.version_in(trigger_id, revision)) is None:
        return []
    event.webhook, began = version.rule.webhook, time.monotonic()
    match = match_trigger(version, Cause.of(event), False, event)
    costs.add(trigger_id, time.monotonic() - began)
    return [match] if match else []


class LiveMatcher:
    """For one batch of live events. It leaves out the triggers that are replaying, and keeps events for the slow ones."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.costs = catalog, Costs()
        self._slow: set[int] = set()  # of those that the event in hand may concern

    def read_event(self, event: Event, revision: int, inbox_id: int = 0) -> Reading:
        reading = Reading(
            event.arrived_at, match_event(event, revision, self._catalog, self._is_live, self.costs), inbox_id
        )
        if self._slow:
            encoded = data.encode(event)
            reading.set_aside = [SetAsideEvent(revision, reading.at, slow, False, encoded) for slow in self._slow]
            self._slow.clear()
        return reading

    def read_row(self, row: InboxRow) -> Reading:
        catalog, trigger_id = self._catalog, row.trigger_id
        revision, reading = catalog.known(row.revision), Reading(row.accepted_at, [], inbox_id=row.id)
        if trigger_id is None:
            return self.read_event(from_inbox(row), revision, row.id) if catalog.hears(row.topic) else reading
        if trigger_id in catalog.set_aside:
            encoded = data.encode(from_inbox(row)) if row.topic else None
            reading.set_aside = [SetAsideEvent(revision, reading.at, trigger_id, True, encoded)]
        elif row.topic:
            reading.matches = match_item(from_inbox(row), revision, trigger_id, catalog, self.costs)
        else:
            reading.ends_poll_of = trigger_id
        return reading

    def _is_live(self, version: Version) -> bool:
        if version.trigger_id in self._catalog.set_aside:
            self._slow.add(version.trigger_id)
            return False
        return version.trigger_id not in self._catalog.replays
