"""Checks between entries for records: a step that reads a trigger's input needs one, with the channel that it names."""

from collections.abc import Collection
from itertools import islice

from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.definitions.fields import Faults
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.values.data import suggest


def input_of(trigger: Trigger) -> str | None:
    """The trigger whose records this one's steps may take."""
    return trigger.input_from or (trigger.activity.trigger if trigger.activity and trigger.activity.use_data else None)


def record_faults(definitions: Definitions, broken: Collection[Key]) -> Faults:
    triggers = definitions.triggers
    readers = {name: workflow.input_readers for name, workflow in definitions.workflows.items()}
    cyclic = _in_cycles({name: trigger.input_from for name, trigger in triggers.items() if trigger.input_from})
    for name, trigger in triggers.items():
        given, at = trigger.input_from, ("triggers", name, "input_from" if trigger.input_from else "activity")
        if given and given not in triggers and ("triggers", given) not in broken:
            yield at, f"there is no trigger {given!r}{suggest(given, islice(triggers, 200))}"
        elif name in cyclic:
            yield at, f"makes a cycle: {name!r} would wait for its own records"
        elif ("triggers", name) not in broken and ("workflows", trigger.workflow) not in broken:
            steps = readers.get(trigger.workflow, [])
            if (source := input_of(trigger)) is None:
                for step_id, _ in steps[:1]:
                    message = f"needs input_from, or an activity with use_data: the step {step_id!r} reads its input"
                    yield at[:2], message
            elif (given or steps) and source in triggers:
                used = triggers[source].workflow
                if used in definitions.workflows and ("workflows", used) not in broken:
                    for message in _channel_faults(source, definitions.workflows[used].channels, steps):
                        yield at, message


def _channel_faults(source: str, channels: list[str], steps: list[tuple[str, str | None]]) -> list[str]:
    if not channels:
        return [f"{source!r} has no records to give, since no step of its workflow has a channel"]
    return [
        f"{source!r} has no channel {channel!r}, which the step {step_id!r} reads"
        + (suggest(channel, channels) or f"; it has {', '.join(channels)}")
        for step_id, channel in steps
        if channel and channel not in channels
    ]


def _in_cycles(following: dict[str, str]) -> set[str]:
    cyclic: set[str] = set()
    while following:
        path = [next(reversed(following))]
        while path[-1] in following:
            path.append(following.pop(path[-1]))
        cyclic.update(path[path.index(path[-1]) : -1])
    return cyclic
