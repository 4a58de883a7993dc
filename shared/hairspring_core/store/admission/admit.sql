-- Admission: which waiting runs start now. It is one call under one lock, which is what makes limits hold across
-- runners. It never scans a backlog: it visits lanes, and each lane knows where its first run is.

-- Ends the runs that were asked to stop before they started, and tells the others. True if there may be more.
create function fn.settle_stops() returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(select run_id from hairspring.stops where not sent order by run_id limit 2000);
begin
    perform fn.end_runs(array(
        select (r.id, r.fence, 'stopped', (select reason from hairspring.stops where run_id = r.id), null, '')::fn.move
        from hairspring.live_runs r where r.id = any(ids) and r.stage < 'running' for update skip locked));
    delete from hairspring.stops s where run_id = any(ids) and (select id from hairspring.live_runs where id = s.run_id) is null;
    perform fn.send_stops(array(select id from hairspring.live_runs where id = any(ids) and stage >= 'running'));
    return cardinality(ids) = 2000;
end $$;

-- Appends the incoming entries of runs that no runner holds any more, and throws away those of runs that have ended.
create function fn.append_waiting_entries() returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[];
    incoming fn.incoming_entry[];
    numbers bigint[];
begin
    select array_agg((run_id, is_control, entry)::fn.incoming_entry order by id), array_agg(id), array_agg(run_id)
    into incoming, numbers, ids from (
        select * from hairspring.incoming_entries m where (select stage from hairspring.live_runs where id = m.run_id) is distinct from 'running'
        order by run_id, id limit 2000) waiting;
    ids := fn.append_entries(incoming, true)
           || array(select run from unnest(ids) run where (select id from hairspring.live_runs where id = run) is null);
    delete from hairspring.incoming_entries where run_id = any(ids) and id + 0 = any(numbers);
end $$;

create function fn.count_failures() returns void language plpgsql set enable_seqscan = off as $$
declare
    verdict record;
    streak hairspring.failure_counts;
    failed boolean;
begin
    for verdict in
        with drained as (delete from hairspring.run_outcomes returning *)
        select d.trigger_id, d.failed, (select (policy).failure_limit from hairspring.triggers where id = d.trigger_id) as most
        from drained d order by d.id
    loop
        select * into streak from hairspring.failure_counts where trigger_id = verdict.trigger_id;
        continue when streak.paused;
        foreach failed in array verdict.failed loop
            streak.in_a_row := case when failed then coalesce(streak.in_a_row, 0) + 1 else 0 end;
            streak.paused := coalesce(streak.in_a_row >= verdict.most, false);
            exit when streak.paused;
        end loop;
        insert into hairspring.failure_counts values (verdict.trigger_id, streak.in_a_row, streak.paused)
        on conflict (trigger_id) do update set in_a_row = excluded.in_a_row, paused = excluded.paused;
        if streak.paused then
            insert into hairspring.incidents (kind, trigger_id, detail)
            values ('trigger_paused', verdict.trigger_id, format('Paused after %s failed runs in a row.', streak.in_a_row));
        end if;
    end loop;
end $$;

-- Counts starts towards their keys' rate limits, and has those keys looked at again.
create function fn.note_key_starts(started bigint[], moment timestamptz) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    counts fn.started[];
    keys fn.run_ref[];
