"""Runs for activity triggers.

A notice is judged by the definitions in force when it was written, as an event is. It is deleted only after its
firing has been committed. Should that deletion be lost, or the notice be repeated, the upstream run's identity is among
the seen ids, and no second run is made.
"""

import time
from typing import Any

from msgspec import DecodeError

from hairspring_core import clock
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Rule
from hairspring_core.runs.firing import Firing, decode_firing
from hairspring_core.runs.journal import known_entries
from hairspring_core.store.activity.notices import Notice, UpstreamRun, delete_notices, oldest_notices, upstream_runs
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator import activity_catch_up
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.version import Version

_BATCH, _BATCH_BYTES = 500, 16 * limits.MIB
_POLL_SECONDS = 2.0


def stand_in(trigger_id: int) -> bytes:
    """The identity under which a firing by hand is remembered, until it has taken the next firing's place."""
    return fingerprint(str(trigger_id), "stand-in")


def _identity(notice: Notice) -> bytes:
    return fingerprint(notice.first_name, "activity", str(notice.run_id))


class ActivityTriggers:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._revision = -1
        self._poll_at = self._catch_up_at = 0.0

    def wake(self) -> None:
        self._poll_at = 0.0

    async def work(self) -> bool:
        """One batch. False if there was nothing to do."""
        committer, now = self._committer, time.monotonic()
        if self._revision != committer.catalog.revision or now >= self._catch_up_at:
            self._revision, self._poll_at = committer.catalog.revision, 0.0
            self._catch_up_at = now + await activity_catch_up.catch_up(committer.database)
        if now < self._poll_at:
            return False
        self._poll_at = now + _POLL_SECONDS
        if not (notices := await oldest_notices(committer.database, _BATCH)):
            return False
        self.wake()
        runs = await upstream_runs(committer.database, _run_ids(notices), _BATCH_BYTES)
        stand_ins = {stand_in(notice.trigger_id) for notice in notices}
        batch = await committer.new_batch([*map(_identity, notices), *stand_ins])
        handled, heard = [], []
        for notice in notices:
            if batch.is_full or notice.run_id not in runs:
                break
            handled.append(notice.id)
            version = committer.catalog.version_in(notice.trigger_id, committer.catalog.known(notice.revision))
            if version and _listens(version, notice):
                heard.append(notice.id)
                _decide(batch, version, notice, runs[notice.run_id])
        if await committer.commit(batch):
            await delete_notices(committer.database, handled, heard)
        return True


def _run_ids(notices: list[Notice]) -> list[int]:
    return list(dict.fromkeys(notice.run_id for notice in notices))


def _listens(version: Version, notice: Notice) -> bool:
    """A runner goes by the links that it last read, which may be a moment older than the notice's revision."""
    activity = version.rule.activity
    is_the_one = activity is not None and activity.trigger == notice.upstream
    return is_the_one and not version.deleted and version.is_enabled(notice.noticed_at)


def _decide(batch: Batch, version: Version, notice: Notice, run: UpstreamRun) -> None:
    rule, now, at = version.rule, clock.now(), notice.noticed_at
    assert rule.activity
    if batch.seen_ids.recall(_identity(notice), now):
        return
    event, run_id = Event(str(run.id), None, {}, at, at), 0
    if run.firing is None:
        batch.drop(version, Cause.of(event), "rolled_back", f"run {run.id} was removed before it could be followed")
    elif not rule.activity.use_data and (earlier := batch.seen_ids.recall(stand_in(version.trigger_id), now)):
        batch.drop(version, Cause.of(event), "replaced", f"run {earlier.run_id}, fired by hand, took its place")
        batch.seen_ids.remember(stand_in(version.trigger_id), 0, 0)
    else:
        event.depth = decode_firing(run.firing).depth
        run_id = _fire(batch, version, event, run if rule.activity.use_data else None)
    batch.seen_ids.remember(_identity(notice), run_id, now + notice.remembered)


def _fire(batch: Batch, version: Version, event: Event, source: UpstreamRun | None) -> int:
    """`source` is the run whose data it takes. Returns 0 if that does not meet `when`."""
    error, is_wanted = None, True
    try:
        if source:
            event.data = None  # stays so if the outputs cannot be passed on
            event.data = _outputs(source.journal)
        is_wanted = version.rule.accepts(event, Cause.of(event).scope)
    except GateError as fault:
        error = fault
    cause = Cause.of(event)
    if not is_wanted:
        batch.drop(version, cause, "unmatched", f"the outputs of run {event.id} do not meet `when`")
        return 0
    cause.upstream = source.id if source else None
    return batch.fire(version, cause, error=error)


def check_retry(rule: Rule, firing: Firing, view: dict[str, Any]) -> None:
    """For a run that could not be made from its upstream's outputs, and is to be made afresh. Raises GateError."""
    if not (firing.upstream and rule.activity and rule.activity.use_data):
        return
    if view["data"] is None:
        raise GateError("the upstream run's output was too large to keep; set use_data: false, or fire that trigger")
    if not rule.accepts(Event(view["id"], None, view["data"], 0, 0), {"event": view, "events": [view]}):
        raise GateError("the upstream run's outputs do not meet `when`")


def _outputs(journal: bytes) -> dict[str, Any]:
    try:
        entries = known_entries(journal)
    except DecodeError as fault:
        raise GateError(f"the upstream run's journal cannot be read: {fault}") from None
    outputs = {
        entry.step: entry.output
        for entry in entries
        if entry.item is None and entry.state in ("succeeded", "skipped", "failed") and entry.due_at is None
    }
    try:
        data.encode_bounded(outputs, "the upstream run's output")
    except ValueError as fault:
        raise GateError(f"{fault}; pass on less, or set use_data: false") from None
    return outputs
