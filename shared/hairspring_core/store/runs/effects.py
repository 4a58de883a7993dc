"""What a run stores about itself, besides its journal entries."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class _NewDeadline(NamedTuple):
    """fn.new_deadline."""

    run_id: int
    seconds: float
    kills: bool


class _Compaction(NamedTuple):
    """fn.compaction."""

    run_id: int
    fence: int
    entries: bytes


def set_deadline(run_id: int, seconds: float, *, kills: bool) -> Effect:
    """`seconds` count from the run's start."""
    return Effect("set_deadlines", _NewDeadline(run_id, seconds, kills), "timers")


def compact_journal(run_id: int, fence: int, entries: bytes) -> Effect:
    """`entries` replace the journal up to that fence."""
    return Effect("compact_journals", _Compaction(run_id, fence, entries))
