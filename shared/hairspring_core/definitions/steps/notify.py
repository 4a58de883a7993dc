"""The notify step."""

from hairspring_core.definitions.fields import Contacts, Faults, Name, Spec, Text


class Notify(Spec, frozen=True):
    """Has the alert service send a message to contacts, once. It does not wait for the delivery."""

    to: Name | Contacts
    subject: Text | None = None
    text: Text | None = None

    def faults(self) -> Faults:
        if self.subject is None and self.text is None:
            yield (), "needs text, subject or both"
