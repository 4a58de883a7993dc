"""A run's journal: one JSON line for each thing that became of a step, or was said to the run. Resuming is reading it."""

from typing import Any, Literal, get_args

import msgspec

from hairspring_core.values import data

# What became of an attempt; a record that a step took; what stored_records.py keeps; that `finally` began; and incoming entries.
Result = Literal["succeeded", "failed", "skipped", "stopped", "waiting", "repeating", "suspended"]
Control = Literal["pause", "resume", "stop", "kill", "retry"]


class Added(msgspec.Struct, omit_defaults=True, gc=False):
    """A step that the workflow's list does not have: one in a group, an undo, or one of a function."""

    kind: str
    within: list[tuple[str, str | None]] = []  # the groups around it, each with its record, outermost first
    call: str | None = None  # what its function knows it by
    may_fail: bool = False
    undoes: bool = False


class Undoable(msgspec.Struct, omit_defaults=True, gc=False):
    """What the undo of a step needs besides its output."""

    step: str = ""  # as the workflow has it
    scope: dict[str, Any] = {}  # `record`, and the `steps` of its groups


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    state: Literal[Result, "taken", "tally", "summary", "finally", "added", "output", "answer", "release", Control]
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
    child: int | None = None  # the run that a call made
    added: Added | None = None  # in such a step's first entry
    attempt: int = 0  # of a checkpoint, from 1, by which a repeat is known
    undoable: Undoable | None = None


encode_journal = data.encode_lines
decode_journal = data.decoder(Entry).decode_lines


class _Later(msgspec.Struct, gc=False):
    state: str


_decode_state = data.decoder(_Later).decode
_STATES = frozenset(get_args(Entry.__annotations__["state"]))


def known_entries(journal: bytes) -> list[Entry]:
    """For a reader that only looks on, and so may pass over a later release's kinds of entry."""
    try:
        return decode_journal(journal)
    except msgspec.ValidationError:
        return decode_journal(b"\n".join(line for line in journal.splitlines() if _decode_state(line).state in _STATES))


def answer(
    attempt_id: str, output: Any = None, error: str | None = None, transient: bool = False, log: str | None = None
) -> bytes:
    return encode_journal(
        [Entry("answer", attempt_id=attempt_id, output=output, error=error, transient=transient, log=log)]
    )


def undo_id(step: str, item: str | None = None) -> str:
    return f"undo {step}" if item is None else f"undo {step}[{item}]"


def output_in(journal: bytes) -> Any:
    """Of a run that has succeeded, without reading the rest."""
    if (start := journal.rfind(b'\n{"state":"output"')) < 0:
        return None
    return decode_journal(journal[start + 1 : journal.index(b"\n", start + 1)])[0].output


def control(state: Literal["pause", "resume", "retry"]) -> bytes:
    """Stops and kills go through fn.request_stops, which also knows what to do with a run that has not started."""
    return encode_journal([Entry(state)])


def release(step: str | None, output: Any = None) -> bytes:
    """Ends that step's wait, or every wait."""
    return encode_journal([Entry("release", step or "", output=output)])
