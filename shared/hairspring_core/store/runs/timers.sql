-- What the clock does to runs.

-- Since when leases could be renewed. The server's start time is not that: recovery comes after it and can outlast any
-- lease, and the crash of one backend does not move it at all.
create function fn.serving_since() returns timestamptz language sql as $$
    select greatest(pg_postmaster_start_time(), to_timestamp(
        case last_value when 1 then setval('hairspring.recovered_at', ceil(date_part('epoch', now()))::bigint) else last_value end))
    from hairspring.recovered_at
$$;

-- Raises queue_time_exceeded, at most hourly for a trigger. Admission cannot: it visits neither a full key nor any lane
-- while a shared limit is reached. Each second this looks at the oldest waiting run of a few hundred triggers.
create function fn.check_queue_times(moment timestamptz) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    watch hairspring.queue_time_scan;
    oldest bigint;
    since float8;
begin
    for watch in select * from hairspring.queue_time_scan where stage in ('queued', 'ready') and next_at <= moment loop
        for i in 1..200 loop
            -- Waiting for constraints is not waiting for capacity.
            select trigger_id, id, coalesce(date_part('epoch', cohort_at), id / 1e6) into watch.after, oldest, since from hairspring.live_runs
            where stage = watch.stage and trigger_id > watch.after order by trigger_id, id limit 1;
            exit when not found;
            -- The second of grace lets admission say first that it is a calendar or maintenance that holds the lane.
            continue when not exists (
                select from hairspring.triggers t
                where t.id = watch.after and since + (t.policy).patience + 1 <= date_part('epoch', moment)
                  and not t.paused and t.deleted_at is null);
            continue when exists (select from hairspring.failure_counts where trigger_id = watch.after and paused)
                or (select held_by from hairspring.lanes where trigger_id = watch.after and stage = 'ready') in ('calendar', 'unreadable_calendar', 'maintenance')
                or (select raised_at from hairspring.queue_time_alerts where trigger_id = watch.after) > moment - interval '1 hour';
            insert into hairspring.queue_time_alerts values (watch.after, moment) on conflict (trigger_id) do update set raised_at = moment;
            insert into hairspring.incidents (kind, trigger_id, detail)
            values ('queue_time_exceeded', watch.after, format('Run %s has waited longer than max_queue_time, and is now urgent.', oldest));
        end loop;
        update hairspring.queue_time_scan set after = coalesce(watch.after, 0), next_at = moment + interval '900 ms' where stage = watch.stage;
    end loop;
end $$;

-- Wakes up to `batch` runs whose delay or sleep is over, and ends as many whose ttl is.
create function fn.run_timers(batch integer, out woken integer, out expired integer, out next_in float8)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    mark timestamptz := (select watermark from hairspring.evaluator);
    refs fn.run_ref[];
    to_kill bigint[];
    to_stop bigint[];
begin
    -- One clock at a time, so that delayed runs are released in their order.
    perform pg_advisory_xact_lock(hashtext('hairspring'), hashtext('timers'));
    moment := clock_timestamp();
    with due as (
        update hairspring.live_runs
        set stage = case when stage = 'sleeping' then 'resumable' when unmet_since is not null then 'constrained'
                         when key_hash is null then 'ready' else 'queued' end::hairspring.stage,
            due_at = null, cohort = case when unmet_since is not null then fn.no_cohort() end
        where id = any(
            array(select id from hairspring.live_runs where not guarded and due_at <= moment
                  order by due_at limit batch for update skip locked)
            || array(select id from hairspring.live_runs where guarded and due_at <= least(moment, mark)
                     order by due_at limit batch for update skip locked))
        returning id, trigger_id, stage, key_hash
    )
    select array(select (id, trigger_id, stage, key_hash)::fn.run_ref from due) into refs;
    perform fn.wake_lanes(refs);
    woken := cardinality(refs);
    perform fn.wake_listeners() from unnest(refs) where stage = 'constrained' limit 1;

    expired := cardinality(fn.end_runs(array(
        select (id, fence, 'expired', 'it could not start within its ttl', null, '')::fn.move
        from hairspring.live_runs where expires_at <= moment order by expires_at limit batch for update skip locked)));
    perform fn.check_queue_times(moment);

    with due as (
        delete from hairspring.deadlines
        where ctid = any(array(select ctid from hairspring.deadlines where due_at <= moment order by due_at limit batch))
        returning *
    )
    select woken + count(*), array_agg(run_id) filter (where kills), array_agg(run_id) filter (where not kills)
    into woken, to_kill, to_stop from due;
    perform fn.request_stops(to_kill, 'its stop_after ran out', true), fn.request_stops(to_stop, 'its stop_after ran out', false);

    next_in := date_part('epoch', least(
        (select min(due_at) from hairspring.deadlines),
        (select min(due_at) from hairspring.live_runs where not guarded),
        (select greatest(min(due_at), moment + interval '50 ms') from hairspring.live_runs where guarded having min(due_at) is not null),
        (select min(expires_at) from hairspring.live_runs)) - clock_timestamp());
end $$;

-- Stops up to `batch` pending runs of deleted triggers, and then forgets what their gates held.
create function fn.sweep_deleted(batch integer) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    gone integer[];
begin
    if cardinality(fn.end_runs(array(
        select (r.id, r.fence, 'stopped', 'its trigger was deleted', null, '')::fn.move
        from hairspring.triggers t, lateral (
            select id, fence from hairspring.live_runs
            where stage in ('delayed', 'parked', 'constrained', 'queued', 'ready') and trigger_id = t.id limit batch for update skip locked) r
        where t.deleted_at is not null and not t.swept limit batch))) > 0 then
        return true;
    end if;
    -- A commit that was under way at the deletion may still add rows, but not for longer than its statement timeout.
    gone := array(select id from hairspring.triggers where deleted_at < now() - interval '1 minute' and not swept limit batch);
    delete from hairspring.key_states where ctid = any(array(select ctid from hairspring.key_states where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.windows where ctid = any(array(select ctid from hairspring.windows where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.held_events where id = any(array(select id from hairspring.held_events where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.fired_ranges where ctid = any(array(select ctid from hairspring.fired_ranges where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    update hairspring.triggers t set swept = true
    where id = any(gone)
      and not exists (select from hairspring.live_runs where stage in ('delayed', 'parked', 'constrained', 'queued', 'ready') and trigger_id = t.id);
    return false;
end $$;
