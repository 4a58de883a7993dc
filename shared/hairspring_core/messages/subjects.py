"""Every NATS subject that Hairspring uses."""

import re
from dataclasses import dataclass
from typing import Literal

Hint = Literal[
    "activity",
    "constraints",
    "definitions",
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

# How a relayed message's Nats-Msg-Id starts. The inbox row's id, token and generation follow.
INBOX_MARK = "hairspring-inbox."


@dataclass(frozen=True, slots=True)
class Subjects:
    events: str = "events"
    internal: str = "hairspring"
    signals: str = "signals"

    @property
    def stream(self) -> str:
        return re.sub(r"\W", "_", self.internal).upper() + "_EVENTS"

    @property
    def inbox(self) -> str:
        """Replies come here rather than to _INBOX, which outside clients can read."""
        return f"{self.internal}.reply"

    def request(self, name: str) -> str:
        return f"{self.internal}.{name}"

    def event(self, topic: str) -> str:
        return f"{self.events}.{topic}"

    def hint(self, hint: str) -> str:
        return f"{self.internal}.wake.{hint}"

    def is_reserved(self, subject: str) -> bool:
        return f"{subject}.".startswith((f"{self.events}.", f"{self.internal}.", f"{self.signals}.", "$", "_INBOX."))
