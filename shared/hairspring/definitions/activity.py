"""The activity source: one trigger follows the runs of another."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from hairspring.definitions.fields import Faults, Name, Some, Spec, listed
from hairspring.values.data import suggest

if TYPE_CHECKING:
    from hairspring.definitions.document import Definitions, Key

StartWhen = Literal["any_starts", "any_completes", "all_complete"]


class Activity(Spec, frozen=True):
    """The trigger fires once for each run of another, when that run's `steps` (by default all) meet `start_when`."""

    trigger: Name
    steps: Name | Some[Name] | None = None
    start_when: StartWhen = "all_complete"
    use_data: bool = True


def activity_faults(definitions: "Definitions", broken: Collection["Key"]) -> Faults:
    follows = {name: trigger.activity for name, trigger in definitions.triggers.items() if trigger.activity}
    for name, activity in follows.items():
        upstream, at = definitions.triggers.get(activity.trigger), ("triggers", name, "activity")
        workflow = upstream and definitions.workflows.get(upstream.workflow)
        if upstream and workflow and ("workflows", upstream.workflow) not in broken:
            known = [step.id for _, step in workflow.placed_steps]
            for step in listed(activity.steps or []):
                if step not in known:
                    hint = suggest(step, known)
                    yield (
                        (*at, "steps"),
                        f"{activity.trigger!r} runs {upstream.workflow!r}, which has no step {step!r}{hint}",
                    )
    visited: set[str] = set()
    for name in follows:
        path = []
        while name in follows and name not in visited:
            visited.add(name)
            path.append(name)
            name = follows[name].trigger
        if name in path:
            cycle = " follows ".join(map(repr, [*path[path.index(name) :][:10], name]))
            yield ("triggers", name, "activity", "trigger"), f"makes a cycle: {cycle}"
