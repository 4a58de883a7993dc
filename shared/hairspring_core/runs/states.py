"""A run's life. The store holds the functions that make these moves, each naming the stage that it expects.

    delayed ──► constrained ──► queued ──► ready ──► running ──► succeeded, failed, stopped
       │             │            │          │        │    ▲
       ▼             ▼            ▼          ▼        ▼    │
              expired, skipped, stopped           sleeping ──► resumable

A run is `constrained` until its constraints hold, and `queued` while its key has no room for it.
Pausing makes a pending run `parked`, and a started one `paused`.
A live run has a stage, which users see as a state with a reason. A finished run has only its state.
"""

from typing import Literal, get_args

from hairspring_core.definitions.fields import Mode as Mode

LiveStage = Literal["delayed", "parked", "constrained", "queued", "ready", "running", "sleeping", "paused", "resumable"]
Ending = Literal["succeeded", "failed", "stopped", "expired", "skipped"]
State = Literal["pending", "running", "paused", "succeeded", "failed", "stopped", "expired", "skipped"]

STATES: tuple[State, ...] = get_args(State)
ENDINGS: tuple[Ending, ...] = get_args(Ending)
STATE_OF: dict[LiveStage, State] = {
    "delayed": "pending",
    "parked": "paused",
    "paused": "paused",
    "constrained": "pending",
    "queued": "pending",
    "ready": "pending",
    "running": "running",
    "sleeping": "running",
    "resumable": "running",
}
_STATES_BY_STAGE: dict[str, State] = dict([*STATE_OF.items(), *zip(ENDINGS, ENDINGS, strict=True)])


def state_of(stage: LiveStage | Ending) -> State:
    return _STATES_BY_STAGE[stage]
