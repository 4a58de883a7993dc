"""What the rest of a workflow means for its wait_for steps."""

from functools import cached_property

import msgspec

from hairspring_core.definitions.graph import ancestors, needs_of
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.templates import compile_template, strings_in
from hairspring_core.values import data


class Waits:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    def before(self, step_id: str) -> list[str]:
        """The waits whose events this one passes over. One in another branch may get the same event."""
        waits = [step.id for _, step in self._workflow.placed_steps if step.wait_for]
        if step_id in self._ancestors:
            return [other for other in waits if other in self._ancestors[step_id]]
        return waits[: waits.index(step_id)]

    def is_looked_at(self, step_id: str) -> bool:
        """Whether some template could tell that it timed out."""
        output = ("steps", step_id, "output")
        return any(path[:3] == output[: len(path)] for path in self._paths)

    @cached_property
    def _ancestors(self) -> dict[str, set[str]]:
        return ancestors(needs_of([(step.id, step.needs) for step in self._workflow.steps]))

    @cached_property
    def _paths(self) -> set[tuple[object, ...]]:
        steps = [
            data.to_builtins(msgspec.structs.replace(step, description="")) for _, step in self._workflow.placed_steps
        ]
        sources = (source for _, source in strings_in(steps) if "steps" in source)
        return {path for source in sources for each in compile_template(source).expressions for path in each.paths}
