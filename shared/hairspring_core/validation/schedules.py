"""The faults in schedules that depend on the date, on a calendar or on the settings."""

from collections.abc import Callable, Mapping

from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.fields import Faults
from hairspring_core.timing.calendars import WorkingDays
from hairspring_core.timing.closures import maintenance_timetable
from hairspring_core.timing.polls import poll_timing
from hairspring_core.timing.timetable import Timetable
from hairspring_core.timing.timing import Timing, instant_of


def timings(definitions: Definitions, anchors: Mapping[str, float]) -> dict[str, Timing]:
    """Those of these triggers that have a schedule, each as if first applied at its anchor."""
    days = {
        name: WorkingDays(definitions.calendars[name])
        for name in {definitions.triggers[name].calendar for name in anchors}
        if name
    }
    defaults = definitions.settings.defaults
    return {
        name: Timing(
            name,
            trigger,
            defaults,
            days.get(trigger.calendar or ""),
            anchor,
            instant_of(trigger.disable_at, trigger, defaults),
        )
        for name, anchor in anchors.items()
        if (trigger := definitions.triggers[name]).schedule
    }


def poll_timings(definitions: Definitions, anchors: Mapping[str, float]) -> dict[str, Timing]:
    """The same for those whose poll has a schedule."""
    found = {}
    for name, anchor in anchors.items():
        trigger = definitions.triggers[name]
        if trigger.poll and trigger.poll.schedule:
            days = WorkingDays(definitions.calendars[trigger.calendar]) if trigger.calendar else None
            found[name] = poll_timing(name, trigger, definitions.settings.defaults, days, anchor)
    return {name: timing for name, timing in found.items() if timing}


def timing_faults(
    definitions: Definitions,
    anchors: Mapping[str, float],
    broken: set[tuple[str, str]],
    may_have_ended: Callable[[str], bool],
) -> Faults:
    def faults_of(name: str, table: Timetable) -> Faults:
        for path, message in table.faults():
            if not table.has_ended():
                yield path, message
            elif not may_have_ended(name):
                yield path, f"{message}; to restore an export, apply with --allow-ended"

    settings = definitions.settings
    sound = {
        name: anchor
        for name, anchor in anchors.items()
        if (trigger := definitions.triggers.get(name))
        and not {("triggers", name), ("calendars", trigger.calendar)} & broken
        and (trigger.calendar is None or trigger.calendar in definitions.calendars)
    }
    for name, timing in timings(definitions, sound).items():
        at, table, cap = ("triggers", name, "schedule"), timing.timetable(), settings.max_schedule_firings_per_hour
        faults = [((*at, *path), message) for path, message in faults_of(name, table)]
        yield from faults
        if cap and not faults and (most := table.most_per_hour()) > cap:
            yield at, f"could fire {most:,} times in an hour, and settings.max_schedule_firings_per_hour is {cap:,}"
    for name, fetches in poll_timings(definitions, sound).items():
        for path, message in faults_of(name, fetches.timetable()):
            yield ("triggers", name, "poll", "schedule", *path), message
    for index, window in enumerate(settings.maintenance or ()) if ("settings", "") not in broken else ():
        for path, message in maintenance_timetable(window, settings.timezone).faults():
            yield ("settings", "maintenance", index, "schedule", *path), message
