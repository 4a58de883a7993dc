"""A run's journal: one JSON line for each thing that became of a step, or was said to the run. Resuming is reading it."""

from typing import Any, Literal

import msgspec

from hairspring_core.values import data

# What became of an attempt; a record that a step took; what stored_records.py keeps; that `finally` began; and incoming entries.
Result = Literal["succeeded", "failed", "skipped", "stopped", "waiting", "repeating"]
Control = Literal["pause", "resume", "stop", "kill", "retry"]


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    state: Literal[Result, "taken", "tally", "summary", "finally", "answer", "release", Control]
    step: str = ""
    item: str | None = None  # the record, under for_each
    started_at: float = 0.0
    finished_at: float = 0.0
    output: Any = None
    error: str | None = None
    log: str | None = None
    due_at: float | None = None  # when a wait ends, or the next attempt begins
    attempt_id: str | None = msgspec.field(default=None, name="ticket")  # pairs a waiting attempt with its answer
    transient: bool = False  # of an answer's error
    # Of a waiting attempt.
    reason: str | None = None
    releasable: bool = False
    interrupted: int = 0  # 1 once it has been told of a stop, and 2 of a kill


encode_journal = data.encode_lines
decode_journal = data.decoder(Entry).decode_lines


def answer(
    attempt_id: str, output: Any = None, error: str | None = None, transient: bool = False, log: str | None = None
) -> bytes:
    return encode_journal(
        [Entry("answer", attempt_id=attempt_id, output=output, error=error, transient=transient, log=log)]
    )


def control(state: Literal["pause", "resume", "retry"]) -> bytes:
    """Stops and kills go through fn.request_stops, which also knows what to do with a run that has not started."""
    return encode_journal([Entry(state)])


def release(step: str | None, output: Any = None) -> bytes:
    """Ends that step's wait, or every wait."""
    return encode_journal([Entry("release", step or "", output=output)])
