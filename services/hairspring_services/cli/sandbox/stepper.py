"""Moves a sandbox's time from one thing that is due to the next, and lets the services come to rest at each.

Whatever is owed is a row, so one query says when the next thing is due, and which loop sees to it.
"""

import asyncio
import math
import time
from collections.abc import Iterable

from hairspring_core import clock
from hairspring_core.runtime import loops
from hairspring_core.store.database import Pool
from hairspring_core.store.definitions.closures import closure_schedule
from hairspring_core.store.sandbox import skipping
from hairspring_core.store.sandbox.owed import InHand, Owed, in_hand, owed
from hairspring_core.timing.closures import ClosureSchedule
from hairspring_core.values.errors import UserError
from hairspring_core.values.times import format_instant
from hairspring_services.cli.sandbox.bus import LocalBus
from hairspring_services.cli.sandbox.outside import Outside
from hairspring_services.trigger_evaluator.live import GUARDED_SECONDS
from hairspring_services.trigger_evaluator.queue_triggers import SOONEST_SECONDS

_JUST_AFTER = 2e-6
_PATIENCE_SECONDS = 60.0
_QUIET_PASSES = 12  # of the event loop: enough for one query's end to lead to the next one's beginning
_RUN = "run"  # as a duty: one that waits in the runner's memory


class Stepper:
    def __init__(self, database: Pool, bus: LocalBus, outside: Outside) -> None:
        self._database, self._bus, self._outside = database, bus, outside
        self._closures = ClosureSchedule.outdated()
        self._gives_up_at = 0.0
        self.counts: set[str] = set()  # their names. Time stops for them only while one has a new reply to come

    async def set_time(self, instant: float) -> None:
        """The database goes first, so that no service is ahead of it."""
        time_of_day = time.time()
        await skipping.set_time(self._database, instant, time_of_day)
        clock.set_skipping(instant + (time.time() - time_of_day) * skipping.RATE, skipping.RATE)

    async def advance(self, seconds: float) -> None:
        """The time that creeps by meanwhile is not counted, so what is due in exactly so long is always reached."""
        while (coming := await self._settle()) and (gap := coming[0].at - clock.now()) <= seconds:
            seconds -= max(0.0, gap)
            await self.set_time(max(coming[0].at, clock.now()) + _JUST_AFTER)
            _wake(each.duty for each in coming if each.at <= clock.now())
        if seconds > 0:
            await self.set_time(clock.now() + seconds)
            await self._settle()

    async def _settle(self) -> list[Owed]:
        """Returns what is still to come, earliest first, once nothing more can happen at this instant."""
        self._gives_up_at, looked_at = time.monotonic() + _PATIENCE_SECONDS, None
        while True:
            await self._until_quiet()
            hints, state = self._bus.hints, await in_hand(self._database)
            things = await owed(self._database, sorted(self._outside.expected))
            now, runs = clock.now(), _waiting_runs()
            due = [each for each in (*things, *(Owed(_RUN, at) for at in runs.values())) if each.at <= now]
            if hints != self._bus.hints or not self._is_quiet():
                continue
            if looked_at != (looked_at := (hints, state.watermark, due)) and (due or state.has_backlog):
                await self._look_at(due, state)
            elif state.unread or state.tasks or state.running > len(runs):
                await self._pause()
            elif state.is_behind:
                await self.set_time(max(now, state.watermark + GUARDED_SECONDS) + _JUST_AFTER)
                _wake(["evaluate"])
            else:
                coming = [each for each in things if each.duty != "counts" or self.counts & self._outside.expected]
                coming += [Owed(_RUN, at) for at in runs.values()] + await self._openings(state)
                return sorted((each for each in coming if each.at > now), key=lambda each: each.at)

    async def _look_at(self, due: list[Owed], state: InHand) -> None:
        """What has passed and is still here may be held by a limit, so it is looked at once after each change."""
        _wake(each.duty for each in due)
        if any(each.duty == "timers" for each in due) and state.is_behind:
            _wake(["evaluate"])
        if state.has_backlog:
            await asyncio.sleep(SOONEST_SECONDS)  # by the real clock, the evaluator looks at queues no more often
            self._bus.wake("queues")

    async def _openings(self, state: InHand) -> list[Owed]:
        """A queue's trigger has no run, and so no timer, while its calendar is closed."""
        if not state.has_backlog:
            return []
        self._closures = await closure_schedule(self._database, self._closures)
        return [Owed("evaluate", at) for at in self._closures.at(clock.now()).calendars_open_at]

    def _is_quiet(self) -> bool:
        is_resting = all(loop.woken in clock.waiting and not loop.woken.is_set() for loop in loops.running)
        return is_resting and not self._database.watch.busy and not self._outside.asking

    async def _until_quiet(self) -> None:
        passes = 0
        while passes < _QUIET_PASSES:
            if self._is_quiet():
                passes += 1
                await asyncio.sleep(0)
            else:
                passes = 0
                await self._pause()

    async def _pause(self) -> None:
        if time.monotonic() > self._gives_up_at:
            raise UserError(
                f"After {_PATIENCE_SECONDS:.0f} real seconds, work still goes on at {format_instant(math.floor(clock.now()))}. "
                "A function may hang, or a workflow may loop without waiting."
            )
        await asyncio.sleep(0.001)


def _waiting_runs() -> dict[asyncio.Event, float]:
    of_loops = {loop.woken for loop in loops.running}
    return {woken: until for woken, until in clock.waiting.items() if woken not in of_loops}


def _wake(duties: Iterable[str]) -> None:
    names = set(duties)
    for loop in loops.running:
        if loop.name in names:
            loop.wake()
    for woken, until in _waiting_runs().items():
        if until <= clock.now():
            woken.set()
