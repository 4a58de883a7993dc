"""The messages that tell a service that there is work in PostgreSQL. A lost one only delays the work."""

from typing import Literal

Hint = Literal[
    "activity",
    "constraints",
    "definitions",
    "ended",
    "inbox",
    "entries",
    "notices",
    "queues",
    "runs",
    "settings",
    "tasks",
    "timers",
    "tokens",
    "waits",
]
HINTS: dict[Hint, str] = {
    "activity": "a run that an activity trigger follows has made progress",
    "constraints": "a run has begun to wait for a constraint, or one may now hold",
    "definitions": "there is a new revision",
    "ended": "a run that a request waits for has ended",
    "inbox": "the inbox has unsent events",
    "entries": "a run that is in the middle of a step may have incoming journal entries",
    "notices": "something has happened that an alert may be about",
    "queues": "a queue has items to take",
    "runs": "a run may be able to start",
    "settings": "the settings have changed",
    "tasks": "there is a task for a worker",
    "timers": "there is a new timer",
    "tokens": "a token has been made or revoked",
    "waits": "a run has begun to wait for an event, or has given up",
}
