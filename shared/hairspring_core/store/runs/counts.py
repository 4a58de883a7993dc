"""The counts of finished runs."""

from hairspring_core.store.database import Database


async def fold_run_counts(database: Database) -> None:
    """A negative count takes back a run that was retried or rolled back. That it once ended stays true."""
    await database.execute("""with drained as (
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
           on conflict (trigger_id, stage) do update set runs = t.runs + excluded.runs""")
