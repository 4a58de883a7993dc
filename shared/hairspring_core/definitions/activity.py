"""The activity source: one trigger follows the runs of another."""

from typing import Literal

from hairspring_core.definitions.fields import Name, Some, Spec

StartWhen = Literal["any_starts", "any_completes", "all_complete"]


class Activity(Spec, frozen=True):
    """The trigger fires once for each run of another, when that run's `steps` (by default all) meet `start_when`."""

    trigger: Name
    steps: Name | Some[Name] | None = None
    start_when: StartWhen = "all_complete"
    use_data: bool = True
