"""Counting finished runs, and keeping the overview's history."""

from hairspring_core.messages.overview import PERIODS
from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring import lag

_SECONDS = 5.0
_STEPS = [step for _, step in PERIODS.values()]
_KEPT = 1 + max(length // step for length, step in PERIODS.values())

# A negative tally takes back a run that was retried or rolled back. That it once ended stays true.
_FOLD = """
    with drained as (
        delete from hairspring.new_finished_counts
        where ctid = any(array(select ctid from hairspring.new_finished_counts limit 200000 for update skip locked))
        returning *
    ), flowed as (
        insert into hairspring.run_count_changes select stage, sum(runs) from drained where runs > 0 group by 1
    ), ended as (
        insert into hairspring.live_counts as t select trigger_id, -sum(runs) from drained where runs > 0 group by 1 order by 1
        on conflict (trigger_id) do update set runs = t.runs + excluded.runs
    )
    insert into hairspring.finished_counts as t select trigger_id, stage, sum(runs) from drained group by 1, 2 order by 1, 2
    on conflict (trigger_id, stage) do update set runs = t.runs + excluded.runs"""


async def sample(service: Service) -> float:
    database = service.database
    await database.execute(_FOLD)
    await database.execute("select fn.fold_item_counts()")
    behind = await lag.measure(database, service.bus)
    await database.execute("select fn.take_sample($1, $2, $3, $4, $5)", _STEPS, _KEPT, 0.8 * _SECONDS, *behind)
    return _SECONDS
