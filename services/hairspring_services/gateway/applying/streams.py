"""Where the streams stand when a revision is made, and which of users' streams are to be read."""

import time
from collections.abc import Collection

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.bus.stream import OWN, Position, Stream
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.store.database import Database
from hairspring_core.store.evaluation.applying import streams_read
from hairspring_services.gateway.applying.changes import Changes


async def marks(bus: Bus, database: Database, more: Collection[str] = ()) -> dict[str, Position]:
    names = [OWN, *await streams_read(database), *more]
    return {name: await _mark(bus, name) for name in names}


async def _mark(bus: Bus, name: str) -> Position:
    try:
        return (await Stream(bus.link, bus.subjects, name).state()).last
    except BusError:
        # Nothing is being published to it either, so the time alone is enough to tell before from after.
        return Position(2**63 - 1, time.time_ns())


async def check(bus: Bus, changes: Changes) -> dict[str, Position]:
    """The ends of the streams that this names anew, which is where reading them begins."""
    ends, problems = {}, []
    for entry in changes.names("streams"):
        name, at = changes.definitions.streams[entry].stream, ("streams", entry, "stream")
        try:
            state = await Stream(bus.link, bus.subjects, name).state()
        except BusError as error:
            problems.append(Problem(at, f"{name} cannot be read ({error}); it must exist before it is applied"))
            continue
        if name == bus.subjects.stream:
            problems.append(Problem(at, f"{name} is Hairspring's own stream, which is always read"))
        elif state.retention != "limits":
            problems.append(
                Problem(at, f"{name} has {state.retention} retention, so reading would alter it; name a mirror of it")
            )
        ends[name] = state.last
    if problems:
        raise InvalidDefinitions(problems)
    return ends
