"""Counting finished runs, and keeping the overview's history."""

from hairspring.messages.overview import PERIODS
from hairspring.runtime.service import Service
from hairspring.store import lag

_SECONDS = 5.0
_STEPS = [step for _, step in PERIODS.values()]
_KEPT = 1 + max(length // step for length, step in PERIODS.values())

# A negative tally takes back a run that was retried or rolled back. That it once ended stays true.
_FOLD = """
    with drained as (
        delete from hairspring.new_tallies
        where ctid = any(array(select ctid from hairspring.new_tallies limit 200000 for update skip locked))
        returning *
    ), flowed as (
        insert into hairspring.flows select stage, sum(runs) from drained where runs > 0 group by 1
    ), ended as (
        insert into hairspring.live_tallies as t select trigger_id, -sum(runs) from drained where runs > 0 group by 1 order by 1
        on conflict (trigger_id) do update set runs = t.runs + excluded.runs
    )
    insert into hairspring.tallies as t select trigger_id, stage, sum(runs) from drained group by 1, 2 order by 1, 2
    on conflict (trigger_id, stage) do update set runs = t.runs + excluded.runs"""


async def sample(service: Service) -> float:
    database = service.database
    await database.execute(_FOLD)
    await database.execute("select hairspring.fold_item_counts()")
    behind = await lag.measure(database, service.bus)
    await database.execute("select hairspring.take_sample($1, $2, $3, $4, $5)", _STEPS, _KEPT, 0.8 * _SECONDS, *behind)
    return _SECONDS
