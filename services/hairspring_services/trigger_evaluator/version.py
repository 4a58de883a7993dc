"""A trigger as it stood for a span of revisions."""

from dataclasses import dataclass

from hairspring_core.definitions.steps.wait_for import WaitFor
from hairspring_core.gates.rule import Rule

OPEN = 2**63


@dataclass(slots=True, eq=False)
class Version:
    id: int
    trigger_id: int
    rule: Rule
    enabled: bool
    enabled_at: float
    disable_at: float  # infinity if there is none
    created_at: float
    from_revision: int
    until_revision: int  # OPEN while it is the current one
    deleted: bool
    waits: tuple[WaitFor, ...]  # its workflow's waits for events

    def is_enabled(self, at: float) -> bool:
        return self.enabled and at < self.disable_at
