-- Admission: which waiting runs start now. It never scans a backlog; it visits lanes, and each lane knows where its
-- first run is. Only admit() writes these tables, under one lock, which is what makes limits hold across runners.

-- A trigger has a lane for its ready runs and one for its resumable runs, each only while it has any.
create table hairspring.lanes (
    trigger_id integer not null,
    stage hairspring.stage not null,
    floor bigint not null,  -- no run of the lane has a lower id, so a scan passes no dead index entries
    next_at timestamptz not null,  -- a served lane goes to the back; a throttled one sleeps; a paused one has infinity
    primary key (trigger_id, stage)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index lanes_due on hairspring.lanes (stage, next_at);

-- Starts under a rate limit, as a running total, so that any window is the difference of two rows.
create table hairspring.starts (
    scope bigint not null,  -- a trigger's id, or 0 for the shared limit
    started_at timestamptz not null,
    total_before bigint not null,
    total_after bigint not null,
    expires_at timestamptz not null,
    primary key (scope, started_at)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);
create index starts_by_expiry on hairspring.starts (expires_at);

-- How many more may start at this moment, and if none, when that changes.
create type hairspring.allowance as (room integer, opens_at timestamptz);

create function hairspring.allowance(of_scope bigint, rates integer[], moment timestamptz) returns hairspring.allowance
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    spans constant interval[] := array['1 second', '1 minute', '1 hour'];
    oldest hairspring.starts;
    total bigint;
    used bigint;
    room integer := 2147483647;
    opens_at timestamptz;
begin
    if rates is null then
        return (room, opens_at);
    end if;
    total := coalesce((select total_after from hairspring.starts where scope = of_scope order by started_at desc limit 1), 0);
    for i in 1..3 loop
        continue when rates[i] is null;
        select * into oldest from hairspring.starts
        where scope = of_scope and started_at >= moment - spans[i] order by started_at limit 1;
        used := coalesce(total - oldest.total_before, 0);
        room := least(room, greatest(rates[i] - used, 0));
        if used >= rates[i] then
            opens_at := greatest(opens_at, oldest.started_at + spans[i] + interval '1 microsecond');
        end if;
    end loop;
    return (room, opens_at);
end $$;

create function hairspring.longest_span(rates integer[]) returns interval language sql immutable
return case when rates[3] is not null then interval '1 hour' when rates[2] is not null then interval '1 minute' else interval '1 second' end;

create function hairspring.count_starts(of_scope bigint, rates integer[], moment timestamptz, started bigint) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    latest hairspring.starts;
begin
    select * into latest from hairspring.starts where scope = of_scope order by started_at desc limit 1;
    moment := greatest(moment, latest.started_at + interval '1 microsecond');  -- in case the clock stepped back
    insert into hairspring.starts values (
        of_scope, moment, coalesce(latest.total_after, 0), coalesce(latest.total_after, 0) + started,
        moment + hairspring.longest_span(rates) + interval '1 second');
end $$;

-- A run's payload comes with it unless it is heavy: a runner fetches those as its memory allows.
create type hairspring.claim as (
    id bigint, trigger_id integer, version_id bigint, fence integer, weight integer, key text,
    firing bytea, event bytea, journal bytea, next_in float8
);

create function hairspring.journal_of(run bigint) returns bytea language plpgsql stable set enable_seqscan = off as $$
begin
    return (select string_agg(entries, '' order by fence) from hairspring.journals where run_id = run);
end $$;

-- Starts up to `batch` runs for a runner that has `free` slots. A trigger that already holds some of the runner's
-- slots gets at most half of the difference, so that one with a dead target never takes them all.
-- The last row has no id, and says in how many seconds a call could next start something.
create function hairspring.admit(runner uuid, batch integer, free integer, holders integer[], held integer[], heavy integer)
returns setof hairspring.claim
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    shared_rates integer[] := (select rates from hairspring.installation);
    shared hairspring.allowance;
    sated integer[] := array(select t from unnest(holders, held) h(t, n) where n >= free);
    resuming integer[];
    starting integer[];
    resume_share integer;
    start_share integer;
    chosen bigint[];
    started bigint;
    counted bigint;
    last hairspring.claim;
begin
    if not exists (select from hairspring.runners where id = runner) then
        return;
    end if;
    perform pg_advisory_xact_lock(hashtext('hairspring'), hashtext('admission'));
    moment := clock_timestamp();

    with drained as (delete from hairspring.nudges returning *)
    insert into hairspring.lanes as lane
    select n.trigger_id, d.stage, min(n.floor), moment
    from drained d, unnest(d.trigger_ids, d.floors) n(trigger_id, floor) group by 1, 2
    on conflict (trigger_id, stage) do update
    set floor = excluded.floor, next_at = case when excluded.floor = 0 then least(lane.next_at, moment) else lane.next_at end
    where excluded.floor < lane.floor or excluded.floor = 0;

    shared := hairspring.allowance(0, shared_rates, moment);
    resuming := array(select trigger_id from hairspring.lanes
                      where stage = 'resumable' and next_at <= moment and trigger_id <> all(sated)
                      order by next_at limit (batch + 1) / 2);
    starting := array(select trigger_id from hairspring.lanes
                      where stage = 'ready' and next_at <= moment and trigger_id <> all(sated)
                      order by next_at limit least(batch - cardinality(resuming), shared.room));

    if cardinality(resuming) + cardinality(starting) > 0 then
        resume_share := batch / (cardinality(resuming) + cardinality(starting));
        start_share := least(resume_share, shared.room / greatest(cardinality(starting), 1));

        with due as (
            select unnest(resuming) as trigger_id, 'resumable'::hairspring.stage as stage, resume_share as share
            union all
            select unnest(starting), 'ready', start_share
        ), budgeted as materialized (
            select due.*, t.rates, due.stage = 'ready' and (t.paused or t.deleted_at is not null) as closed,
                   case when due.stage = 'ready' and t.rates is not null
                        then hairspring.allowance(t.id, t.rates, moment) end as allowance,
                   (free - coalesce(held[array_position(holders, t.id)], 0) + 1) / 2 as slots
            from due join hairspring.triggers t on t.id = due.trigger_id
        ), served as materialized (
            -- One more id than the lane may start: it becomes the floor, and without it the lane is empty.
            select b.*, quota.take, array(
                select r.id from hairspring.live_runs r
                where r.stage = b.stage and r.trigger_id between b.trigger_id and b.trigger_id and r.id >= lane.floor
                  and (r.expires_at is null or r.expires_at > moment)
                order by r.trigger_id, r.id limit quota.take + 1) as ids  -- the range keeps this on the lane index
            from budgeted b join hairspring.lanes lane using (trigger_id, stage),
                 lateral (select case when b.closed then 0 else least(b.share, b.slots, (b.allowance).room) end as take) quota
        ), emptied as (
            delete from hairspring.lanes lane using served s
            where lane.trigger_id = s.trigger_id and lane.stage = s.stage and cardinality(s.ids) <= s.take
        ), advanced as (
            update hairspring.lanes lane
            set floor = s.ids[s.take + 1],
                next_at = case when s.closed then 'infinity' else coalesce((s.allowance).opens_at, moment + interval '1 microsecond') end
            from served s
            where lane.trigger_id = s.trigger_id and lane.stage = s.stage and cardinality(s.ids) > s.take
        )
        select array(select unnest(ids[1:take]) from served),
               (select sum(least(take, cardinality(ids))) from served where stage = 'ready'),
               (select count(hairspring.count_starts(trigger_id, rates, moment, least(take, cardinality(ids))))
                from served where stage = 'ready' and rates is not null and least(take, cardinality(ids)) > 0)
        into chosen, started, counted;

        if shared_rates is not null and started > 0 then
            perform hairspring.count_starts(0, shared_rates, moment, started);
        end if;

        return query
        update hairspring.live_runs r
        set stage = 'running', runner_id = runner, fence = fence + 1, reason = null,
            started_at = coalesce(started_at, moment), expires_at = null
        where r.id = any(chosen)
        returning r.id, r.trigger_id, r.version_id, r.fence, r.weight, r.key,
                  case when r.weight < heavy then r.firing end,
                  case when r.weight < heavy and r.body_id is not null
                       then (select b.event from hairspring.bodies b where b.id = r.body_id) end,
                  case when r.weight < heavy and r.journaled then hairspring.journal_of(r.id) end,
                  null::float8;
    end if;

    select least(
        (select min(next_at) from hairspring.lanes where stage = 'resumable' and trigger_id <> all(sated)),
        (select greatest(min(next_at), shared.opens_at) from hairspring.lanes
         where stage = 'ready' and trigger_id <> all(sated) having min(next_at) is not null),
        moment + interval '1 minute')
    into moment;
    last.next_in := date_part('epoch', moment - clock_timestamp());
    return next last;
end $$;
