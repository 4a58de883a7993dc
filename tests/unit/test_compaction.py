"""A shortened journal must fold to the same progress as the whole."""

from bisect import bisect_left

from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.runs.compaction import still_needed, summary
from hairspring_core.runs.journal import Entry, decode_journal, encode_journal
from hairspring_core.runs.progress import Progress

ENDS = ("succeeded", "failed", "skipped", "stopped")
MOVES = ("take", "take", "waiting", "answer", "again", *ENDS, "pause", "stop", "kill", "retry", "shorten", "next")


def fold(journal):
    progress = Progress({"tidy"}, ())
    for entry in decode_journal(encode_journal(journal)):
        progress.absorb(entry)
    return progress


def picture(progress):
    steps = {
        name: (
            step.stored,
            {item: [getattr(unit, slot) for slot in unit.__slots__] for item, unit in step.open.items()},
        )
        for name, step in progress.steps.items()
    }
    return steps, progress.paused, progress.halt, progress.cleanup_halt, progress.cleaning


@given(st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 5)), min_size=20, max_size=60))
def test_shortening_at_any_moments_changes_nothing(moves):
    step, whole = "send", [Entry("tally", "send", output={"own": 1, "total": 9})]
    short = list(whole)
    for now, (move, number) in enumerate(moves, 1):
        progress = fold(whole)
        units, item, entry = progress.of(step).open, str(number), None
        unit = list(units.values())[number % len(units)] if units else None
        if move == "shorten":
            short = [*still_needed(short, fold(short)), summary(fold(short), 0, now)]
        elif move == "take" and item not in units:
            entry = Entry("taken", step, item, output=[number + 1, 0, 0, {"n": number}])
        elif move == "next" and step == "send" and not units:
            step, entry = "tidy", Entry("tally", "tidy", output={"own": 2, "total": 9})
        elif move in ("pause", "stop", "kill") or (move == "retry" and not units):
            entry = Entry(move)
        elif move == "answer" and unit and unit.asleep:
            entry = Entry("answer", attempt_id=unit.asleep.attempt_id, output=now)
        elif move == "waiting" and unit:
            entry = Entry(move, step, unit.item, now, attempt_id=str(now))
        elif move == "again" and unit:
            entry = Entry("failed", step, unit.item, now, error="no", due_at=now)
        elif move in ENDS and unit:
            entry = Entry(move, step, unit.item, now, error="no")
        if entry:
            whole, short = [*whole, entry], [*short, entry]
        assert picture(fold(short)) == picture(fold(whole))


@given(st.lists(st.floats(0, 3600)))
def test_a_summary_makes_no_rate_limit_looser(ages):
    now, progress = 1_800_000_000, fold([Entry("tally", "send")])
    starts = progress.of("send").starts = sorted(now - round(age, 4) for age in ages)
    restored = fold([summary(progress, 0, now)]).of("send").starts
    assert len(restored) == len(starts)
    for span in (1, 60, 3600):
        assert bisect_left(restored, now - span) <= bisect_left(starts, now - span)
