"""A trigger, compiled: the gates that need no stored state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET

from hairspring_core.conditions import Condition
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.gates import Dedupe, OnChange
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import Input
from hairspring_core.gates.event import Event
from hairspring_core.gates.key_states import as_version
from hairspring_core.gates.windows import gate_of
from hairspring_core.runs.firing import InputSource, run_view
from hairspring_core.templates import Renderer, Scope, compile_template, compile_value, in_zone
from hairspring_core.values import data, limits, topics
from hairspring_core.values.times import parse_duration, parse_zone

_DEFAULT_DEDUPE = Dedupe()


class GateError(ValueError):
    """The trigger cannot be evaluated over this event. It becomes a failed run that holds the event."""


@dataclass(slots=True)
class Inputs:
    values: dict[str, Any]
    sources: dict[str, InputSource]
    encoded: bytes


class Listener:
    """Topics, a condition and a key: how a trigger, or its cancel_on, picks out events."""

    def __init__(self, patterns: list[str], when: dict[str, Any] | None, key: str | None, timezone: str) -> None:
        self.topics = patterns
        self.timezone, self.zone = timezone, parse_zone(timezone)
        self.condition = Condition(when, self.zone) if when else None
        self.hears_all = False  # it needs the events that fail its condition too, so no index may hide them
        self._key = compile_template(key).value if key else None

    def listens_to(self, topic: str) -> bool:
        return any(topics.matches(pattern, topic) for pattern in self.topics)

    def accepts(self, event: Event, scope: Scope) -> bool:
        try:
            return self.condition is None or self.condition.holds(event.data, scope)
        except ValueError as error:
            raise GateError(f"when: {error}") from None

    def key(self, scope: Scope) -> str | None:
        return _identify("key", self._key, in_zone(scope, self.zone)) if self._key else None


class Rule(Listener):
    def __init__(
        self, name: str, trigger: Trigger, declared: Mapping[str, Input], timezone: str, first_name: str | None = None
    ) -> None:
        super().__init__(listed(trigger.event.topic) if trigger.event else [], trigger.condition, trigger.key, timezone)
        self.name, self.source = name, trigger.source
        self.first_name = first_name or name  # its seen ids go by this, and so outlast a new name
        self.queue, self.activity = trigger.queue, trigger.activity
        self.webhook = trigger.event.webhook if trigger.event else None
        self.delay = parse_duration(trigger.delay) if trigger.delay else 0.0
        self.is_constrained = bool(trigger.constraints)
        self.ttl = parse_duration(trigger.ttl) if trigger.ttl else None
        stop = trigger.stop_after
        self.stop_span = parse_duration(stop.duration) if stop else None
        self.stop_after = self.stop_span if stop and stop.counted_from == "fired" else None
        self.stop_kills = bool(stop and stop.how == "kill")
        dedupe = _DEFAULT_DEDUPE if trigger.dedupe is True else trigger.dedupe
        self.remembers = parse_duration(dedupe.period) if dedupe else 0.0
        on_change = OnChange() if trigger.on_change is True else trigger.on_change
        self.first_sight = on_change.first_sight if on_change else None
        self.hears_all = bool(trigger.version or on_change)
        self.gate = gate_of(trigger)
        self.target = trigger.target
        lag = trigger.silence or (trigger.debounce and trigger.debounce.quiet) or (trigger.batch and trigger.batch.wait)
        self.lag = parse_duration(lag) if lag else 0.0  # the longest from a firing's last event to the firing
        cancel = trigger.cancel_on
        self.canceller = Listener(listed(cancel.topic), cancel.condition, cancel.key, timezone) if cancel else None
        self.lookback = parse_duration(cancel.lookback) if cancel and cancel.lookback else 0.0
        self.limits_keys = any(limit and limit.per_key for limit in (trigger.concurrency, trigger.rate_limit))
        self._version = compile_template(trigger.version).value if trigger.version else None
        self._by = compile_template(dedupe.by).value if dedupe and dedupe.by else None
        self._declared = declared
        self._key_reads_inputs = any(path[0] == "inputs" for path in trigger.key_paths)
        self._mapped = {name: compile_value(value) for name, value in (trigger.inputs or {}).items()}

    def key(self, scope: Scope, given: Mapping[str, Any] | None = None) -> str | None:
        if self._key_reads_inputs:
            time = scope["event"]["time"] if self.source == "schedule" else None
            run = scope.get("run") or run_view(0, self.name, None, "production", time)
            scope = {**scope, "inputs": self.inputs({**scope, "run": run}, given).values}
        return super().key(scope)

    def version(self, scope: Scope) -> float | None:
        try:
            return as_version(self._version(in_zone(scope, self.zone)), self.zone) if self._version else None
        except ValueError as error:
            raise GateError(f"version {error}") from None

    def business_id(self, scope: Scope) -> str | None:
        return _identify("dedupe.by", self._by, in_zone(scope, self.zone)) if self._by else None

    def inputs(self, scope: Scope, given: Mapping[str, Any] | None = None) -> Inputs:
        values: dict[str, Any] = {}
        sources: dict[str, InputSource] = {}
        fields = scope["event"]["data"]
        try:
            for name, declared in self._declared.items():
                if given and name in given:
                    values[name], sources[name] = given[name], "manual"
                elif name in self._mapped:
                    values[name], sources[name] = self._mapped[name](in_zone(scope, self.zone)), "trigger"
                elif type(fields) is dict and name in fields and not _leaves_default(declared, fields[name]):
                    values[name], sources[name] = fields[name], "event"
                elif declared.default is not UNSET:
                    values[name], sources[name] = declared.default, "default"
                else:
                    raise ValueError("has no value: the trigger, a field of the event or a default must give one")
                if mismatch := declared.mismatch(values[name]):
                    raise ValueError(mismatch)
        except ValueError as error:
            raise GateError(f"input {name!r} {error}") from None
        try:
            return Inputs(values, sources, data.encode_bounded(values, "the run's inputs"))
        except ValueError as error:
            raise GateError(f"inputs: {error}") from None

    def undeclared(self, given: Mapping[str, Any]) -> str | None:
        """What is wrong with the names of inputs given by hand."""
        for name in given:
            if name not in self._declared:
                return f"the workflow has no input {data.excerpt(name, 60)!r}{data.suggest(name, self._declared)}"
        return None


def _leaves_default(declared: Input, field: Any) -> bool:
    """Many senders write null for a field that has no value."""
    return field is None and declared.default is not UNSET and bool(declared.mismatch(None))


def as_key(value: Any) -> str:
    """Keys are compared as text, so 7, 7.0 and "7" are one key."""
    if value is None or value == "" or (type(value) in (dict, list) and not data.is_bytes(value)):
        raise ValueError(f"must be text or a number, and is {'empty' if value == '' else data.type_name(value)}")
    key = data.as_text(data.plainest(value))
    if len(key.encode()) > limits.KEY_BYTES or "\0" in key:
        raise ValueError(f"must be at most {limits.KEY_BYTES:,} bytes, with no NUL")
    return key


def _identify(option: str, render: Renderer, scope: Scope) -> str:
    try:
        return as_key(render(scope))
    except ValueError as error:
        raise GateError(f"{option} {error}") from None
