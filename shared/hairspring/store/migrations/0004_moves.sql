-- The moves that a run can make, which runs/states.py draws.

create type hairspring.place as (id bigint, trigger_id integer, stage hairspring.stage, key_hash bigint);

-- Tells admission that runs have come to these places.
create function hairspring.nudge(places hairspring.place[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    with by_lane as (
        insert into hairspring.nudges
        select stage, array_agg(trigger_id), array_agg(floor)
        from (select stage, trigger_id, min(id) as floor from unnest(places) where stage in ('ready', 'resumable') group by 1, 2) lanes
        group by stage
    )
    insert into hairspring.key_nudges (trigger_ids, key_hashes)
    select array_agg(trigger_id), array_agg(key_hash) from unnest(places) where stage = 'queued' having count(*) > 0;
end $$;

-- The triggers whose runs count towards this one's concurrency.
create function hairspring.group_members(of_group text) returns integer[]
language plpgsql stable set enable_seqscan = off as $$
begin
    return array(select id from hairspring.triggers where (policy).shared_as = of_group and (policy).shared_as is not null);
end $$;

create function hairspring.members(id integer, policy hairspring.policy) returns integer[] language sql stable
return case when (policy).shared_as is null then array[id] else hairspring.group_members((policy).shared_as) end;

-- Admission's lock. Whoever holds it sees no run start.
create function hairspring.lock_admission() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('admission'));

create function hairspring.open_partition(day date) returns void language plpgsql as $$
declare
    name text := 'finished_runs_' || to_char(day, 'YYYYMMDD');
begin
    if to_regclass('hairspring.' || name) is not null then
        return;
    end if;
    perform pg_advisory_xact_lock(hashtext('hairspring'), hashtext('partitions'));
    -- Attaching takes a weaker lock than creating in place, and so holds up no reader or writer.
    execute format('create table hairspring.%I (like hairspring.finished_runs)', name);
    execute format('alter table hairspring.finished_runs attach partition hairspring.%I for values from (%L) to (%L)',
                   name, day::timestamp at time zone 'UTC', (day + 1)::timestamp at time zone 'UTC');
exception when duplicate_table or unique_violation then
    null;  -- another connection made it while this one waited for the lock
end $$;

-- What became of a run since its fence was read. `stage` is where it goes.
create type hairspring.move as (
    id bigint, fence integer, stage hairspring.stage, reason text, due_at float8, entries bytea
);

-- Moves runs to history, and returns those whose fence still held.
create function hairspring.end_runs(moves hairspring.move[]) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := clock_timestamp();
    ids bigint[];
    freed hairspring.place[];
begin
    if cardinality(moves) = 0 then
        return '{}';
    end if;
    perform hairspring.open_partition((moment at time zone 'UTC')::date);
    with ended as (
        delete from hairspring.live_runs r using (
            select m.*, (select ctid from hairspring.live_runs where id = m.id) as place from unnest(moves) m
            where m.stage >= 'succeeded' offset 0) m
        where r.ctid = m.place and r.fence = m.fence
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
        insert into hairspring.new_tallies select trigger_id, stage, count(*) from ended group by 1, 2
        returning trigger_id
    ), watching as materialized (
        select t.id, t.policy from hairspring.triggers t
        where t.id = any(array(select trigger_id from counted))
          and ((t.policy).total is not null or (t.policy).failure_limit is not null)
    ), judged as (
        insert into hairspring.verdicts (trigger_id, failed)
        select trigger_id, array_agg(stage = 'failed' order by id) from ended
        where stage in ('succeeded', 'failed') and not is_test
          and trigger_id = any(array(select id from watching where (policy).failure_limit is not null))
        group by trigger_id
    )
    select array(select id from ended),
           array(select (id, trigger_id, 'queued', key_hash)::hairspring.place from ended where key_hash is not null
                 union all
                 select (9223372036854775807, unnest(hairspring.members(id, policy)), 'ready', null)::hairspring.place
                 from watching where (policy).total is not null)
    into ids, freed;
    if exists (select from hairspring.stops) then
        delete from hairspring.stops where ctid = any(array(select ctid from hairspring.stops where run_id = any(ids) for update skip locked));
    end if;
    if cardinality(freed) > 0 then
        perform hairspring.nudge(freed);
    end if;
    return ids;
end $$;

create type hairspring.letter as (run_id bigint, is_control boolean, entry bytea);

-- Appends letters to the journals of runs that no runner holds, and wakes them. Returns those runs. A run that is waiting
-- to be claimed can be written to only under admission's lock, or the claim could miss the letter.
create function hairspring.deliver(letters hairspring.letter[], admission_locked boolean) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places hairspring.place[];
    ids bigint[];
begin
    with bundles as materialized (
        select run_id, bool_or(is_control) as controls, string_agg(entry, '' order by ordinality) as entries,
               (select ctid from hairspring.live_runs
                where id = run_id and (stage in ('sleeping', 'paused') or admission_locked and stage <> 'running')
                for update skip locked) as place
        from unnest(letters) with ordinality group by run_id
    ), written as (
        update hairspring.live_runs r
        set stage = case when r.stage = 'sleeping' or r.stage = 'paused' and b.controls then 'resumable' else r.stage end,
            due_at = case when r.stage <> 'sleeping' then r.due_at end,
            fence = r.fence + 1, journaled = true, weight = r.weight + octet_length(b.entries)
        from bundles b where r.ctid = b.place
        returning r.id, r.trigger_id, r.stage, r.fence, b.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from written
    )
    select array_agg((id, trigger_id, stage, null)::hairspring.place) filter (where stage = 'resumable'), coalesce(array_agg(id), '{}')
    into places, ids from written;
    perform hairspring.nudge(places);
    return ids;
end $$;

-- What cannot be delivered at once waits in `mail`, for the run's runner or for admission.
create function hairspring.send_mail(letters hairspring.letter[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    -- A letter must not overtake one that is waiting.
    delivered bigint[] := hairspring.deliver(array(
        select l from unnest(letters) l where (select true from hairspring.mail where run_id = l.run_id limit 1) is null), false);
begin
    insert into hairspring.mail (run_id, is_control, entry) select * from unnest(letters) l where l.run_id <> all(delivered);
end $$;

create function hairspring.request_stops(ids bigint[], why text, kill boolean) returns void language plpgsql as $$
begin
    insert into hairspring.stops (run_id, reason, kills) select distinct unnest(ids), why, kill order by 1
    on conflict (run_id) do update set kills = true, sent = false where excluded.kills;
end $$;

-- Mails the stops that are owed to these started runs.
create function hairspring.send_stops(ids bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    letters hairspring.letter[];
begin
    with owed as (
        update hairspring.stops set sent = true
        where ctid = any(array(select ctid from hairspring.stops where run_id = any(ids) and not sent for update skip locked))
        returning run_id, json_build_object('state', case when kills then 'kill' else 'stop' end, 'error', reason) as entry
    )
    select array(select (run_id, true, convert_to(entry::text || E'\n', 'UTF8'))::hairspring.letter from owed) into letters;
    perform hairspring.send_mail(letters);
end $$;

create type hairspring.emission as (run_id bigint, event hairspring.new_event);

create function hairspring.emit_events(emissions hairspring.emission[], recorded bigint[]) returns void language plpgsql as $$
declare
    events hairspring.new_event[] := array(select e.event from unnest(emissions) e where e.run_id = any(recorded));
begin
    if cardinality(events) > 0 then
        perform hairspring.accept_events(events, 9223372036854775807);
    end if;
end $$;

create type hairspring.new_deadline as (run_id bigint, seconds float8, kills boolean);

create function hairspring.set_deadlines(wanted hairspring.new_deadline[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.deadlines
    select d.run_id, r.started_at + d.seconds * interval '1 second', d.kills
    from unnest(wanted) d, lateral (select started_at from hairspring.live_runs where id = d.run_id offset 0) r
    where d.run_id = any(recorded);
end $$;

-- A runner's results, and the mail that it has read into them. A run that has other mail stays with the runner, which
-- must read that before the run may end, sleep or take another step. `recorded` is the runs whose fence held; `going_on`
-- those that are still the runner's; `made_room` says that a waiting run may now be able to start.
create function hairspring.record_moves(moves hairspring.move[], read_mail bigint[],
                                        out recorded bigint[], out going_on bigint[], out with_mail bigint[], out made_room boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places hairspring.place[];
begin
    if exists (select from hairspring.stops where not sent) then
        perform hairspring.send_stops(array(select id from unnest(moves)));
    end if;
    with_mail := '{}';
    if exists (select from hairspring.mail) then
        with_mail := array(
            select distinct run_id from hairspring.mail where run_id = any(array(select id from unnest(moves))) and id <> all(read_mail));
        moves := array(
            select case when m.id = any(with_mail) and m.stage <> 'resumable'
                        then (m.id, m.fence, 'running', null, null, m.entries)::hairspring.move else m end
            from unnest(moves) m);
    end if;
    with moved as (
        update hairspring.live_runs r
        set stage = m.stage, fence = r.fence + 1, reason = m.reason, due_at = to_timestamp(m.due_at),
            runner_id = case when m.stage = 'running' then r.runner_id end,
            journaled = r.journaled or m.entries <> '', weight = r.weight + octet_length(m.entries)
        from (select m.*, (select ctid from hairspring.live_runs where id = m.id) as place from unnest(moves) m
              where m.stage < 'succeeded' offset 0) m
        where r.ctid = m.place and r.fence = m.fence
        returning r.id, r.trigger_id, r.stage, r.fence, m.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from moved where entries <> ''
    )
    select array_agg((id, trigger_id, stage, null)::hairspring.place) filter (where stage = 'resumable'),
           array_agg(id), coalesce(array_agg(id) filter (where stage = 'running'), '{}')
    into places, recorded, going_on from moved;
    if places is not null then
        perform hairspring.nudge(places);
    end if;
    recorded := recorded || hairspring.end_runs(moves);
    if cardinality(read_mail) > 0 then
        delete from hairspring.mail where run_id = any(recorded) and id = any(read_mail);
    end if;
    made_room := exists (select from hairspring.mail) or exists (select from hairspring.nudges) or exists (select from hairspring.key_nudges)
                 or exists (select from hairspring.verdicts) or (select concurrency is not null from hairspring.installation);
end $$;

-- Hands back the runs of runners that are gone, and those of this runner that it does not know it holds.
create function hairspring.release_runs(runner uuid, held bigint[]) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    places hairspring.place[];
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
    select array(select (id, trigger_id, stage, null)::hairspring.place from released) into places;
    perform hairspring.nudge(places);
    return cardinality(places);
end $$;

-- Where the search for runs that have waited too long goes on, and when.
create table hairspring.queue_watch (
    stage hairspring.stage primary key,
    after integer not null default 0,
    next_at timestamptz not null default '-infinity'
) with (fillfactor = 10);
insert into hairspring.queue_watch (stage) values ('queued'), ('ready');

create table hairspring.queue_alerts (
    trigger_id integer primary key,
    raised_at timestamptz not null
);

-- Raises queue_time_exceeded, at most hourly for a trigger. Admission cannot: it visits neither a full key nor any lane
-- while a shared limit is reached. Each second this looks at the oldest waiting run of a few hundred triggers.
create function hairspring.watch_queues(moment timestamptz) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    watch hairspring.queue_watch;
    oldest bigint;
begin
    for watch in select * from hairspring.queue_watch where stage in ('queued', 'ready') and next_at <= moment loop
        for i in 1..200 loop
            select trigger_id, id into watch.after, oldest from hairspring.live_runs
            where stage = watch.stage and trigger_id > watch.after order by trigger_id, id limit 1;
            exit when not found;
            -- The second of grace lets admission say first that it is a calendar or maintenance that holds the lane.
            continue when not exists (
                select from hairspring.triggers t
                where t.id = watch.after and oldest / 1e6 + (t.policy).patience + 1 <= date_part('epoch', moment)
                  and not t.paused and t.deleted_at is null);
            continue when exists (select from hairspring.failures where trigger_id = watch.after and paused)
                or (select held_by from hairspring.lanes where trigger_id = watch.after and stage = 'ready') in ('calendar', 'maintenance')
                or (select raised_at from hairspring.queue_alerts where trigger_id = watch.after) > moment - interval '1 hour';
            insert into hairspring.queue_alerts values (watch.after, moment) on conflict (trigger_id) do update set raised_at = moment;
            insert into hairspring.incidents (kind, trigger_id, detail)
            values ('queue_time_exceeded', watch.after, format('Run %s has waited longer than max_queue_time, and is now urgent.', oldest));
        end loop;
        update hairspring.queue_watch set after = coalesce(watch.after, 0), next_at = moment + interval '900 ms' where stage = watch.stage;
    end loop;
end $$;

-- Wakes up to `batch` runs whose delay or sleep is over, and ends as many whose ttl is.
create function hairspring.run_timers(batch integer, out woken integer, out expired integer, out next_in float8)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    moment timestamptz;
    mark timestamptz := (select watermark from hairspring.evaluator);
    places hairspring.place[];
    to_kill bigint[];
    to_stop bigint[];
begin
    -- One clock at a time, so that delayed runs are released in their order.
    perform pg_advisory_xact_lock(hashtext('hairspring'), hashtext('timers'));
    moment := clock_timestamp();
    with due as (
        update hairspring.live_runs
        set stage = case when stage = 'sleeping' then 'resumable' when key_hash is null then 'ready' else 'queued' end::hairspring.stage,
            due_at = null
        where id = any(
            array(select id from hairspring.live_runs where not guarded and due_at <= moment
                  order by due_at limit batch for update skip locked)
            || array(select id from hairspring.live_runs where guarded and due_at <= least(moment, mark)
                     order by due_at limit batch for update skip locked))
        returning id, trigger_id, stage, key_hash
    )
    select array(select (id, trigger_id, stage, key_hash)::hairspring.place from due) into places;
    perform hairspring.nudge(places);
    woken := cardinality(places);

    expired := cardinality(hairspring.end_runs(array(
        select (id, fence, 'expired', 'it could not start within its ttl', null, '')::hairspring.move
        from hairspring.live_runs where expires_at <= moment order by expires_at limit batch for update skip locked)));
    perform hairspring.watch_queues(moment);

    with due as (
        delete from hairspring.deadlines
        where ctid = any(array(select ctid from hairspring.deadlines where due_at <= moment order by due_at limit batch))
        returning *
    )
    select woken + count(*), array_agg(run_id) filter (where kills), array_agg(run_id) filter (where not kills)
    into woken, to_kill, to_stop from due;
    perform hairspring.request_stops(to_kill, 'its stop_after ran out', true), hairspring.request_stops(to_stop, 'its stop_after ran out', false);

    next_in := date_part('epoch', least(
        (select min(due_at) from hairspring.deadlines),
        (select min(due_at) from hairspring.live_runs where not guarded),
        (select greatest(min(due_at), moment + interval '50 ms') from hairspring.live_runs where guarded having min(due_at) is not null),
        (select min(expires_at) from hairspring.live_runs)) - clock_timestamp());
end $$;

-- Stops up to `batch` pending runs of deleted triggers, and then forgets what their gates held.
create function hairspring.sweep_deleted(batch integer) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    gone integer[];
begin
    if cardinality(hairspring.end_runs(array(
        select (r.id, r.fence, 'stopped', 'its trigger was deleted', null, '')::hairspring.move
        from hairspring.triggers t, lateral (
            select id, fence from hairspring.live_runs
            where stage in ('delayed', 'parked', 'queued', 'ready') and trigger_id = t.id limit batch for update skip locked) r
        where t.deleted_at is not null and not t.swept limit batch))) > 0 then
        return true;
    end if;
    -- A commit that was under way at the deletion may still add rows, but not for longer than its statement timeout.
    gone := array(select id from hairspring.triggers where deleted_at < now() - interval '1 minute' and not swept limit batch);
    delete from hairspring.marks where ctid = any(array(select ctid from hairspring.marks where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.windows where ctid = any(array(select ctid from hairspring.windows where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.held_events where id = any(array(select id from hairspring.held_events where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    delete from hairspring.streaks where ctid = any(array(select ctid from hairspring.streaks where trigger_id = any(gone) limit batch));
    if found then return true; end if;
    update hairspring.triggers t set swept = true
    where id = any(gone)
      and not exists (select from hairspring.live_runs where stage in ('delayed', 'parked', 'queued', 'ready') and trigger_id = t.id);
    return false;
end $$;
