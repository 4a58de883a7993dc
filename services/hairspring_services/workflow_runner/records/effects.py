"""What is stored when a record, an audience or a pass over one ends."""

from typing import Any

from hairspring_core.runs.journal import Entry, encode_journal
from hairspring_core.runs.outcomes import Effect
from hairspring_core.runs.progress import Unit
from hairspring_core.runs.stored_records import StoredProgress
from hairspring_core.schedules.phrases import counted
from hairspring_core.store.alerts.effects import NewNotice, raise_notice
from hairspring_core.store.records.effects import SettledRecord, settle_record, wind_up_records
from hairspring_core.values import data
from hairspring_services.workflow_runner.steps.base import Attempt


def settlement(run_id: int, stored: StoredProgress, unit: Unit, entry: Entry | None, fulfils: bool = False) -> Effect:
    """With no entry, the record was left out."""
    state = entry.state if entry else "left_out"
    return settle_record(
        SettledRecord(
            run_id=run_id,
            set_id=stored.own,
            ordinal=unit.ordinal,
            rounds=unit.rounds,
            serial=unit.serial + (state in ("succeeded", "failed", "stopped")),
            state=state,
            record=unit.item,
            entry=encode_journal([entry]) if entry else b"",
            data=data.encode(unit.data) if fulfils and state == "succeeded" else None,
        )
    )


def closing(
    facts: Attempt, entry: Entry, stored: StoredProgress | None, channel: str | None, selects: bool
) -> list[Effect]:
    """For the last entry of an audience step (`selects`), or of one that goes through stored records."""
    counts: dict[str, Any] = dict(entry.output or {})
    own = counts.pop("id", None) if selects else stored.own if stored else None
    effects = [wind_up_records(facts.run_id, facts.step_id, own)]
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
    notice = NewNotice(
        run_id=facts.run_id,
        trigger_id=facts.trigger_id,
        is_test=facts.firing.mode == "test",
        kind=kind,
        step=facts.step_id,
        detail=f"{what} {ending}.",
        counts=data.encode(counts).decode(),
    )
    return [*effects, raise_notice(notice)]
