"""The runs that a bulk action's filter picks, a batch at a time."""

from hairspring_core.messages.control import Action
from hairspring_core.runs.states import ENDINGS, STATE_OF, State
from hairspring_core.store.database import Database
from hairspring_core.store.runs import control

BATCH = 500
# The stages in which each action has something to do. A running run may have a pause on its way, or a branch that waits.
_STAGES: dict[Action, list[str]] = {
    "pause": [stage for stage, state in STATE_OF.items() if state != "paused"],
    "resume": ["parked", "paused", "running", "resumable"],
    "stop": list(STATE_OF),
    "kill": list(STATE_OF),
    "retry": [ending for ending in ENDINGS if ending != "succeeded"],
    "rollback": list(ENDINGS),
    "release": ["sleeping", "paused", "running", "resumable"],
}
# Those that let runs go take the oldest first, to keep their order. The others take the newest, so that the room that
# one run leaves does not start the next just before its turn comes.
OLDEST_FIRST: tuple[Action, ...] = ("resume", "retry", "release")


async def next_batch(
    database: Database, action: Action, trigger: str | None, state: State | None, ids: list[int] | None, span: range
) -> list[int]:
    """The first of those in `span`, in the action's order. With only `ids`, whatever their state, so that each is answered for."""
    oldest_first = action in OLDEST_FIRST
    if ids is not None and trigger is None and state is None:
        return sorted({run_id for run_id in ids if run_id in span}, reverse=not oldest_first)[:BATCH]
    states: dict[str, str] = {str(stage): shown for stage, shown in STATE_OF.items()}
    stages = [stage for stage in _STAGES[action] if state in (None, states.get(stage, stage))]
    finished = action in ("retry", "rollback")
    return await control.find_runs(
        database,
        finished=finished,
        stages=stages,
        trigger=trigger,
        ids=ids,
        span=span,
        oldest_first=oldest_first,
        most=BATCH,
    )
