"""What a run tells the activity triggers that follow it."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class _NewActivity(NamedTuple):
    """fn.new_activity."""

    run_id: int
    trigger_id: int
    upstream_id: int


def note_activity(run_id: int, *, follower_id: int, upstream_id: int) -> Effect:
    return Effect("note_activity", _NewActivity(run_id, follower_id, upstream_id), "activity")
