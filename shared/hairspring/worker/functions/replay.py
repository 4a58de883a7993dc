"""One stay of a run's function on a worker: it is replayed from its history, goes on, and ends or is suspended.

Results reach concurrent branches one at a time, in the order in which they were recorded, so a race has the same winner
on every replay. asyncio cannot say when a function has nothing left to do, so that is taken from passes of the event
loop in which it has not touched its context.
"""

import asyncio
import heapq
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from types import CodeType
from typing import Any

from hairspring._protocol import Checkpoint
from hairspring.worker.functions.history import CannotGoOn, History, Record
from hairspring.worker.functions.identity import digest_of, may_be_in_a_loop
from hairspring.worker.task import Task

_QUIET_PASSES = 32  # enough for a result to go up through several levels of gather
_PASSES_BETWEEN_RESULTS = 6
_SHORT_SECONDS = 2.0  # a retry that is due sooner is waited for here
_MOST_CANCELLATIONS = 100

type Send = Callable[[Task, Checkpoint], Awaitable[Any]]
type Outcome = dict[str, Any]
# Given a function's task, a step's id and its arguments, it says what to call in the step's place, if anything.
type StandIn = Callable[[str, str, tuple[Any, ...], dict[str, Any]], Callable[..., Awaitable[Any]] | None]

sandbox: ContextVar[StandIn | None] = ContextVar("sandbox", default=None)


