-- What a runner writes.

create type fn.emission as (run_id bigint, event fn.new_event);

create function fn.emit_events(emissions fn.emission[], recorded bigint[]) returns void language plpgsql as $$
declare
    events fn.new_event[] := array(select e.event from unnest(emissions) e where e.run_id = any(recorded));
begin
    if cardinality(events) > 0 then
        perform fn.accept_events(events, 9223372036854775807);
    end if;
end $$;

create type fn.new_deadline as (run_id bigint, seconds float8, kills boolean);

create function fn.set_deadlines(wanted fn.new_deadline[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.deadlines
    select d.run_id, r.started_at + d.seconds * interval '1 second', d.kills
    from unnest(wanted) d, lateral (select started_at from hairspring.live_runs where id = d.run_id offset 0) r
    where d.run_id = any(recorded)
      -- A run that waits before its first step asks again each time that it is claimed.
      and (select true from hairspring.deadlines where run_id = d.run_id limit 1) is null;
end $$;

-- A runner's results, and the incoming entries that it has read into them. A run that has others stays with the runner, which
-- must read those before the run may end, sleep or take another step. `recorded` is the runs whose fence held; `going_on`
-- those that are still the runner's; `made_room` says that a waiting run may now be able to start.
create function fn.record_moves(moves fn.move[], read_ids bigint[],
                                        out recorded bigint[], out going_on bigint[], out with_incoming bigint[], out made_room boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    refs fn.run_ref[];
begin
    if exists (select from hairspring.stops where not sent) then
        perform fn.send_stops(array(select id from unnest(moves)));
    end if;
    with_incoming := '{}';
    if exists (select from hairspring.incoming_entries) then
        with_incoming := array(
            select distinct run_id from hairspring.incoming_entries where run_id = any(array(select id from unnest(moves))) and id <> all(read_ids));
        moves := array(
            select case when m.id = any(with_incoming) and m.stage <> 'resumable'
                        then (m.id, m.fence, 'running', null, null, m.entries)::fn.move else m end
            from unnest(moves) m);
    end if;
    with moved as (
        update hairspring.live_runs r
        set stage = m.stage, fence = r.fence + 1, reason = m.reason, due_at = to_timestamp(m.due_at),
            runner_id = case when m.stage = 'running' then r.runner_id end,
            journaled = r.journaled or m.entries <> '', weight = r.weight + octet_length(m.entries)
        from (select m.*, (select ctid from hairspring.live_runs where id = m.id) as row_id from unnest(moves) m
              where m.stage < 'succeeded' offset 0) m
        where r.ctid = m.row_id and r.fence = m.fence
        returning r.id, r.trigger_id, r.stage, r.fence, m.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from moved where entries <> ''
    )
    select array_agg((id, trigger_id, stage, null)::fn.run_ref) filter (where stage = 'resumable'),
           array_agg(id), coalesce(array_agg(id) filter (where stage = 'running'), '{}')
    into refs, recorded, going_on from moved;
    if refs is not null then
        perform fn.wake_lanes(refs);
    end if;
    recorded := recorded || fn.end_runs(moves);
    if cardinality(read_ids) > 0 then
        -- With both lists on the index, it would be searched for every pair.
        delete from hairspring.incoming_entries where run_id = any(recorded) and id + 0 = any(read_ids);
    end if;
    made_room := exists (select from hairspring.incoming_entries) or exists (select from hairspring.lane_wakeups) or exists (select from hairspring.key_wakeups)
                 or exists (select from hairspring.run_outcomes) or (select concurrency is not null from hairspring.installation);
end $$;

-- Hands back the runs of runners that are gone, and those of this runner that it does not know it holds.
create function fn.release_runs(runner uuid, held bigint[]) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    refs fn.run_ref[];
begin
    with released as (
        update hairspring.live_runs set stage = 'resumable', runner_id = null, fence = fence + 1
        where id = any(array(
            select r.id from hairspring.live_runs r
            where r.stage = 'running' and r.trigger_id > 0
              and case when runner is null then not exists (select from hairspring.runners where id = r.runner_id)
                       else r.runner_id = runner and r.id <> all(held) end
            for update skip locked))
        returning id, trigger_id, stage
    )
    select array(select (id, trigger_id, stage, null)::fn.run_ref from released) into refs;
    perform fn.wake_lanes(refs);
    return cardinality(refs);
end $$;

-- For a run that its runner cannot carry on, and whose journal therefore cannot tell it of a stop.
create function fn.hold_run(run bigint, runner uuid, cause text, due float8) returns boolean
language plpgsql set enable_seqscan = off as $$
declare
    at_fence integer := (select fence from hairspring.live_runs where id = run and runner_id = runner for update);
    stop text := (select reason from hairspring.stops where run_id = run and (kills or due is null));
begin
    if stop is not null then
        perform fn.end_runs(array[(run, at_fence, 'stopped', format('%s; no further step was run, since %s', stop, cause), null, '')::fn.move]);
        return false;
    end if;
    update hairspring.live_runs
    set stage = case when due is null then 'paused' else 'sleeping' end::hairspring.stage, due_at = to_timestamp(due),
        reason = 'it is held, since ' || cause, runner_id = null, fence = fence + 1
    where id = run and fence = at_fence;
    return found;
end $$;

create type fn.compaction as (run_id bigint, fence integer, entries bytea);

-- Puts a shorter journal that says the same in the place of a live run's.
create function fn.compact_journals(compactions fn.compaction[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    c fn.compaction;
    freed integer;
begin
    for c in select * from unnest(compactions) where run_id = any(recorded) loop
        with gone as (
            delete from hairspring.journals where run_id = c.run_id and fence <= c.fence returning octet_length(entries) as size
        )
        select coalesce(sum(size), 0) into freed from gone;
        insert into hairspring.journals values (c.run_id, c.fence, c.entries);
        update hairspring.live_runs set journaled = true, weight = weight - freed + octet_length(c.entries) where id = c.run_id;
    end loop;
end $$;
