"""The first of a batch's two steps: the gates that need no state. It also says what state the rest will need.

One read lies between the steps. Only one evaluator commits, so what it read cannot change before it does.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from asyncpg import Record
from prometheus_client import Counter

from hairspring.bus.decoding import from_inbox
from hairspring.gates.dedupe import fingerprint
from hairspring.gates.event import Event
from hairspring.gates.rule import GateError
from hairspring.values import topics
from hairspring_services.trigger_evaluator.batch import Cause
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.clauses import Clause
from hairspring_services.trigger_evaluator.version import Version

_MOST_MATCHES = 4000
_LONGEST_SECONDS = 0.25  # the lease is renewed, and health is answered, between batches
_UNVERIFIED = Counter("hairspring_events_unverified", "Events ignored because only a webhook may deliver their topic.")


@dataclass(slots=True)
class Match:
    """An event that concerns a trigger. The bytes are fingerprints of stored state."""

    version: Version
    cause: Cause
    cancels: bool = False
    key: str | None = None
    number: float | None = None  # its `version`
    holds: bool = False
    error: GateError | None = None
    event_identity: bytes | None = None
    business_identity: bytes | None = None
    cancelled: bytes | None = None
    mark: bytes | None = None
    window: bytes | None = None
    clause: Clause | None = None  # set if the event is one that the trigger's runs may wait for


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
    if (root := topics.root(topic)) != event.webhook and root in catalog.webhooks_at(revision):
        _UNVERIFIED.inc()
        return []
    matches: list[Match] = []
    cause, replaying = None, catalog.replays
    for version, cancels in catalog.candidates(topic, event.data):
        if version.from_revision <= revision < version.until_revision and (
            wanted(version) if wanted else version.trigger_id not in replaying
        ):
            cause = cause or Cause.of(event)
            if match := _match(version, cause, cancels, event):
                # An event that both cancels and fires a key ends the old runs, and not its own.
                matches.insert(0 if cancels else len(matches), match)
    # A clause has no span of revisions: runs outlive their version, and an event filed in vain does no harm.
    for clause in catalog.clauses.candidates(topic, event.data) if catalog.clauses.known else ():
        if wanted(clause.version) if wanted else clause.version.trigger_id not in replaying:
            cause = cause or Cause.of(event)
            if match := _awaited(clause, cause, event):
                matches.append(match)
    return matches


def read_row(row: Record, catalog: Catalog) -> Reading:
    """A poll's item is for its own trigger, which takes it even if it has been disabled since: the cursor has moved on."""
    revision, trigger_id = catalog.known(row["revision"]), row["trigger_id"]
    reading = Reading(row["accepted_at"], [], inbox_id=row["id"])
    if trigger_id is None:
        reading.matches = match_event(from_inbox(row), revision, catalog, None)
    elif not row["topic"]:
        reading.ends_poll_of = trigger_id
    elif version := catalog.version_in(trigger_id, revision):
        event = from_inbox(row)
        event.webhook = version.rule.webhook
        reading.matches = list(filter(None, [_match(version, Cause.of(event), False, event)]))
    return reading


def _match(version: Version, cause: Cause, cancels: bool, event: Event) -> Match | None:
    match = (_cancellation if cancels else _firing)(Match(version, cause, cancels), event)
    return match and _identified(match, "cancel" if cancels else "event", event)


def _identified(match: Match, kind: str, event: Event) -> Match:
    rule = match.version.rule
    if rule.remembers and not event.unique:
        match.event_identity = fingerprint(rule.name, kind, event.topic or "", event.identity)
    return match


def _awaited(clause: Clause, cause: Cause, event: Event) -> Match | None:
    match = Match(clause.version, cause, clause=clause)
    try:
        if not clause.listener.accepts(event, cause.scope):
            return None
        match.key = clause.listener.key(cause.scope)
    except GateError as error:
        match.error = error
    return _identified(match, clause.name, event)


def _firing(match: Match, event: Event) -> Match | None:
    version, scope = match.version, match.cause.scope
    rule = version.rule
    if event.arrived_at >= version.disable_at or rule.webhook not in (None, event.webhook):
        return None
    try:
        if rule.hears_all:
            match.key, match.number = rule.key(scope), rule.version(scope)
            match.mark = _of_key(match, "mark")
        match.holds = rule.accepts(event, scope)
        if not match.holds:
            return match if rule.hears_all else None
        match.key = match.key or rule.key(scope)
        if business_id := rule.business_id(scope):
            match.business_identity = fingerprint(rule.name, "business", business_id)
        _name_key_state(match)
    except GateError as error:
        match.error = error
    return match


def _cancellation(match: Match, event: Event) -> Match | None:
    canceller = match.version.rule.canceller
    assert canceller
    try:
        if not canceller.accepts(event, match.cause.scope):
            return None
        match.key = canceller.key(match.cause.scope)
        _name_key_state(match)
    except GateError as error:
        match.error = error
    return match


def _name_key_state(match: Match) -> None:
    if match.version.rule.gate:
        match.window = _of_key(match, "window")
    if match.version.rule.lookback:
        match.cancelled = _of_key(match, "cancelled")


def _of_key(match: Match, kind: str) -> bytes:
    return fingerprint(str(match.version.trigger_id), kind, match.key or "")
