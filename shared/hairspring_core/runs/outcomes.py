"""How an attempt at a step can end, and whether a failed one is tried again."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from hairspring._retries import LONGEST_DELAY as LONGEST_DELAY
from hairspring._retries import retry_delay as retry_delay
from hairspring_core.hints import Hint


class Effect(NamedTuple):
    """Something that is stored in the transaction that records an outcome, and so happens exactly once.

    Each subject of the store makes its own, in effects.py. store/runs/recording.py applies them.
    """

    function: str
    row: tuple[Any, ...]
    hint: Hint | None = None


class Done(Struct, gc=False):
    output: Any
    log: str | None = None
    effects: tuple[Effect, ...] = ()


class Failed(Struct, gc=False):
    error: str
    transient: bool = False
    retry_after: float = 0.0
    output: Any = None
    log: str | None = None
    withdrawn: bool = False  # the run is stopping, and the work was never begun
    incident: Literal["event_loop"] | None = None
    final: bool = False  # no policy retries it
    effects: tuple[Effect, ...] = ()


class Sleep(Struct, gc=False):
    """The step goes on at this instant, or when its answer comes. Until then the run holds no memory."""

    until: float | None
    reason: str
    effects: tuple[Effect, ...] = ()
    child: int | None = None  # the run that it waits for


class Suspend(Struct, gc=False):
    """A function has left its worker. It is offered again at `until`, or once a step that it asked for has ended."""

    until: float | None
    log: str | None
    hold: str | None = None  # why it cannot go on until somebody resumes it


Outcome = Done | Failed | Sleep | Suspend
