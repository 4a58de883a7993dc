"""What the rest of a workflow means for its wait_for steps."""

from functools import cached_property
from itertools import takewhile

import msgspec

from hairspring_core.definitions.graph import ancestors, needs_of
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.templates import compile_template, strings_in
from hairspring_core.values import data


class Waits:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    def before(self, outer_id: str) -> list[str]:
        """The waits whose events one in this step passes over. One in another branch may get the same event."""
        outer = [step for _, step in self._workflow.outer_steps]
        earlier = self._ancestors.get(outer_id)
        if earlier is None:
            earlier = {step.id for step in takewhile(lambda step: step.id != outer_id, outer)}
        return [step.id for step in outer if step.wait_for and step.id in earlier]

    def is_looked_at(self, ids: list[str]) -> bool:
        """Whether some template could tell that it timed out. `ids` are those of its groups, and then its own."""
        outputs = [("steps", ids[start], "output", *ids[start + 1 :]) for start in range(len(ids))]
        return any(path[: len(output)] == output[: len(path)] for path in self._paths for output in outputs)

    @cached_property
    def _ancestors(self) -> dict[str, set[str]]:
        return ancestors(needs_of([(step.id, step.needs) for step in self._workflow.steps]))

    @cached_property
    def _paths(self) -> set[tuple[object, ...]]:
        steps = [
            data.to_builtins(msgspec.structs.replace(step, description="")) for _, step in self._workflow.outer_steps
        ]
        sources = (source for _, source in strings_in([steps, self._workflow.output or None]) if "steps" in source)
        return {path for source in sources for each in compile_template(source).expressions for path in each.paths}
