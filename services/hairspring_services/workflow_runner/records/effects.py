"""What is stored when a record, an audience or a pass over one ends."""

from typing import Any

from hairspring_core.runs.journal import Entry, encode_journal
from hairspring_core.runs.outcomes import Effect
from hairspring_core.runs.progress import Unit
from hairspring_core.runs.tally import Tally
from hairspring_core.schedules.phrases import counted
from hairspring_core.values import data
from hairspring_services.workflow_runner.steps.base import Attempt


def settlement(run_id: int, tally: Tally, unit: Unit, entry: Entry | None, fulfils: bool = False) -> Effect:
    """With no entry, the record was left out."""
    state = entry.state if entry else "left_out"
    row = (
        *(run_id, tally.own, unit.place, unit.rounds, unit.serial + (state in ("succeeded", "failed", "stopped"))),
        *(state, unit.item, encode_journal([entry]) if entry else b""),
        data.encode(unit.data) if fulfils and state == "succeeded" else None,
    )
    return Effect("settle_records", row)


def closing(facts: Attempt, entry: Entry, tally: Tally | None, channel: str | None, selects: bool) -> list[Effect]:
    """For the last entry of an audience step (`selects`), or of one that goes through stored records."""
    counts: dict[str, Any] = dict(entry.output or {})
    own = counts.pop("id", None) if selects else tally and tally.own
    effects = [Effect("wind_up_records", (facts.run_id, facts.step_id, own))]
    if selects:
        counts.pop("problems", None)
        kind, what = "audience_complete", f"The audience {facts.step_id!r}"
        did = f"has {counted(counts.get('count', 0), 'record')}"
    elif channel:
        kind, what = "fulfillment_complete", f"The step {facts.step_id!r}"
        did = f"fulfilled {counts.get('succeeded', 0):,} of {counted(counts.get('total', 0), 'record')} in {channel!r}"
    else:
        return effects
    ending = {"succeeded": did, "stopped": "was stopped"}.get(entry.state) or f"failed: {entry.error}"
    notice = (facts.run_id, facts.trigger_id, facts.firing.mode == "test", kind, facts.step_id, f"{what} {ending}.")
    return [*effects, Effect("raise_notices", (*notice, data.encode(counts).decode()), "notices")]
