"""The publish step."""

from typing import Any

import msgspec

from hairspring_core.definitions.fields import Faults, Spec, Text
from hairspring_core.values.topics import check_topic


class Publish(Spec, frozen=True):
    """Emits an event on `topic`, or sends a plain NATS message to `subject`."""

    topic: Text | None = None
    subject: Text | None = None
    data: Any = msgspec.field(default_factory=dict)

    def faults(self) -> Faults:
        if (self.topic is None) == (self.subject is None):
            yield (), "needs either topic or subject"
        for name, value in (("topic", self.topic), ("subject", self.subject)):
            if value and "{{" not in value:
                try:
                    check_topic(value, name)
                except ValueError as error:
                    yield (name,), str(error)
