"""Shares the runner's time among triggers, and keeps some for leases and replies.

Rendering awaits nothing, so a run asks for its turn before it renders. While each pass of the event loop is short, the
answer is yes. After a long one, the triggers that were refused go one to a pass, in rotation, and each long pass is
followed by a rest. A trigger that was not refused need not wait for them.
"""

import asyncio
import time

_SLICE_SECONDS = 0.05
_MOST_REST = 0.1


class TimeShare:
    def __init__(self) -> None:
        self._began: float | None = None  # the first turn of this pass
        self._waiting: dict[int, asyncio.Event] = {}  # by trigger, in their order
        self._is_resting = False

    def is_turn_of(self, trigger_id: int) -> bool:
        if self._began is None:
            self._begin()
        elif time.monotonic() - self._began > _SLICE_SECONDS:
            return False
        return trigger_id not in self._waiting

    async def turn_of(self, trigger_id: int) -> None:
        """Hot paths ask `is_turn_of` first, which is cheaper."""
        is_new = True
        while not self.is_turn_of(trigger_id):
            turn = self._waiting.get(trigger_id) or self._waiting.setdefault(trigger_id, asyncio.Event())
            if is_new:  # a run that has used up the slice goes behind those of its trigger that got none
                is_new = False
                await asyncio.sleep(0)
            await turn.wait()

    def _begin(self) -> None:
        self._began = time.monotonic()
        asyncio.get_running_loop().call_soon(self._end, self._began)

    def _end(self, began: float) -> None:
        self._began = None
        if self._waiting and not self._is_resting:
            self._is_resting, took = True, time.monotonic() - began
            # Many short slices are a backlog of ordinary runs, whose replies get through between them.
            rest = min(took / 4, _MOST_REST) if took > 1.5 * _SLICE_SECONDS else 0.002
            asyncio.get_running_loop().call_later(rest, self._let_next_go)

    def _let_next_go(self) -> None:
        self._is_resting = False
        self._waiting.pop(next(iter(self._waiting))).set()
        # Its runs may all have been cancelled, and the others must not depend on one of them taking a turn.
        asyncio.get_running_loop().call_soon(self.is_turn_of, 0)
