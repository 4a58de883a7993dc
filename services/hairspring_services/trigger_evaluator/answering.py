"""Answers the runs that wait for an event: with one from the mailbox, or with the news that none came in time."""

import math
import time

from msgspec import Raw

from hairspring_core.runs import journal
from hairspring_core.values import limits
from hairspring_services.trigger_evaluator.ledger import Deposed, Ledger

_BATCH, _BATCH_BYTES = 1000, 16 * limits.MIB
_POLL_SECONDS, _RETIRED_SECONDS = 1.0, 60.0


class Answerer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._clauses = ledger, ledger.catalog.clauses
        self._poll_at, self._retired_at = 0.0, time.monotonic() + _RETIRED_SECONDS

    def wake(self) -> None:
        self._poll_at = 0.0

    async def work(self) -> bool:
        """One batch. False if there was nothing to do."""
        ledger, now = self._ledger, time.monotonic()
        if self._clauses.retired and now > self._retired_at:
            self._retired_at = now + _RETIRED_SECONDS
            await ledger.catalog.recall_retired(ledger.database)
        is_due = ledger.waits_due <= ledger.place.watermark or ledger.has_arrivals
        if not (is_due or (now > self._poll_at and (self._clauses.known or not self._poll_at))):
            return False
        self._poll_at, ledger.has_arrivals = now + _POLL_SECONDS, False
        query = "select * from fn.review_waits($1, $2, $3)"
        if not (rows := await ledger.database.fetch(query, ledger.epoch, _BATCH, _BATCH_BYTES)):
            raise Deposed
        *over, last = rows
        if last["next_at"] == -math.inf:
            self.wake()
        else:
            ledger.waits_due = last["next_at"]
        if over:
            await ledger.database.execute(
                "select fn.answer_waits($1, $2, $3)",
                [row["run"] for row in over],
                [row["for_attempt"] for row in over],
                [
                    journal.answer(row["for_attempt"], output=[row["arrival"], Raw(row["content"] or b"null")])
                    for row in over
                ],
            )
            await ledger.service.bus.hint("runs")
            await ledger.service.bus.hint("entries")
        return True
