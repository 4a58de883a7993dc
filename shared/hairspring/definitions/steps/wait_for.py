"""The wait_for step."""

from typing import Any, ClassVar

from hairspring.definitions.fields import Faults, Some, Span, Spec, Text, TopicPattern
from hairspring.definitions.gates import condition_faults, identity_faults


class WaitFor(Spec, frozen=True, rename={"condition": "when"}):
    """Waits for an event whose `key` equals the run's, or with `manual` for a person."""

    unavailable: ClassVar = ("count",)

    topic: TopicPattern | Some[TopicPattern] | None = None
    key: Text | None = None
    condition: dict[str, Any] | None = None
    lookback: Span | None = None
    manual: bool = False

    def faults(self) -> Faults:
        if self.manual == (self.topic is not None):
            yield (), "needs either topic and key, or manual: true"
        elif self.manual:
            for name, value in (("key", self.key), ("when", self.condition), ("lookback", self.lookback)):
                if value is not None:
                    yield (name,), "is for a wait for an event, and this one is manual"
        elif self.key is None:
            yield (), 'needs a key, like "{{ event.data.id }}", to tell which run an event is for'
        else:
            # These see the incoming event and nothing of the run, since the event may come before the run does.
            yield from identity_faults(self.key, "key")
            yield from condition_faults(self.condition)
