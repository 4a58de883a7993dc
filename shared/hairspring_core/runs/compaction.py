"""Shortens a journal to one that folds to the same progress, by dropping the stored records that have finished."""

import math
from collections import Counter

import msgspec

from hairspring_core.runs.journal import Entry
from hairspring_core.runs.progress import Progress
from hairspring_core.runs.stored_records import Summary


def still_needed(journal: list[Entry], progress: Progress) -> list[Entry]:
    """To be followed by a `summary`."""
    stored_steps = {name for name, step in progress.steps.items() if step.stored}
    taken_at = {(entry.step, entry.item): index for index, entry in enumerate(journal) if entry.state == "taken"}
    kept: list[Entry] = []
    begun: set[str] = set()
    attempt_ids: set[str | None] = set()
    for index, entry in enumerate(journal):
        if entry.step in stored_steps and (entry.item is not None or entry.state == "tally"):
            if entry.step not in begun:  # a stop or a kill means something else once a step of `finally` has begun
                begun.add(entry.step)
                kept.append(Entry("tally", entry.step))
            if entry.item not in progress.steps[entry.step].open or index < taken_at[entry.step, entry.item]:
                continue
        elif entry.state == "summary" or (entry.state == "answer" and entry.attempt_id not in attempt_ids):
            continue
        elif entry.state == "retry":
            begun.clear()
        attempt_ids.add(entry.attempt_id)
        kept.append(entry)
    return kept


def summary(progress: Progress, size: int, now: float) -> Entry:
    by_step = {name: step.stored for name, step in progress.steps.items() if step.stored}
    starts = {name: _coarsely(progress.steps[name].starts, now) for name in by_step}
    return Entry("summary", output=msgspec.to_builtins(Summary(size, by_step, starts)))


def _coarsely(starts: list[float], now: float) -> list[tuple[int, int]]:
    """Rounding up can only make a rate limit stricter, and this keeps an hour of starts in a few thousand pairs."""
    grains = ((start, 1 if now - start < 1.1 else 100 if now - start < 66 else 5000) for start in starts)
    return sorted(Counter(math.ceil(round(start * 1000, 2) / grain) * grain for start, grain in grains).items())