class Replay:
    def __init__(self, task: Task, history: History, code: CodeType, send: Send, only_replays: bool = False) -> None:
        self.task, self.history, self._code, self._send, self._only_replays = task, history, code, send, only_replays
        self._loop = asyncio.get_running_loop()
        self._outcome: asyncio.Future[Outcome] = self._loop.create_future()
        self._ending: Outcome | None = None  # the outcome, once the steps in flight have ended
        self._root: asyncio.Task[None] | None = None
        self.unsent: list[Checkpoint] = []
        self._sending: Awaitable[Any] | None = None
        self._in_flight = 0
        self._blocked: dict[asyncio.Future[None], float | None] = {}  # each with when its retry is due
        self._results: list[tuple[int, int, asyncio.Future[None]]] = []
        self._behind_replay: list[asyncio.Future[None]] = []
        self._cursor = self._quiet = self._cancellations = 0
        self._is_watching = False

    @property
    def is_replaying(self) -> bool:
        return self._cursor < self.history.replayed or self._only_replays or self._outcome.done()

    @property
    def _is_leaving(self) -> bool:
        return bool(self._only_replays or self._ending or self.task.must_leave or self.task.stop_requested)

    async def run(self, body: Coroutine[Any, Any, Outcome]) -> Outcome:
        async def root() -> None:
            self.end(await body)

        self._root = asyncio.create_task(root())
        try:
            outcome = await self._outcome
        finally:
            self._outcome.cancel()
            self._root.cancel()
            for waiter in (*self._blocked, *self._behind_replay, *(waiter for *_, waiter in self._results)):
                waiter.cancel()
        if self._sending:
            await self._sending
        return outcome

    def end(self, outcome: Outcome) -> None:
        self._ending = self._ending or outcome
        if not (self._in_flight or self._outcome.done()):
            self._outcome.set_result(self._ending)

    async def hold(self, reason: str) -> None:
        if not self._only_replays:
            self.end({"held": reason})
        await self.block()

    def _waiter(self) -> asyncio.Future[None]:
        """Once the stay is over, whatever the function tries in its `except` and `finally` is cancelled."""
        waiter: asyncio.Future[None] = self._loop.create_future()
        if self._outcome.done() and self._cancellations < _MOST_CANCELLATIONS:  # one that never gives up must not spin
            self._cancellations += 1
            waiter.cancel()
        self._stir()
        return waiter

    async def block(self, seconds: float | None = None) -> None:
        """For so long, or else for the rest of this stay."""
        waiter = self._waiter()
        self._blocked[waiter] = None if seconds is None else time.monotonic() + seconds
        timer = None if seconds is None else self._loop.call_later(seconds, _wake, waiter)
        try:
            await waiter
        finally:
            del self._blocked[waiter]
            self._stir()
            if timer:
                timer.cancel()

    async def _until_replayed(self) -> None:
        """Returns once every result that the function asks for by itself has been given to it."""
        self._behind_replay.append(waiter := self._waiter())
        await waiter

    async def record_of(self, kind: str, name: str, arguments: Any) -> Record:
        if self._outcome.done():
            await self.block()
        try:
            key = self.history.key_of(kind, name, *digest_of(arguments))
            if record := self.history.claim(key):
                return record
            if not self.history.is_in_doubt(key):
                return self.history.add(key)
            is_in_a_loop = may_be_in_a_loop(self._code)
            await self._until_replayed()
            return self.history.settle(key, is_in_a_loop, self._cursor)
        except CannotGoOn as reason:
            await self.hold(str(reason))
            raise

    async def begin_step(self, has_effect: bool) -> None:
        """Returns once all that came before is on disk, and only if a step may still begin. `end_step` must follow."""
        if (
            self._cursor < self.history.replayed
        ):  # a result that is yet to be replayed may cancel this branch, as it did before
            await self._until_replayed()
        if self._is_leaving or self._outcome.done():
            await self.block()
        self._in_flight += 1
        try:
            if has_effect and (sending := self._flush()):
                await asyncio.shield(sending)
                self._sending = None if self._sending is sending else self._sending
        except BaseException:
            self.end_step(None)
            raise
        if self._is_leaving:
            self.end_step(None)
            await self.block()

    def end_step(self, checkpoint: Checkpoint | None) -> None:
        self._in_flight -= 1
        if checkpoint:
            self.unsent.append(checkpoint)
        if self._ending:
            self.end(self._ending)
        self._stir()

    async def ask(self, checkpoint: Checkpoint | None) -> None:
        """For a step of the engine's. Its result comes with a later stay."""
        if checkpoint and not (self._only_replays or self._ending or self._outcome.done()):
            self.unsent.append(checkpoint)
        await self.block()

    async def in_turn(self, record: Record) -> None:
        """Returns when it is this result's turn."""
        if record.position <= self._cursor and not self._results and asyncio.current_task() is self._root:
            self._cursor = max(self._cursor, record.position + 1)
            self._quiet = 0
            return
        heapq.heappush(self._results, (record.position, id(waiter := self._waiter()), waiter))
        await waiter

    def _flush(self) -> Awaitable[Any] | None:
        for checkpoint in self.unsent:
            self._sending = self._send(self.task, checkpoint)
        self.unsent = []
        return self._sending

    def _stir(self) -> None:
        self._quiet = 0
        if not self._is_watching:
            self._is_watching = True
            self._loop.call_soon(self._watch)

    def _watch(self) -> None:
        self._quiet += 1
        if self._outcome.done() or (self._in_flight and not (self._results or self._behind_replay or self.unsent)):
            self._is_watching = False
            return
        if self._results:
            if self._quiet >= (_PASSES_BETWEEN_RESULTS if self._results[0][0] <= self._cursor else _QUIET_PASSES):
                position, _, waiter = heapq.heappop(self._results)
                self._cursor, self._quiet = max(self._cursor, position + 1), 0
                _wake(waiter)
        elif self._quiet >= _QUIET_PASSES and self._behind_replay:
            self._quiet = 0
            while self._behind_replay:
                _wake(self._behind_replay.pop(0))
        elif self._quiet >= _QUIET_PASSES:
            self._is_watching = False
            self._rest()
            return
        self._loop.call_soon(self._watch)

    def _rest(self) -> None:
        """The function can do nothing more by itself."""
        due = min((at - time.monotonic() for at in self._blocked.values() if at is not None), default=None)
        is_short = (
            due is not None and due < _SHORT_SECONDS and not sandbox.get()
        )  # which can skip only the engine's waits
        if self._in_flight or not self._blocked or (is_short and not self._is_leaving):
            self._flush()
        else:
            self.end({"suspended": 0 if self._is_leaving else due and max(0.0, due)})


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
