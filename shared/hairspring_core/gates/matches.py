"""The gates that need no state, in their order. Evaluation, `test`, `why` and `plan` all pass through here."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Listener, Rule
from hairspring_core.gates.windows import JoinGate
from hairspring_core.values import topics


class Versioned(Protocol):
    trigger_id: int
    rule: Rule
    disable_at: float


class Caused(Protocol):
    scope: dict[str, Any]
    at: float


@dataclass(slots=True, eq=False)
class Candidate:
    """The least that the gates need of a trigger's version."""

    trigger_id: int
    rule: Rule
    disable_at: float = math.inf


@dataclass(slots=True)
class BasicCause:
    """The least that the gates need of a cause."""

    scope: dict[str, Any]
    at: float

    @classmethod
    def of(cls, event: Event) -> BasicCause:
        return cls(event.scope(), event.arrived_at)


@dataclass(slots=True)
class Match[V: Versioned, C: Caused, W]:
    """An event that concerns a trigger. The bytes are fingerprints of stored state."""

    version: V
    cause: C
    cancels: bool = False
    key: str | None = None
    number: float | None = None  # its `version`
    holds: bool = False
    error: GateError | None = None
    event_identity: bytes | None = None
    business_identity: bytes | None = None
    cancelled: bytes | None = None
    key_state: bytes | None = None
    window: bytes | None = None
    clause: W | None = None  # set if the event is one that the trigger's runs may wait for


def is_unverified(event: Event, webhooks: Collection[str]) -> bool:
    """Whether its topic is reserved for a webhook that did not deliver it."""
    return (root := topics.root(event.topic or "")) != event.webhook and root in webhooks


def barrier(version: Versioned, event: Event) -> Literal["disabled", "unverified"] | None:
    if event.arrived_at >= version.disable_at:
        return "disabled"
    return None if version.rule.webhook in (None, event.webhook) else "unverified"


def match_trigger[V: Versioned, C: Caused](
    version: V, cause: C, cancels: bool, event: Event
) -> Match[V, C, Any] | None:
    match: Match[V, C, Any] = Match(version, cause, cancels)
    if not (_cancellation if cancels else _firing)(match, event):
        return None
    return _identified(match, "cancel" if cancels else "event", event)


def match_wait[V: Versioned, C: Caused, W](
    version: V, cause: C, clause: W, name: str, listener: Listener, event: Event
) -> Match[V, C, W] | None:
    match = Match(version, cause, clause=clause)
    return _identified(match, name, event) if _picks(listener, match, event) else None


def identity_of(rule: Rule, kind: str, event: Event) -> bytes:
    return fingerprint(rule.first_name, kind, event.topic or "", event.identity)


def _identified[V: Versioned, C: Caused, W](match: Match[V, C, W], kind: str, event: Event) -> Match[V, C, W]:
    if match.version.rule.remembers and not event.unique:
        match.event_identity = identity_of(match.version.rule, kind, event)
    return match


def _firing[V: Versioned, C: Caused, W](match: Match[V, C, W], event: Event) -> bool:
    rule, scope = match.version.rule, match.cause.scope
    if barrier(match.version, event):
        return False
    try:
        if rule.hears_all:
            try:
                match.key, match.number = rule.key(scope), rule.version(scope)
            except GateError:
                if rule.accepts(event, scope):
                    raise
                return False  # it is neither wanted nor about any key
            match.key_state = _of_key(match, "mark")  # stored fingerprints hold this word
        match.holds = rule.accepts(event, scope)
        if not match.holds:
            return rule.hears_all
        match.key = match.key or rule.key(scope)
        if business_id := rule.business_id(scope):
            match.business_identity = fingerprint(rule.first_name, "business", *_side(rule, event), business_id)
        _name_key_state(match)
    except GateError as error:
        match.error = error
    return True


def _side(rule: Rule, event: Event) -> list[str]:
    """A join needs an event on each of its topics, so one topic's event does not repeat another's."""
    if not isinstance(rule.gate, JoinGate):
        return []
    return [pattern for pattern in sorted(rule.gate.patterns) if topics.matches(pattern, event.topic or "")]


def _cancellation[V: Versioned, C: Caused, W](match: Match[V, C, W], event: Event) -> bool:
    canceller = match.version.rule.canceller
    assert canceller
    if (picked := _picks(canceller, match, event)) and not match.error:
        _name_key_state(match)
    return picked


def _picks[V: Versioned, C: Caused, W](listener: Listener, match: Match[V, C, W], event: Event) -> bool:
    try:
        if not listener.accepts(event, match.cause.scope):
            return False
        match.key = listener.key(match.cause.scope)
    except GateError as error:
        match.error = error
    return True


def _name_key_state[V: Versioned, C: Caused, W](match: Match[V, C, W]) -> None:
    if match.version.rule.gate:
        match.window = _of_key(match, "window")
    if match.version.rule.lookback:
        match.cancelled = _of_key(match, "cancelled")


def _of_key[V: Versioned, C: Caused, W](match: Match[V, C, W], kind: str) -> bytes:
    return fingerprint(str(match.version.trigger_id), kind, match.key or "")
