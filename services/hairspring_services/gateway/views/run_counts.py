"""How many runs each trigger has in each state, without reading a backlog."""

from collections import Counter, defaultdict

from hairspring_core.runs.states import STATE_OF
from hairspring_core.store.database import Database

_MOST_READ = 1000

# A trigger's live runs are tallied together, so one of its stages need not be counted: it has the rest. That is the
# stage which is found to be large; or, of several, the one furthest from starting, as a backlog is.
_COUNTS = """
    with totals as materialized (
        select trigger_id as id, sum(runs) as runs from fn.live_run_counts where trigger_id = any($1) group by 1
    ), probed as materialized (
        select id, stage, fn.count_in_stage(id, stage, $2) as runs
        from totals, unnest(enum_range(null, 'resumable'::hairspring.stage)) stage where totals.runs > 0
    ), counted as materialized (
        select id, stage, case when runs < $2 then runs
                               when row_number() over (partition by id order by runs desc, stage) > 1
                               then fn.count_in_stage(id, stage, null) end as runs
        from probed where runs > 0
    )
    select id, stage::text, coalesce(c.runs, t.runs - coalesce(sum(c.runs) over (partition by id), 0))::bigint
    from counted c join totals t using (id)
    union all
    select trigger_id, stage::text, sum(runs)::bigint from fn.run_counts where trigger_id = any($1) group by 1, 2"""


async def of_triggers(database: Database, ids: list[int]) -> defaultdict[int, Counter[str]]:
    counts = defaultdict[int, Counter[str]](Counter)
    for trigger_id, stage, count in await database.fetch(_COUNTS, ids, _MOST_READ):
        counts[trigger_id][STATE_OF.get(stage, stage)] += count
    return counts
