"""The applied and the edited definitions side by side, over the same events. No I/O."""

import math
from collections.abc import Iterator
from functools import partial

from hairspring_core.bus.stream import OWN
from hairspring_core.definitions.document import Definitions
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import Rule
from hairspring_core.gates.simulation import Fired, Simulated, SimulatedTrigger, Simulation
from hairspring_core.messages.plans import Difference, Example, TriggerPlan
from hairspring_core.timing.timing import instant_of

_EXAMPLES = 5
_UNPAIRED_BYTES = 500


class _Pairing:
    """Sorts one trigger's firings into those of one side and those of both."""

    def __init__(self, plan: TriggerPlan, is_prompt: bool) -> None:
        """With no window on either side it `is_prompt`: a firing's partner comes with the same event, or never."""
        self.is_prompt = is_prompt
        self._gained, self._lost, self._altered = plan.gained, plan.lost, plan.altered = [
            Difference() for _ in range(3)
        ]
        self.unpaired: dict[tuple[str, str, str], tuple[bool, int]] = {}

    def note(self, is_edited: bool, fired: Fired) -> None:
        event = fired.event["id"], fired.event["topic"], fired.event["time"]
        other = self.unpaired.pop(event, None)
        if other is None or other[0] == is_edited:
            self.unpaired[event] = is_edited, fired.result
            if other:
                _count(self._gained if is_edited else self._lost, event)
        elif other[1] != fired.result:
            _count(self._altered, event)

    def count_unpaired(self) -> None:
        for event, (is_edited, _) in self.unpaired.items():
            _count(self._gained if is_edited else self._lost, event)
        self.unpaired.clear()


def _count(difference: Difference, event: tuple[str, str, str]) -> None:
    difference.count += 1
    if len(difference.examples) < _EXAMPLES:
        difference.examples.append(Example(*event))


def _streams(definitions: Definitions) -> set[str]:
    return {OWN, *(source.stream for source in definitions.streams.values())}


class Comparison:
    def __init__(self, applied: Definitions, edited: Definitions) -> None:
        self._sides = applied, edited
        # A trigger that is the same on both sides, and has the same sources, is simulated once, in the third.
        self._simulations = [(Simulation(side.webhooks), _streams(side)) for side in (applied, edited, edited)]
        self._same_sources = applied.webhooks.keys() == edited.webhooks.keys() and _streams(applied) == _streams(edited)
        self.streams = _streams(applied) | _streams(edited)
        self.patterns: set[str] = set()
        self._waiting: set[_Pairing] = set()  # those that may have unpaired firings
        self._prompt: set[_Pairing] = set()
        self._unpaired = self._simulated = 0

    def add(self, plan: TriggerPlan) -> None:
        applied, edited = (self._simulated_trigger(plan.name, side) for side in self._sides)
        if edited and plan.change == "unchanged" and self._same_sources:
            plan.applied = plan.edited = edited.tally
            self._simulations[2][0].add(edited)
        elif applied or edited:
            plan.applied, plan.edited = (simulated.tally if simulated else None for simulated in (applied, edited))
            pairing = _Pairing(plan, not (applied and edited and (applied.rule.gate or edited.rule.gate)))
            for index, simulated in enumerate((applied, edited)):
                if simulated:
                    simulated.report = partial(self._note, pairing, simulated is edited)
                    self._simulations[index][0].add(simulated)

    def _simulated_trigger(self, name: str, side: Definitions) -> SimulatedTrigger | None:
        if not ((trigger := side.triggers.get(name)) and trigger.event):
            return None
        rule = Rule(name, trigger, side.workflows[trigger.workflow].inputs, side.settings.timezone)
        self.patterns.update(rule.topics, rule.canceller.topics if rule.canceller else ())
        self._simulated += 1
        disable_at = instant_of(trigger.disable_at, trigger, side.settings.defaults)
        return SimulatedTrigger(self._simulated, rule, disable_at or math.inf, tally=Simulated())

    def _note(self, pairing: _Pairing, is_edited: bool, fired: Fired) -> None:
        before = len(pairing.unpaired)
        pairing.note(is_edited, fired)
        if pairing.is_prompt:
            self._prompt.add(pairing)
        else:
            self._waiting.add(pairing)
            self._unpaired += len(pairing.unpaired) - before

    @property
    def size(self) -> int:
        return self._unpaired * _UNPAIRED_BYTES + sum(simulation.size for simulation, _ in self._simulations)

    @property
    def has_forgotten(self) -> bool:
        return any(simulation.has_forgotten for simulation, _ in self._simulations)

    def listening(self, stream: str, topic: str) -> list[Simulation]:
        return [
            simulation for simulation, streams in self._simulations if stream in streams and simulation.hears(topic)
        ]

    def take(self, event: Event, listening: list[Simulation]) -> Iterator[None]:
        """It yields after each window that falls due, where the caller may let other work run."""
        for simulation in listening:
            while simulation.fire_due(event.arrived_at):
                yield
            simulation.take(event)
        while self._prompt:
            self._prompt.pop().count_unpaired()

    def finish(self, at: float) -> Iterator[None]:
        for simulation, _ in self._simulations:
            while simulation.fire_due(at):
                yield
            simulation.finish()
        for pairing in self._prompt | self._waiting:
            pairing.count_unpaired()
            yield
