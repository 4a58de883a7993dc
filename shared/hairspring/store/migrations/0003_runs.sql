-- Runs. Nothing writes to these tables but the functions in these migrations; runs/states.py draws their moves.

create type hairspring.stage as enum (
    'delayed', 'ready', 'running', 'sleeping', 'resumable',
    'succeeded', 'failed', 'stopped', 'expired', 'skipped'
);

create table hairspring.live_runs (
    id bigint primary key,  -- microseconds since 1970, made unique by the evaluator
    version_id bigint not null,
    body_id bigint,
    created_at timestamptz not null default now(),
    due_at timestamptz,
    expires_at timestamptz,
    started_at timestamptz,
    trigger_id integer not null,
    stage hairspring.stage not null,
    fence integer not null default 0,  -- rises with every claim and record, so that a late or repeated one is refused
    weight integer not null,  -- bytes that a runner loads to carry on with it
    journaled boolean not null default false,
    runner_id uuid,
    key text,
    event_id text,
    reason text,
    firing bytea not null,
    constraint live_runs_are_consistent check (
        stage < 'succeeded' and (stage = 'running') = (runner_id is not null)
        and (stage in ('delayed', 'sleeping')) = (due_at is not null)
    )
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);
create index live_runs_by_lane on hairspring.live_runs (stage, trigger_id, id);
create index live_runs_due on hairspring.live_runs (due_at) where due_at is not null;
create index live_runs_expiring on hairspring.live_runs (expires_at) where expires_at is not null;
create index live_runs_by_body on hairspring.live_runs (body_id) where body_id is not null;

-- The journal of a live run, in the pieces that it was recorded in.
create table hairspring.journals (
    run_id bigint not null,
    fence integer not null,
    entries bytea not null,
    primary key (run_id, fence)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);

-- One partition for each UTC day.
create table hairspring.finished_runs (
    id bigint not null,
    version_id bigint not null,
    body_id bigint,
    created_at timestamptz not null,
    started_at timestamptz,
    finished_at timestamptz not null,
    trigger_id integer not null,
    stage hairspring.stage not null,
    fence integer not null,
    key text,
    event_id text,
    reason text,
    firing bytea not null,
    journal bytea not null
) partition by range (finished_at);
create index finished_runs_by_id on hairspring.finished_runs (stage, id);
create index finished_runs_by_trigger on hairspring.finished_runs (stage, trigger_id, id);
create index finished_runs_by_body on hairspring.finished_runs (body_id) where body_id is not null;

-- A large event, stored once for all of its runs.
create table hairspring.bodies (
    id bigint primary key,
    check_at timestamptz not null default now(),  -- retention counts from here, and restarts if a run still needs it
    event bytea not null
);
create index bodies_by_check on hairspring.bodies (check_at);

-- How many runs each trigger has finished in its life. Retention does not lower these.
create table hairspring.tallies (
    trigger_id integer not null,
    stage hairspring.stage not null,
    runs bigint not null,
    primary key (trigger_id, stage)
) with (fillfactor = 50);

create table hairspring.runners (
    id uuid primary key,
    expires_at timestamptz not null
) with (fillfactor = 10);

