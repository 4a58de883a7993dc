"""Every NATS subject that Hairspring uses."""

import re
from dataclasses import dataclass

# How a relayed message's Nats-Msg-Id starts. The inbox row's id, token and generation follow.
INBOX_MARK = "hairspring-inbox."


@dataclass(frozen=True, slots=True)
class Subjects:
    events: str = "events"
    internal: str = "hairspring"
    signals: str = "signals"
    domain: str = ""  # JetStream's

    @property
    def api(self) -> str:
        return f"$JS.{self.domain}.API" if self.domain else "$JS.API"

    @property
    def signal_stream(self) -> str:
        return self.stream.removesuffix("EVENTS") + "SIGNALS"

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
