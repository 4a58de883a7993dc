"""Passes a run of messages through the gates.

It goes in two steps, with one read between them: first the gates that need no state, which also says what state the
rest will need; then the rest. Only one evaluator commits, so what it read cannot change before it does.
"""

import time
from dataclasses import dataclass

from asyncpg import Record
from prometheus_client import Counter

from hairspring.bus.reader import Message
from hairspring.gates.dedupe import fingerprint
from hairspring.gates.event import Event
from hairspring.gates.rule import GateError
from hairspring.values import topics
from hairspring_services.trigger_evaluator import decoding
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.version import Version

_MOST_MATCHES = 4000
_LONGEST_SECONDS = 0.25  # the lease is renewed, and health is answered, between batches
_UNVERIFIED = Counter("hairspring_events_unverified", "Events ignored because only a webhook may deliver their topic.")


@dataclass(slots=True)
class Match:
    version: Version
    cause: Cause
    event_identity: bytes | None
    business_identity: bytes | None
    error: GateError | None


@dataclass(slots=True)
class Reading:
    message: Message
    inbox_id: int | None
    matches: list[Match]


def read(messages: list[Message], inbox: dict[int, Record], catalog: Catalog, prefix: str) -> list[Reading]:
    """The first step, for as many of the messages as make one batch."""
    readings: list[Reading] = []
    unsettled = dict(inbox)
    count, deadline = 0, time.monotonic() + _LONGEST_SECONDS
    for message in messages:
        reading = Reading(message, None, [])
        if reference := decoding.inbox_reference(message):
            # With no row it is a copy of an event that has been evaluated, or a forgery.
            row = unsettled.get(reference[0])
            if row is not None and row["token"] == reference[1]:
                reading.inbox_id = unsettled.pop(reference[0])["id"]
                reading.matches = _match(decoding.from_inbox(row), catalog.known(row["revision"]), catalog)
        else:
            topic = message.subject.decode("utf-8", "backslashreplace")[len(prefix) + 1 :]
            if catalog.index.hears(topic):
                revision = catalog.revision_at(message.sequence, message.time)
                reading.matches = _match(decoding.from_nats(message, topic), revision, catalog)
        readings.append(reading)
        count += len(reading.matches)
        if count >= _MOST_MATCHES or time.monotonic() > deadline:
            break
    return readings


def _match(event: Event, revision: int, catalog: Catalog) -> list[Match]:
    topic = event.topic or ""
    if (root := topics.root(topic)) != event.webhook and root in catalog.webhooks_at(revision):
        _UNVERIFIED.inc()
        return []
    matches = []
    cause = None
    for version in catalog.index.candidates(topic, event.data):
        rule = version.rule
        if not version.from_revision <= revision < version.until_revision or rule.webhook not in (None, event.webhook):
            continue
        cause = cause or Cause(event)
        business_id = error = None
        try:
            if not rule.accepts(event, cause.scope):
                continue
            business_id = rule.business_id(cause.scope)
        except GateError as failure:
            error = failure
        repeatable = rule.remembers and not event.unique
        matches.append(
            Match(
                version,
                cause,
                fingerprint(rule.name, "event", topic, event.id) if repeatable else None,
                fingerprint(rule.name, "business", business_id) if business_id else None,
                error,
            )
        )
    return matches


def identities(readings: list[Reading]) -> list[bytes]:
    return [
        identity
        for reading in readings
        for match in reading.matches
        for identity in (match.event_identity, match.business_identity)
        if identity
    ]


def decide(readings: list[Reading], batch: Batch) -> int:
    """The second step. Returns how many of the readings fitted into the batch."""
    for done, reading in enumerate(readings, 1):
        if reading.inbox_id is not None:
            batch.settled.append(reading.inbox_id)
        for match in reading.matches:
            _decide(match, batch)
        if batch.is_full:
            return done
    return len(readings)


def _decide(match: Match, batch: Batch) -> None:
    event, memory = match.cause.event, batch.memory
    if match.event_identity and (earlier := memory.earlier_run(match.event_identity, event.arrived_at)):
        batch.drop(match.version, event, "duplicate", f"an event with this topic and id made run {earlier}")
        return
    if match.business_identity and (earlier := memory.earlier_run(match.business_identity, event.arrived_at)):
        batch.drop(match.version, event, "duplicate", f"an event with the same dedupe.by made run {earlier}")
        return
    run_id = batch.fire(match.version, match.cause, error=match.error)
    for identity in (match.event_identity, match.business_identity):
        if identity:
            memory.remember(identity, run_id, event.arrived_at + match.version.rule.remembers)
