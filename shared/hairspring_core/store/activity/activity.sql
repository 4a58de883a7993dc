-- Triggers that follow the runs of others.

create type fn.new_activity as (run_id bigint, trigger_id integer, upstream_id integer);

create function fn.note_activity(met fn.new_activity[], recorded bigint[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.activity (run_id, trigger_id, upstream_id, revision)
    select *, (select revision from hairspring.installation) from unnest(met) where run_id = any(recorded);
end $$;

-- These runs, live or finished, as far as they fit in `max_bytes` bytes; the first always does. One that is gone has no firing.
create function fn.followed_runs(ids bigint[], max_bytes bigint) returns table (id bigint, firing bytea, journal bytea)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return query
    select r.id, r.firing, coalesce(r.journal, fn.journal_of(r.id), '') from (
        select w.id, found.firing, found.journal, sum(found.weight) over (order by w.ordinal) - found.weight as before
        from unnest(ids) with ordinality w(id, ordinal) left join lateral (
            select l.firing, l.journal, l.weight from fn.live_runs_shown l where l.id = w.id
            union all
            select f.firing, f.journal, f.weight from fn.finished_runs_shown f
            where f.id = w.id and f.stage = any('{succeeded,failed,stopped}')
            limit 1) found on true) r
    where coalesce(r.before, 0) < max_bytes;
end $$;
