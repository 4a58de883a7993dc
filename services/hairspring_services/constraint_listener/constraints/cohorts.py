"""Sorts runs and steps that have begun to wait into cohorts: those that need the very same counts."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any
from uuid import UUID

from hairspring_core.runs.constraints import ConstraintSet, Counter, Need, deadline_of
from hairspring_core.runs.firing import decode_firing, run_view
from hairspring_core.store.constraints.releases import CohortCheck, CohortMember, NewCheck, WaitingRun, WaitingStep
from hairspring_core.templates import in_zone
from hairspring_core.values import data
from hairspring_core.values.times import parse_zone

_decode_need = data.decoder(Need).decode


def _identity(*parts: object) -> UUID:
    return UUID(bytes=blake2b(data.canonical(parts), digest_size=16).digest())


@lru_cache(maxsize=1024)
def _compiled(spec: str | None) -> tuple[ConstraintSet, list[Counter]]:
    """A trigger that has lost its constraints has no spec, and its runs need nothing."""
    found = data.decode_as(spec, ConstraintSet) if spec else ConstraintSet([], "UTC")
    return found, [Counter(constraint.count) for constraint in found.constraints if constraint.count]


def _scope(run: WaitingRun) -> dict[str, Any]:
    firing = decode_firing(run.firing)
    event = data.decode(run.event) if run.event else firing.event
    view = run_view(run.id, run.trigger, run.key, firing.mode, firing.scheduled_for)
    return {"event": event, "events": firing.events or [event], "run": view, "inputs": firing.inputs}


class CohortBatch:
    """New members, with the cohorts and checks that they need."""

    def __init__(self) -> None:
        self.members: list[CohortMember] = []
        self.needs: list[CohortCheck] = []
        self.checks: dict[UUID, NewCheck] = {}
        self.has_failures = False
        self._cohorts: set[UUID] = set()

    def add_run(self, run: WaitingRun) -> None:
        """Raises ValueError if this release cannot read its trigger's constraints."""
        found, counters = _compiled(run.spec)
        member = (run.id, run.fence, None, run.trigger_id, run.edition)
        zone = parse_zone(found.timezone)
        try:
            scope = in_zone(_scope(run), zone) if counters else {}
            needs = [counter.need(scope) for counter in counters]
        except ValueError as error:
            self.members.append(CohortMember(*member, reason=data.excerpt(str(error), 1000)))
            self.has_failures = True
            return
        deadline = deadline_of(found.constraints, run.fired_at, zone) or (None, None)
        self.members.append(CohortMember(*member, self._cohort(needs, run.trigger_id, run.edition), *deadline))

    def add_step(self, step: WaitingStep) -> None:
        cohort = self._cohort([_decode_need(step.need)])
        self.members.append(CohortMember(step.run_id, attempt_id=step.attempt_id, cohort=cohort))

    def _cohort(self, needs: list[Need], *owner: int | None) -> UUID:
        cohort = _identity(needs, *owner)
        if cohort not in self._cohorts:
            self._cohorts.add(cohort)
            for ordinal, need in enumerate(needs):
                check, check_id = need.check, _identity(need.check)
                shape = _identity(check.connection, check.query)
                self.checks[check_id] = NewCheck(check_id, shape, data.encode(check).decode())
                self.needs.append(
                    CohortCheck(cohort, ordinal, check_id, need.op, repr(need.value), need.every, need.label)
                )
        return cohort
