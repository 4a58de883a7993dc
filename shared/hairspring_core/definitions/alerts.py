"""Contacts, and the alerts that are sent to them."""

from itertools import product
from typing import Any, Literal, cast, get_args

from hairspring_core.definitions.fields import Contacts, Faults, Mode, Name, SecretName, Some, Span, Spec, Text, listed
from hairspring_core.definitions.scopes import Names, template_faults
from hairspring_core.definitions.smtp import Address

RunEvent = Literal[
    "run_failed", "run_succeeded", "run_expired", "run_stopped", "audience_complete", "fulfillment_complete"
]
Event = Literal[
    RunEvent,
    "queue_time_exceeded",
    "sla_at_risk",
    "item_failed",
    "trigger_paused",
    "trigger_overdue",
    "poll_failing",
    "events_lost",
    "event_loop",
    "stream_unavailable",
    "definition_unreadable",
    "run_held",
    "stalled",
    "clock_skew",
    "database_went_back",
]
# An alert's `triggers` does not narrow these.
OF_NO_TRIGGER = (
    *("sla_at_risk", "item_failed", "events_lost", "stream_unavailable"),
    *("definition_unreadable", "stalled", "clock_skew", "database_went_back"),
)

_NAMES: Names = {
    "alert": ("name", "event", "mode", "count", "trigger", "step", "detail", "counts", "at"),
    "run": ("id", "trigger", "key", "mode"),
}
_WAYS = ("email", "webhook", "slack")


class Contact(Spec, frozen=True):
    """Somewhere that people read: an e-mail address, or the name of a secret that holds a webhook's or Slack's URL."""

    email: Address | None = None
    webhook: SecretName | None = None
    slack: SecretName | None = None
    sign: SecretName | None = None

    def faults(self) -> Faults:
        ways = [way for way in _WAYS if getattr(self, way)]
        if not ways:
            yield (), "needs email, webhook or slack"
        for extra in ways[1:]:
            yield (extra,), f"a contact is reached in one way, and this one has {ways[0]}; add another contact"
        if self.sign and ways and not self.webhook:
            yield ("sign",), "applies to a webhook"


class Alert(Spec, frozen=True):
    """Tells contacts of events. The first goes at once, and more of its kind as one message every `digest`."""

    events: Event | Some[Event]
    to: Name | Contacts
    triggers: Name | Some[Name] | None = None
    modes: Mode | Some[Mode] = "production"
    subject: Text | None = None
    heading: Text | None = None
    digest: Span = "1m"

    @property
    def watches(self) -> list[tuple[str, str]]:
        """Each event in each mode."""
        events: list[str] = listed(cast(Any, self.events))
        return list(dict.fromkeys(product(events, listed(cast(Any, self.modes)))))

    def faults(self) -> Faults:
        yield from template_faults({"subject": self.subject, "heading": self.heading}, (), _NAMES)
        for event, _ in self.watches:
            if event not in get_args(RunEvent) and (event, "production") not in self.watches:
                yield ("modes",), f"needs production, since {event} never happens in a test"
