-- The moves that a run can make, which runs/states.py draws.

create type fn.run_ref as (id bigint, trigger_id integer, stage hairspring.stage, key_hash bigint);

-- Tells admission that runs have come to these stages.
create function fn.wake_lanes(refs fn.run_ref[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    with by_lane as (
        insert into hairspring.lane_wakeups
        select stage, array_agg(trigger_id), array_agg(floor)
        from (select stage, trigger_id, min(id) as floor from unnest(refs) where stage in ('ready', 'resumable') group by 1, 2) lanes
        group by stage
    )
    insert into hairspring.key_wakeups (trigger_ids, key_hashes, oldest)
    select array_agg(trigger_id), array_agg(key_hash), min(nullif(id, 0)) from unnest(refs) where stage = 'queued' having count(*) > 0;
end $$;

-- The triggers whose runs count towards this one's concurrency.
create function fn.group_members(of_group text) returns integer[]
language plpgsql stable set enable_seqscan = off as $$
begin
    return array(select id from hairspring.triggers where (policy).shared_as = of_group and (policy).shared_as is not null);
end $$;

create function fn.members(id integer, policy hairspring.policy) returns integer[] language sql stable
return case when (policy).shared_as is null then array[id] else fn.group_members((policy).shared_as) end;

-- Admission's lock. Whoever holds it sees no run start.
create function fn.lock_admission() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('admission'));

create function fn.open_partition(day date) returns void language plpgsql as $$
declare
    name text := 'finished_runs_' || to_char(day, 'YYYYMMDD');
begin
    if to_regclass('hairspring.' || name) is not null then
        return;
    end if;
    perform pg_advisory_xact_lock(hashtext('hairspring'), hashtext('partitions'));
    -- Attaching takes a weaker lock than creating in place, and so holds up no reader or writer.
    execute format('create table hairspring.%I (like hairspring.finished_runs including compression) '
                   'with (autovacuum_vacuum_cost_limit = 4000)', name);
    execute format('alter table hairspring.finished_runs attach partition hairspring.%I for values from (%L) to (%L)',
                   name, day::timestamp at time zone 'UTC', (day + 1)::timestamp at time zone 'UTC');
exception when duplicate_table or unique_violation then
    null;  -- another connection made it while this one waited for the lock
end $$;

-- What became of a run since its fence was read. `stage` is where it goes.
create type fn.move as (
    id bigint, fence integer, stage hairspring.stage, reason text, due_at float8, entries bytea
);

-- An end that an alert may be about.
create type fn.ending as (run_id bigint, trigger_id integer, is_test boolean, kind text, key text, reason text);

-- Moves runs to history, and returns those whose fence still held.
create function fn.end_runs(moves fn.move[]) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := clock_timestamp();
    ids bigint[];
    freed fn.run_ref[];
    watched hairspring.stage[] := '{}';
    endings fn.ending[];
begin
    if cardinality(moves) = 0 then
        return '{}';
    end if;
    if exists (select from hairspring.alert_subscriptions) then
        watched := array(select stage from unnest('{succeeded,failed,expired,stopped}'::hairspring.stage[]) stage
                         where exists (select from hairspring.alert_subscriptions where kind = 'run_' || stage offset 0));
    end if;
    perform fn.open_partition((moment at time zone 'UTC')::date);
    with ended as (
        delete from hairspring.live_runs r using (
            select m.*, (select ctid from hairspring.live_runs where id = m.id) as row_id from unnest(moves) m
            where m.stage >= 'succeeded' offset 0) m
        where r.ctid = m.row_id and r.fence = m.fence
        returning r.id, r.version_id, r.body_id, r.created_at, r.started_at, r.trigger_id, m.stage, r.fence,
                  r.key, r.event_id, m.reason, r.firing, r.journaled, m.entries, r.key_hash, r.is_test
    ), cleared as (
        delete from hairspring.journals where run_id = any(array(select id from ended where journaled))
    ), kept as (
        insert into hairspring.finished_runs
        select id, version_id, body_id, created_at, started_at, moment, trigger_id, stage, fence, key, event_id, reason, firing,
               case when journaled
                    then (select string_agg(j.entries, '' order by j.fence) from hairspring.journals j where j.run_id = e.id) || entries
                    else entries end
        from ended e
    ), counted as (
        insert into hairspring.new_finished_counts select trigger_id, stage, count(*) from ended group by 1, 2
        returning trigger_id
    ), watching as materialized (
        select t.id, t.policy from hairspring.triggers t
        where t.id = any(array(select trigger_id from counted))
          and ((t.policy).total is not null or (t.policy).failure_limit is not null)
    ), judged as (
        insert into hairspring.run_outcomes (trigger_id, failed)
        select trigger_id, array_agg(stage = 'failed' order by id) from ended
        where stage in ('succeeded', 'failed') and not is_test
          and trigger_id = any(array(select id from watching where (policy).failure_limit is not null))
        group by trigger_id
    )
    select array(select id from ended),
           array(select (id, trigger_id, 'queued', key_hash)::fn.run_ref from ended where key_hash is not null
                 union all
                 select (9223372036854775807, unnest(fn.members(id, policy)), 'ready', null)::fn.run_ref
                 from watching where (policy).total is not null),
           array(select (id, trigger_id, is_test, 'run_' || stage, key, reason)::fn.ending from ended
                 where watched <> '{}' and stage = any(watched))
    into ids, freed, endings;
    if cardinality(endings) > 0 then
        perform fn.notice_endings(endings);
    end if;
    if exists (select from hairspring.children) then
        perform fn.answer_parents(ids);
    end if;
    if exists (select from hairspring.stops) then
        delete from hairspring.stops where ctid = any(array(select ctid from hairspring.stops where run_id = any(ids) for update skip locked));
    end if;
    if cardinality(freed) > 0 then
        perform fn.wake_lanes(freed);
    end if;
    return ids;
end $$;

-- A reader planned just before a partition appears misses the runs in it, so the clock opens each one a day ahead.
create function fn.open_partitions() returns void language plpgsql as $$
begin
    perform fn.open_partition((now() at time zone 'UTC')::date + ahead) from generate_series(0, 1) ahead;
end $$;