-- Tells admission that lanes have work from these ids on. A floor of 0 says that the trigger itself has changed.
create table hairspring.nudges (
    stage hairspring.stage not null,
    trigger_ids integer[] not null,
    floors bigint[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create type hairspring.place as (id bigint, trigger_id integer, stage hairspring.stage);

create function hairspring.nudge(places hairspring.place[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.nudges
    select stage, array_agg(trigger_id), array_agg(floor)
    from (select stage, trigger_id, min(id) as floor from unnest(places) where stage in ('ready', 'resumable') group by 1, 2) lanes
    group by stage;
end $$;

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
begin
    perform hairspring.open_partition((moment at time zone 'UTC')::date);
    with ended as (
        delete from hairspring.live_runs r using unnest(moves) m
        where r.id = m.id and r.fence = m.fence and m.stage >= 'succeeded'
        returning r.id, r.version_id, r.body_id, r.created_at, r.started_at, r.trigger_id, m.stage, r.fence,
                  r.key, r.event_id, m.reason, r.firing, r.journaled, m.entries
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
        insert into hairspring.tallies as t
        select trigger_id, stage, count(*) from ended group by 1, 2 order by 1, 2
        on conflict (trigger_id, stage) do update set runs = t.runs + excluded.runs
    )
    select array(select id from ended) into ids;
    return ids;
end $$;

create type hairspring.emission as (run_id bigint, event hairspring.new_event);

-- A runner's results. Returns the runs whose fence held; only their events are emitted.
create function hairspring.record_moves(moves hairspring.move[], emissions hairspring.emission[]) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places hairspring.place[];
    recorded bigint[];
    events hairspring.new_event[];
begin
    with moved as (
        update hairspring.live_runs r
        set stage = m.stage, fence = r.fence + 1, reason = m.reason, due_at = to_timestamp(m.due_at),
            runner_id = case when m.stage = 'running' then r.runner_id end,
            journaled = r.journaled or m.entries <> '', weight = r.weight + octet_length(m.entries)
        from unnest(moves) m
        where r.id = m.id and r.fence = m.fence and m.stage < 'succeeded'
        returning r.id, r.trigger_id, r.stage, r.fence, m.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from moved where entries <> ''
    )
    select array_agg((id, trigger_id, stage)::hairspring.place), array_agg(id) into places, recorded from moved;
    if places is not null then
        perform hairspring.nudge(places);
    end if;
    recorded := recorded || hairspring.end_runs(moves);
    events := array(select e.event from unnest(emissions) e where e.run_id = any(recorded));
    if cardinality(events) > 0 then
        perform hairspring.accept_events(events, 9223372036854775807);
    end if;
    return recorded;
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
            where r.stage = 'running'
              and case when runner is null then not exists (select from hairspring.runners where id = r.runner_id)
                       else r.runner_id = runner and r.id <> all(held) end
            for update skip locked))
        returning id, trigger_id, stage
    )
    select array(select (id, trigger_id, stage)::hairspring.place from released) into places;
    perform hairspring.nudge(places);
    return cardinality(places);
end $$;

-- Wakes up to `batch` runs whose delay or sleep is over, and ends as many whose ttl is.
create function hairspring.run_timers(batch integer, out woken integer, out expired integer, out next_in float8)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    moment timestamptz := clock_timestamp();
    places hairspring.place[];
    moves hairspring.move[];
begin
    with due as (
        update hairspring.live_runs
        set stage = case stage when 'delayed' then 'ready' else 'resumable' end::hairspring.stage, due_at = null
        where id = any(array(
            select id from hairspring.live_runs where due_at <= moment order by due_at limit batch for update skip locked))
        returning id, trigger_id, stage
    )
    select array(select (id, trigger_id, stage)::hairspring.place from due) into places;
    perform hairspring.nudge(places);
    woken := cardinality(places);

    moves := array(
        select (id, fence, 'expired', 'it could not start within its ttl', null, '')::hairspring.move
        from hairspring.live_runs where expires_at <= moment order by expires_at limit batch for update skip locked);
    expired := case when cardinality(moves) > 0 then cardinality(hairspring.end_runs(moves)) else 0 end;

    next_in := date_part('epoch', least((select min(due_at) from hairspring.live_runs),
                                        (select min(expires_at) from hairspring.live_runs)) - clock_timestamp());
end $$;

-- Stops up to `batch` pending runs of deleted triggers.
create function hairspring.stop_orphans(batch integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    moves hairspring.move[];
begin
    moves := array(
        select (r.id, r.fence, 'stopped', 'its trigger was deleted', null, '')::hairspring.move
        from hairspring.triggers t, lateral (
            select id, fence from hairspring.live_runs
            where stage in ('delayed', 'ready') and trigger_id = t.id limit batch for update skip locked) r
        where t.deleted_at is not null and not t.swept limit batch);
    if cardinality(moves) > 0 then
        return cardinality(hairspring.end_runs(moves));
    end if;
    -- A commit that was under way at the deletion may still add runs, but not for longer than its statement timeout.
    update hairspring.triggers t set swept = true
    where deleted_at < now() - interval '1 minute' and not swept
      and not exists (select from hairspring.live_runs where stage in ('delayed', 'ready') and trigger_id = t.id);
    return 0;
end $$;

-- Live and finished runs in one shape, for reading. Here `weight` leaves out an event that is stored apart.
create view hairspring.live_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       null::timestamptz as finished_at, due_at, firing, null::bytea as journal,
       weight - coalesce((select octet_length(event) from hairspring.bodies b where b.id = body_id), 0) as weight
from hairspring.live_runs;

create view hairspring.finished_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       finished_at, null::timestamptz as due_at, firing, journal, octet_length(firing) + octet_length(journal) as weight
from hairspring.finished_runs;
