"""What was seen during a drill, as plain data. Times are seconds since 1970, all by this machine's clock."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Receipt:
    """A 2xx, or JetStream's acknowledgement."""

    at: float
    route: str
    sequence: int = 0  # in the stream, if it went straight to NATS


@dataclass
class Event:
    id: str
    topic: str
    data: dict | None  # None for poison
    sent_at: float  # when its first copy set out
    copies: int = 0
    receipts: list[Receipt] = field(default_factory=list)


@dataclass
class Run:
    id: str
    trigger: str
    state: str
    event_id: str | None
    key: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None
    scheduled_for: float | None = None
    successes: dict[str, int] = field(default_factory=dict)  # recorded attempts that succeeded, by step and record
    failures: int = 0  # attempts that count against `retry`


@dataclass
class Call:
    """One attempt of a step, as the target or a worker saw it."""

    run: str
    record: str | None
    key: str
    at: float
    answered_at: float | None = None  # if it was answered with 200


@dataclass
class Fault:
    name: str
    began: float
    ended: float  # what was struck has been started again, or let go
    is_gentle: bool  # it gives no cause to repeat a step
    cuts_off: bool = False  # an attempt may fail before the outside world has seen it
    load_average: float = 0.0


@dataclass(frozen=True)
class Wipe:
    at: float
    evaluated: int  # the stream's sequence up to which nothing may be lost


@dataclass
class Evidence:
    events: dict[str, Event] = field(default_factory=dict)
    signals: dict[str, float] = field(default_factory=dict)  # when each was first sent, by the event that it is for
    schedules_began: float = 0.0
    load_ended: float = 0.0
    faults: list[Fault] = field(default_factory=list)
    kills: int = 0
    echoes: int = 0  # the services' own messages that were sent again, late
    wipe: Wipe | None = None

    calls: list[Call] = field(default_factory=list)
    alerts: list[dict] = field(default_factory=list)  # the bodies that the contact took
    alerted_at: list[float] = field(default_factory=list)

    runs: list[Run] = field(default_factory=list)
    missed: int = 0  # by the schedule that does not make up for every firing
    fulfilled: list[str] = field(default_factory=list)
    incidents: list[str] = field(default_factory=list)
    due_incidents: list[str] = field(default_factory=list)
    mishaps: list[str] = field(default_factory=list)  # tracebacks, unbidden exits, and waits that were given up

    def runs_of(self, *triggers):
        return [run for run in self.runs if run.trigger in triggers]
