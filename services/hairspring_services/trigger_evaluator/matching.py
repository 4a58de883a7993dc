"""The first of a batch's two steps: the gates that need no state. It also says what state the rest will need.

One read lies between the steps. Only one evaluator commits, so what it read cannot change before it does.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from prometheus_client import Counter

from hairspring_core.bus.decoding import from_inbox
from hairspring_core.gates.event import Event
from hairspring_core.gates.matches import Match as GateMatch
from hairspring_core.gates.matches import is_unverified, match_trigger, match_wait
from hairspring_core.store.events.inbox import InboxRow
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.version import Version

_MOST_MATCHES = 4000
_LONGEST_SECONDS = 0.25  # the lease is renewed, and health is answered, between batches
_UNVERIFIED = Counter("hairspring_events_unverified", "Events ignored because only a webhook may deliver their topic.")


type Match = GateMatch[Version, Cause, Clause]


@dataclass(slots=True)
class Reading:
    """A message or an inbox row. Time moves to `at` whether or not it concerns any trigger."""

    at: float
    matches: list[Match]
    inbox_id: int = 0
    ends_poll_of: int | None = None


def take_batch(readings: Iterable[Reading]) -> list[Reading]:
    taken, count, deadline = [], 0, time.monotonic() + _LONGEST_SECONDS
    for reading in readings:
        taken.append(reading)
        count += len(reading.matches)
        if reading.ends_poll_of or count >= _MOST_MATCHES or time.monotonic() > deadline:
            break
    return taken


def match_event(event: Event, revision: int, catalog: Catalog, wanted: Callable[[Version], bool] | None) -> list[Match]:
    """Against the versions in force at `revision`: those that are `wanted`, or else those that are not replaying."""
    topic = event.topic or ""
    if is_unverified(event, catalog.webhooks_at(revision)):
        _UNVERIFIED.inc()
        return []
    matches: list[Match] = []
    cause, replaying = None, catalog.replays
    for version, cancels in catalog.candidates(topic, event.data):
        if version.from_revision <= revision < version.until_revision and (
            wanted(version) if wanted else version.trigger_id not in replaying
        ):
            cause = cause or Cause.of(event)
            if match := match_trigger(version, cause, cancels, event):
                # An event that both cancels and fires a key ends the old runs, and not its own.
                matches.insert(0 if cancels else len(matches), match)
    # A clause has no span of revisions: runs outlive their version, and an event stored in vain does no harm.
    for clause in catalog.clauses.candidates(topic, event.data) if catalog.clauses.known else ():
        if wanted(clause.version) if wanted else clause.version.trigger_id not in replaying:
            cause = cause or Cause.of(event)
            if match := match_wait(clause.version, cause, clause, clause.name, clause.listener, event):
                matches.append(match)
    return matches


def read_row(row: InboxRow, catalog: Catalog) -> Reading:
    """A poll's item is for its own trigger, which takes it even if it has been disabled since: the cursor has moved on."""
    revision, trigger_id = catalog.known(row.revision), row.trigger_id
    reading = Reading(row.accepted_at, [], inbox_id=row.id)
    if trigger_id is None:
        if catalog.hears(row.topic):
            reading.matches = match_event(from_inbox(row), revision, catalog, None)
    elif not row.topic:
        reading.ends_poll_of = trigger_id
    elif version := catalog.version_in(trigger_id, revision):
        event = from_inbox(row)
        event.webhook = version.rule.webhook
        reading.matches = list(filter(None, [match_trigger(version, Cause.of(event), False, event)]))
    return reading
