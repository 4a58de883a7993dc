"""Gathers notices into messages, and delivers those that are due: to each contact one at a time, and to all at once."""

import asyncio
import random
import time
from typing import NamedTuple

import msgspec
import structlog
from asyncpg import Record
from prometheus_client import Counter

from hairspring_core.alerts.retries import retry_in
from hairspring_core.alerts.wording import compose
from hairspring_core.connectors.http import CallError
from hairspring_core.definitions.alerts import Contact
from hairspring_core.runtime.loops import Loop
from hairspring_core.store.database import Pool
from hairspring_core.store.leases import LEASE_SECONDS
from hairspring_core.values.data import excerpt
from hairspring_services.alert import queries
from hairspring_services.alert.channels import Channels

_AT_ONCE = 1000
_TIMEOUT = 30
# Runs end inside SQL, which sends no hint. So while there are alerts it looks often.
_LOOK_SECONDS, _LOOK_SECONDS_WITHOUT_ALERTS = 0.25, 2.0
# After a passing failure, so that a dead contact with a backlog costs little.
_REST_SECONDS, _LONGEST_REST = 0.5, 60.0
_log = structlog.get_logger()
_ATTEMPTS = Counter("hairspring_alert_attempts", "Attempts to deliver a message to a contact, by outcome.", ["outcome"])
_ATTEMPTS.labels("failed")  # exported from the start, so that the first shows as a rise


class _Delivery(NamedTuple):
    row: Record
    task: asyncio.Task[CallError | None]


class Courier:
    def __init__(self, database: Pool, channels: Channels) -> None:
        self._database, self._channels = database, channels
        self.loop = Loop("messages", self._work)
        self._under_way: dict[str, _Delivery] = {}
        self._resting: dict[str, float] = {}
        self._renewed_at = 0.0

    async def drain(self, seconds: float) -> None:
        """What is still under way afterwards is taken up by another replica when its lease ends."""
        await self.loop.stop()
        if tasks := [delivery.task for delivery in self._under_way.values()]:
            await asyncio.wait(tasks, timeout=min(seconds, LEASE_SECONDS / 2))
            await self._settle()
            for task in tasks:
                task.cancel()

    async def _work(self) -> float:
        await self._settle()
        now = time.monotonic()
        if self._under_way and now - self._renewed_at > LEASE_SECONDS / 6:
            await queries.renew(self._database, [delivery.row for delivery in self._under_way.values()])
            self._renewed_at = now
        self._resting = {contact: until for contact, until in self._resting.items() if until > now}
        busy = [*self._under_way, *self._resting]
        found = await queries.gather(self._database, busy)
        is_due = found.due_in is not None and found.due_in <= 0
        if (found.gathered or is_due) and (room := _AT_ONCE - len(self._under_way)):
            for row in await queries.claim(self._database, busy, room):
                task = asyncio.create_task(self._attempt(row))
                task.add_done_callback(lambda _: self.loop.wake())
                self._under_way[row["contact"]] = _Delivery(row, task)
        if found.gathered == queries.BATCH:
            return 0.0
        pause = _LOOK_SECONDS if found.has_alerts or busy or is_due else _LOOK_SECONDS_WITHOUT_ALERTS
        return pause if is_due else min(pause, found.due_in or pause)

    async def _attempt(self, row: Record) -> CallError | None:
        if row["spec"] is None:
            return CallError(f"there is no contact {row['contact']!r} any more", False)
        try:
            async with asyncio.timeout(_TIMEOUT):
                await self._channels.send(msgspec.json.decode(row["spec"], type=Contact), compose(row))
        except CallError as error:
            return error
        except TimeoutError:
            return CallError(f"timeout after {_TIMEOUT}s", True)
        except Exception as error:  # its text could hold a secret
            return CallError(f"internal error: {type(error).__name__}", False)
        return None

    async def _settle(self) -> None:
        """An outcome stays here until it is stored, so an outage of the database repeats no delivery."""
        for contact, (row, task) in list(self._under_way.items()):
            if not task.done():
                continue
            error, delay = task.result(), None
            if error and error.transient:
                delay = retry_in(row["attempts"], row["trying_for"], error.retry_after, random.random())
                asked = error.retry_after if error.reply and error.reply.status == 429 else 0
                self._resting[contact] = time.monotonic() + min(_LONGEST_REST, max(_REST_SECONDS, asked))
            await queries.settle(self._database, row, excerpt(str(error), 1000) if error else None, delay)
            del self._under_way[contact]
            _ATTEMPTS.labels("sent" if not error else "retry" if delay else "failed").inc()
            if error and not delay:
                _log.error("alert_undelivered", id=row["id"], contact=contact, cause=str(error))
