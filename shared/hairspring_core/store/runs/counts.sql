-- Counting runs without reading them.

create view fn.run_counts as
select trigger_id, stage, runs from hairspring.finished_counts union all select trigger_id, stage, runs from hairspring.new_finished_counts;

-- Summed, each trigger's live runs, exactly and without reading them.
create view fn.live_run_counts as
select trigger_id, runs from hairspring.live_counts
union all select unnest(trigger_ids), 1 from hairspring.run_count_changes
union all select trigger_id, -runs from hairspring.new_finished_counts where runs > 0;

create function fn.count_in_stage(of_trigger integer, of_stage hairspring.stage, most integer) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select count(*) from (select from hairspring.live_runs where stage = of_stage and trigger_id = of_trigger limit most) head);
end $$;
