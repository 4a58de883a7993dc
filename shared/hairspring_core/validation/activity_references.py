"""Checks the triggers that follow the runs of others."""

from collections.abc import Collection, Iterator

from hairspring_core.definitions.activity import Activity
from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.definitions.fields import Faults, listed
from hairspring_core.definitions.graph import ancestors, needs_of
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.values.data import suggest


def activity_faults(definitions: Definitions, broken: Collection[Key]) -> Faults:
    follows = {name: trigger.activity for name, trigger in definitions.triggers.items() if trigger.activity}
    for name, activity in follows.items():
        upstream, at = definitions.triggers.get(activity.trigger), ("triggers", name, "activity")
        workflow = upstream and definitions.workflows.get(upstream.workflow)
        trigger = definitions.triggers[name]
        if trigger.condition is not None and not activity.use_data:
            yield ("triggers", name, "when"), "tests the upstream run's outputs, so it needs use_data"
        if upstream and workflow and ("workflows", upstream.workflow) not in broken:
            known = [step.id for _, step in workflow.outer_steps]
            for step in listed(activity.steps or []):
                if step not in known:
                    hint = suggest(step, known)
                    yield (
                        (*at, "steps"),
                        f"{activity.trigger!r} runs {upstream.workflow!r}, which has no step {step!r}{hint}",
                    )
            own = definitions.workflows.get(trigger.workflow)
            if own and activity.use_data and not trigger.input_from and set(listed(activity.steps or [])) <= set(known):
                yield from ((at, message) for message in _early_reads(activity, workflow, own))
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


def _early_reads(activity: Activity, upstream: Workflow, own: Workflow) -> Iterator[str]:
    """Records are read once, as a step starts. A run that can start before they are all there would miss some."""
    readers = own.input_readers
    if not (readers and upstream.channels):
        return
    ended = _ended_by_then(activity, upstream)
    for step_id, named in readers:
        channel = named or upstream.channels[0]
        fulfilling = [step.id for _, step in upstream.placed_steps if step.channel == channel]
        if fulfilling and ended.isdisjoint(fulfilling):
            yield (
                f"can fire before the step {fulfilling[0]!r} of {activity.trigger!r} has ended, and then {step_id!r} "
                f"would miss records of {channel!r}; have it wait for that step to complete"
            )


def _ended_by_then(activity: Activity, workflow: Workflow) -> set[str]:
    """The steps that have ended in every run that meets `start_when`."""
    before = ancestors(needs_of([(step.id, step.needs) for step in workflow.steps]))
    for step in workflow.cleanup:
        before[step.id] = set(before)
    watched = listed(activity.steps) if activity.steps else [step.id for step in workflow.steps]
    ended = [before[name] if activity.start_when == "any_starts" else before[name] | {name} for name in watched]
    return set.union(*ended) if activity.start_when == "all_complete" else set.intersection(*ended)
