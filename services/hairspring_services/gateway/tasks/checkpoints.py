"""A function's checkpoints, as entries of its run's journal."""

from hairspring_core import clock
from hairspring_core.messages.tasks import ERROR_LENGTH, Checkpoint, log_tail
from hairspring_core.runs.journal import Added, Entry, Undoable, encode_journal
from hairspring_core.values import data
from hairspring_services.gateway.web import Refusal

_UNDOABLE = Undoable()


def is_command(checkpoint: Checkpoint) -> bool:
    return checkpoint.kind not in ("step", "undo")


def entries_of(checkpoints: list[Checkpoint]) -> bytes:
    now = clock.now()
    return encode_journal([_entry(checkpoint, now) for checkpoint in checkpoints])


def _entry(given: Checkpoint, now: float) -> Entry:
    try:
        output = data.parse(bytes(given.output))
        data.encode_bounded(output, "it")
        if "\0" in given.step:
            raise ValueError("its id holds a NUL")
    except ValueError as fault:
        raise Refusal(400, f"The step {data.excerpt(given.step, 60)!r} cannot be kept: {fault}.") from None
    added = Added(given.kind, call=given.call, undoes=given.kind == "undo")
    if is_command(given):
        return Entry(
            "added",
            given.step,
            started_at=now,
            due_at=now + given.seconds if given.seconds else None,
            output=output,
            added=added,
        )
    entry = Entry("succeeded", given.step, None, now - given.seconds, now, output, added=added, attempt=given.attempt)
    entry.log = given.log and log_tail(given.log)
    if given.error is not None:
        entry.state, entry.error = "failed", data.excerpt(given.error, ERROR_LENGTH)
        entry.due_at = None if given.retry_in is None else now + given.retry_in
    elif given.undoable:
        entry.undoable = _UNDOABLE
    return entry