begin
    select array_agg((k.key_hash # t.id, (t.policy).key_rates, k.runs)::fn.started) filter (where (t.policy).key_rates is not null),
           array_agg((0, t.id, 'queued', k.key_hash)::fn.run_ref)
    into counts, keys
    from (select trigger_id, key_hash, count(*) as runs from hairspring.live_runs where id = any(started) group by 1, 2) k,
         lateral (select id, policy from hairspring.triggers where id = k.trigger_id offset 0) t
    where k.key_hash is not null;
    perform fn.count_starts(counts, moment), fn.wake_lanes(keys);
end $$;

-- A run's payload comes with it unless it is heavy: a runner fetches those as its memory allows.
create type fn.claim as (
    id bigint, trigger_id integer, version_id bigint, fence integer, weight integer, key text,
    firing bytea, event bytea, journal bytea, next_in float8, has_incoming boolean
);

-- Starts up to `batch` runs for a runner that has `free` slots, and holds `held` runs of the triggers `holders`.
-- The last row has no id, and says in how many seconds a call could next start something, and whether running runs have
-- incoming entries. There are no rows if the runner has no lease, or its closures are out of date.
create function fn.admit(
    runner uuid, batch integer, free integer, holders integer[], held integer[], heavy integer, closures fn.closures
) returns setof fn.claim
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    settings hairspring.installation;
    moment timestamptz;
    shared fn.allowance;
    sated integer[] := array(select t from unnest(holders, held) h(t, n) where n >= free);
    chosen bigint[] := '{}';
    starting bigint[];
    to_note bigint[];
    counts fn.started[];
    pending record;
    more boolean := false;
    last fn.claim;
begin
    perform fn.lock_admission();
    select * into settings from hairspring.installation
    where closures_revision = closures.revision and exists (select from hairspring.runners where id = runner);
    if not found then
        return;
    end if;
    moment := clock_timestamp();

    select exists (select from hairspring.stops where not sent) as stops, exists (select from hairspring.run_outcomes) as verdicts into pending;
    if pending.stops then
        more := fn.settle_stops();
    end if;
    if exists (select from hairspring.incoming_entries) then
        perform fn.append_waiting_entries();
        last.has_incoming := exists (select from hairspring.incoming_entries);
    end if;
    if pending.verdicts then
        perform fn.count_failures();
    end if;
    if exists (select from hairspring.key_wakeups) or exists (select from hairspring.key_timers where opens_at <= moment) then
        perform fn.promote_keys(moment);
    end if;
    perform fn.drain_lane_wakeups(moment);

    shared := fn.rate_allowance(0, settings.rates, moment);
    if settings.concurrency is not null then
        shared.room := least(shared.room, settings.concurrency - fn.count_started(null, settings.concurrency));
    end if;

    for class in 0..2 loop
        exit when more;  -- no run starts before every stop has been settled
        continue when not exists (
            select from hairspring.lanes where stage in ('ready', 'resumable') and priority = class and next_at <= moment);
        chosen := chosen || (fn.serve_lanes(
            'resumable', class, (batch - cardinality(chosen) + 1) / 2, free, holders, held, sated, closures, moment)).chosen;
        select * into starting, to_note, counts from fn.serve_lanes(
            'ready', class, least(batch - cardinality(chosen), shared.room), free, holders, held, sated, closures, moment);
        chosen := chosen || starting;
        -- A lower priority goes only once this one has nothing that could. And only one may start runs in a call, since
        -- the next must see them when it counts.
        exit when cardinality(starting) > 0 or exists (
            select from hairspring.lanes
            where stage = any(case when shared.room > 0 then '{ready,resumable}' else '{resumable}' end::hairspring.stage[])
              and priority = class and next_at <= moment + interval '1 microsecond' and trigger_id <> all(sated));
    end loop;

    -- Runs start as of now, and not as of the lock: one whose end made room during this call must be seen to end first.
    -- A rate window only gains room meanwhile.
    moment := clock_timestamp();
    if cardinality(starting) > 0 and settings.rates is not null then
        counts := counts || (0, settings.rates, cardinality(starting))::fn.started;
    end if;
    if cardinality(counts) > 0 then
        perform fn.count_starts(counts, moment);
    end if;
    if cardinality(to_note) > 0 then
        perform fn.note_key_starts(to_note, moment);
    end if;
    return query
    update hairspring.live_runs r
    set stage = 'running', runner_id = runner, fence = fence + 1, reason = null,
        started_at = coalesce(started_at, moment), expires_at = null
    where r.id = any(chosen) and (r.expires_at > moment) is not false
      and (not exists (select from hairspring.stops where not sent)  -- a stop may have come during this call
           or (select run_id from hairspring.stops where run_id = r.id and not sent) is null)
    returning r.id, r.trigger_id, r.version_id, r.fence, r.weight, r.key,
              case when r.weight < heavy then r.firing end,
              case when r.weight < heavy and r.body_id is not null
                   then (select b.event from hairspring.bodies b where b.id = r.body_id) end,
              case when r.weight < heavy and r.journaled  -- journal_of, without the cost of a call
                   then (select string_agg(entries, '' order by j.fence) from hairspring.journals j where j.run_id = r.id) end,
              null::float8, null::boolean;

    more := more or exists (select from hairspring.key_wakeups) or exists (select from hairspring.lane_wakeups)
            or exists (select from hairspring.stops where not sent);
    select least(
        case when more then moment end,
        -- Under the shared cap, only a run that ends makes room, and that sends a hint.
        min(case when s = 'resumable' or shared.room > 0 or cardinality(starting) > 0 then head.next_at
                 when shared.opens_at is not null then greatest(head.next_at, shared.opens_at) end),
        (select min(opens_at) from hairspring.key_timers),
        (select min(review_at) from hairspring.lanes),
        moment + interval '1 minute')
    into moment
    from unnest('{ready,resumable}'::hairspring.stage[]) s, generate_series(0, 2) p, lateral (
        select next_at from hairspring.lanes where stage = s and priority = p and next_at < 'infinity' and trigger_id <> all(sated)
        order by next_at limit 1) head;
    last.next_in := date_part('epoch', moment - clock_timestamp());
    return next last;
end $$;
