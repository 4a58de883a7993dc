"""Answers the runs that wait for an event: with one that was stored for them, or with the news that none came in time."""

import math
import time

from msgspec import Raw

from hairspring_core.runs import journal
from hairspring_core.store.evaluation.lease import LeaseLost
from hairspring_core.store.waits.answering import answer_waits, review_waits
from hairspring_core.values import limits
from hairspring_services.trigger_evaluator.committer import Committer

_BATCH, _BATCH_BYTES = 1000, 16 * limits.MIB
_POLL_SECONDS, _RETIRED_SECONDS = 1.0, 60.0


class EventWaits:
    def __init__(self, committer: Committer) -> None:
        self._committer, self._clauses = committer, committer.catalog.clauses
        self._poll_at, self._retired_at = 0.0, time.monotonic() + _RETIRED_SECONDS

    def wake(self) -> None:
        self._poll_at = 0.0

    async def work(self) -> bool:
        """One batch. False if there was nothing to do."""
        committer, now = self._committer, time.monotonic()
        if self._clauses.retired and now > self._retired_at:
            self._retired_at = now + _RETIRED_SECONDS
            await committer.catalog.recall_retired(committer.database)
        is_due = committer.waits_due <= committer.position.watermark or committer.has_arrivals
        if not (is_due or (now > self._poll_at and (self._clauses.known or not self._poll_at))):
            return False
        self._poll_at, committer.has_arrivals = now + _POLL_SECONDS, False
        if (review := await review_waits(committer.database, committer.epoch, _BATCH, _BATCH_BYTES)) is None:
            raise LeaseLost
        if review.next_at == -math.inf:
            self.wake()
        else:
            committer.waits_due = review.next_at
        if review.ended:
            entries = [
                journal.answer(wait.attempt_id, output=[wait.arrival_id, Raw(wait.event or b"null")])
                for wait in review.ended
            ]
            await answer_waits(committer.database, review.ended, entries)
            await committer.service.bus.hint("runs")
            await committer.service.bus.hint("entries")
        return True
