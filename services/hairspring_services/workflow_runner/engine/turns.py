"""What a claimed run does next. Each turn finds the run's state, and from that its action. Nothing here does I/O.

    State        Actions that keep the run         Actions that give it up
    working      record, start
    waiting      record, wait                      sleep, await_input
    paused       record, wait_for_calls            pause
    draining     record, wait_for_calls            hand_back
    unreadable   record, wait_for_calls            await_definition, abandon
    over                                           end

A run that is given up while it has unread incoming entries stays with its runner, and takes another turn.
"""

from typing import Literal

import msgspec

type TurnState = Literal["working", "waiting", "paused", "draining", "unreadable", "over"]
type Action = Literal[
    "record",  # write what has happened, and go on
    "start",  # the attempts that are due
    "wait",  # in memory, for a call, an incoming entry or the next timer
    "wait_for_calls",  # the same, heeding no timer
    "sleep",
    "await_input",  # pause until another trigger has records
    "pause",
    "hand_back",  # for another runner to go on at once
    "await_definition",  # sleep, and let whichever runner claims it next try to read it
    "abandon",  # end as stopped, without the steps that cannot be run
    "end",
]

MOST_UNRECORDED = 500


class Situation(msgspec.Struct, gc=False):
    """What the choice of action depends on, besides the state."""

    in_flight: bool = False  # calls are under way
    unrecorded: bool = False  # there are entries or effects to write
    entries: int = 0  # how many entries
    called_out: bool = False  # something has happened outside since the last record
    calls_out: bool = False  # one of the due attempts will call out
    has_more: bool = False  # the search for work broke off, so that what it did could be recorded
    stays_in_memory: bool = False  # its wait is short, and loading it again would be dear
    lacks_input: bool = False
    must_end: bool = False  # it was killed, or stopped before its first step


def state_of(is_over: bool, is_paused: bool, is_unreadable: bool, is_draining: bool, has_work: bool) -> TurnState:
    """`is_draining` says that the runner is shutting down, and that the run's next work would call out."""
    if is_over:
        return "over"
    if is_paused:
        return "paused"
    if is_unreadable:
        return "unreadable"
    if is_draining:
        return "draining"
    return "working" if has_work else "waiting"


def action_in(state: TurnState, now: Situation) -> Action:
    match state:
        case "over":
            return "end"
        case "working":
            # The record is also how a run learns, before its next step, that it was asked to stop during the last.
            if now.unrecorded and (now.calls_out or now.called_out or now.entries >= MOST_UNRECORDED):
                return "record"
            return "start"
        case "waiting":
            if now.has_more:
                return "record"
            if now.in_flight or now.stays_in_memory:
                return "record" if now.unrecorded else "wait"
            return "await_input" if now.lacks_input else "sleep"
        case _ if now.in_flight:
            return "record" if now.unrecorded else "wait_for_calls"
        case "paused":
            return "pause"
        case "draining":
            return "hand_back"
        case "unreadable":
            return "abandon" if now.must_end else "await_definition"


def unreadable_delay(age: float, jitter: float) -> float:
    """Seconds until a run is claimed again. `jitter` is in [0, 1), and spreads such runs among the runners."""
    return min(20.0, max(2.0, age / 4)) * (1 + jitter / 2)
