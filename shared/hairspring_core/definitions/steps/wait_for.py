"""The wait_for step."""

from typing import Any

from hairspring_core.definitions.fields import Faults, Some, Span, Spec, Text, TopicPattern
from hairspring_core.definitions.gates import condition_faults, identity_faults
from hairspring_core.definitions.steps.sql import CountQuery


class WaitFor(Spec, frozen=True, rename={"condition": "when"}):
    """Waits for an event whose `key` equals the run's, for a `count`, or with `manual` for a person."""

    topic: TopicPattern | Some[TopicPattern] | None = None
    key: Text | None = None
    condition: dict[str, Any] | None = None
    lookback: Span | None = None
    count: CountQuery | None = None
    manual: bool = False

    def faults(self) -> Faults:
        if self.manual + (self.topic is not None) + (self.count is not None) != 1:
            yield (), "needs either topic and key, count, or manual: true"
        elif self.topic is None:
            for name, value in (("key", self.key), ("when", self.condition), ("lookback", self.lookback)):
                if value is not None:
                    yield (
                        (name,),
                        f"is for a wait for an event, and this one is {'manual' if self.manual else 'for a count'}",
                    )
        elif self.key is None:
            yield (), 'needs a key, like "{{ event.data.id }}", to tell which run an event is for'
        else:
            # These see the incoming event and nothing of the run, since the event may come before the run does.
            yield from identity_faults(self.key, "key")
            yield from condition_faults(self.condition)
