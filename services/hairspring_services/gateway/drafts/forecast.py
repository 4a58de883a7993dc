"""What a draft would do. Each answer needs only its own part of the draft to be sound, so that it comes while typing."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.document import SETTINGS, Key
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.settings import Settings
from hairspring_core.definitions.triggers import Manual, Trigger
from hairspring_core.definitions.workflows import Input, Workflow
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Rule
from hairspring_core.gates.trial import Trial, try_event
from hairspring_core.messages.drafts import InputOrigin, Timeline
from hairspring_core.runs.firing import run_view
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.templates import strings_in
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.polls import poll_timing
from hairspring_core.timing.ticks import Cursor, upcoming
from hairspring_core.timing.timing import Timing, instant_of
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.applying.changes import anchor_of


class Forecast:
    """`entry` has been through the shape check, and `faulty` holds the paths in it that have a problem."""

    def __init__(self, name: str, entry: Any, faulty: list[tuple[Any, ...]], stored: Mapping[Key, Stored]) -> None:
        self._name, self._entry, self._faulty, self._stored = name, entry, faulty, stored
        self._trigger = msgspec.convert(entry, Trigger)
        self._defaults = (self._read(SETTINGS, Settings) or Settings()).defaults
        workflow = self._read(("workflows", self._trigger.workflow), Workflow)
        self._declared = workflow.inputs if workflow else {}

    def _read[T](self, key: Key, kind: type[T]) -> T | None:
        return data.decode_as(self._stored[key].spec, kind) if key in self._stored else None

    def _is_sound(self, *path: str) -> bool:
        return not any(fault[: len(path)] == path for fault in self._faulty)

    def timeline(self, now: float, count: int, progress: Cursor | None) -> Timeline | None:
        """`progress` is that of the applied schedule, which goes on if its cadence is kept."""
        trigger = self._trigger
        if not (self._is_sound("schedule") and self._is_sound("poll", "schedule") and self._is_sound("calendar")):
            return None
        calendar = self._read(("calendars", trigger.calendar or ""), Calendar)
        days = WorkingDays(calendar) if calendar else None
        anchor = anchor_of(self._entry, self._stored.get(("triggers", self._name)), now)
        if trigger.schedule:
            disable_at = instant_of(trigger.disable_at, trigger, self._defaults)
            timing: Timing | None = Timing(self._name, trigger, self._defaults, days, anchor, disable_at)
        else:
            timing = poll_timing(self._name, trigger, self._defaults, days, anchor)
        # The check of the whole passes over the schedule of a trigger that has another fault.
        if timing is None or any(timing.timetable().faults()):
            return None
        start = progress if progress and anchor != now else Cursor(0, anchor, None, 0)
        firings = _firings(timing, replace(start, through=max(start.through, now - timing.offset)))
        zone = timing.schedule.timezone or self._defaults.timezone
        return Timeline(timing.in_words, zone, [format_instant(at) for at in islice(firings, count)])

    def _rule(self, declared: Mapping[str, Input], **options: Any) -> Rule:
        inputs = {name: value for name, value in (self._trigger.inputs or {}).items() if name in declared}
        bare = Trigger(self._trigger.workflow, manual=Manual(), inputs=inputs)
        return Rule(self._name, replace(bare, **options), declared, self._defaults.timezone)

    def trial(self, event: Event) -> Trial | None:
        trigger = self._trigger
        if not all(map(self._is_sound, ("when", "key", "dedupe"))):
            return None
        declared = self._declared if self._is_sound("inputs") else {}
        rule = self._rule(declared, condition=trigger.condition, key=trigger.key, dedupe=trigger.dedupe)
        rule.topics = listed(trigger.event.topic) if trigger.event and event.topic else [">"]
        event.topic = event.topic or "sample"
        return try_event(rule, event)

    def inputs(self, event: Event | None, key: str | None) -> list[InputOrigin]:
        scheduled_for = event.view()["time"] if event and self._trigger.schedule else None
        run = run_view(0, self._name, key, "test", scheduled_for)
        return [self._origin(name, event, run) for name in self._declared]

    def _origin(self, name: str, event: Event | None, run: dict[str, Any]) -> InputOrigin:
        trigger, declared = self._trigger, self._declared[name]
        mapped = (trigger.inputs or {}).get(name, UNSET)
        if mapped is not UNSET:
            origin = InputOrigin(name, "trigger")
            if not self._is_sound("inputs", name) or (
                not event and any("{{" in text for _, text in strings_in(mapped))
            ):
                return origin
        elif declared.default is not UNSET:
            origin = InputOrigin(name, "default")  # unless the event has the field
        elif not (trigger.event or trigger.poll or (trigger.activity and trigger.activity.use_data)):
            return InputOrigin(name, "missing")
        else:
            origin = InputOrigin(name, "event")
            if not event:
                return origin
        scope = {"event": event.view() if event else {"data": {}}, "run": run}
        try:
            found = self._rule({name: declared}).inputs({**scope, "events": [scope["event"]]})
        except GateError as error:  # a default is never at fault
            return InputOrigin(name, "event" if mapped is UNSET else "trigger", error=str(error))
        source: Any = found.sources[name]
        return InputOrigin(name, source, value=found.values[name], known=True)


def _firings(timing: Timing, cursor: Cursor) -> Iterator[float]:
    while (at := upcoming(timing, cursor)) is not None:
        yield at + timing.offset
        cursor = replace(cursor, through=at, spent=cursor.spent + 1)
