"""What a run was fired with. It is stored as JSON, and changes only when a retry makes the run afresh."""

from typing import Any, Literal

import msgspec

from hairspring_core.runs.states import Mode
from hairspring_core.values import data

InputSource = Literal["manual", "trigger", "default", "event"]


class Firing(msgspec.Struct, omit_defaults=True, gc=False):
    inputs: Any  # a mapping; raw JSON on the way in
    sources: dict[str, InputSource]
    event: Any = None  # None when the event is large, and so stored once for all of its runs
    mode: Mode = "production"
    depth: int = 0  # how many publish steps led to the event
    scheduled_for: str | None = None
    backfill: bool = False
    events: Any = None  # where a window gathered several
    worker: str | None = None  # whose copy this run is, under `copies: all`
    arrived_at: float | None = None  # of its event; kept only where a wait may count from it
    upstream: int | None = None  # the run whose records are its input, under an activity source with use_data
    unmade: dict[str, Any] | None = None  # set if its trigger could not be evaluated: the inputs given by hand
    # What its idempotency keys come from, if not from its id. A database that goes back makes the run again with the same.
    origin: str | None = None
    parent: int | None = None  # the run that called it
    awaited: bool = False  # a request waits for its end


def run_view(run_id: int, trigger: str, key: str | None, mode: Mode, scheduled_for: str | None) -> dict[str, Any]:
    """`run` in templates."""
    return {"id": str(run_id), "trigger": trigger, "key": key, "mode": mode, "scheduled_for": scheduled_for}


decode_firing = data.decoder(Firing).decode
