-- What the overview shows: which services are alive, and a short history that is counted as work goes by.

-- A replica that starts again at the same address takes its old row. One that stops cleanly removes it.
create table hairspring.replicas (
    service text not null,
    address text not null,
    version text not null,
    started_at timestamptz not null,
    seen_at timestamptz not null,
    fault text,
    primary key (service, address)
) with (fillfactor = 10);

-- Runs that became live ('fired', 'retried') or ended (their state) since the last sample. Writers only append.
create table hairspring.flows (
    kind text not null,
    runs bigint not null,
    trigger_ids integer[]  -- of each run that became live
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create table hairspring.live_tallies (trigger_id integer primary key, runs bigint not null) with (fillfactor = 50);

-- Summed, each trigger's live runs, exactly and without reading them.
create view hairspring.live_counts as
select * from hairspring.live_tallies
union all select unnest(trigger_ids), 1 from hairspring.flows
union all select trigger_id, -runs from hairspring.new_tallies where runs > 0;

create function hairspring.count_in_stage(of_trigger integer, of_stage hairspring.stage, most integer) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select count(*) from (select from hairspring.live_runs where stage = of_stage and trigger_id = of_trigger limit most) head);
end $$;

create table hairspring.sampler (
    only_row boolean primary key default true check (only_row),
    sampled_at timestamptz,
    unfinished bigint not null default 0,
    positions jsonb not null default '{}'  -- where the evaluator stood in each stream
) with (fillfactor = 10);
insert into hairspring.sampler default values;

-- The number of live runs, exactly and without reading them.
create view hairspring.unfinished as
select (select unfinished from hairspring.sampler)
       + (select coalesce(sum(case when kind in ('fired', 'retried') then runs else -runs end), 0) from hairspring.flows)::bigint
       - (select coalesce(sum(runs), 0) from hairspring.new_tallies where runs > 0)::bigint as runs;

create view hairspring.positions as
select '' as stream, sequence from hairspring.evaluator union all select stream, sequence from hairspring.stream_positions;

-- Only the shared limits that are set.
create view hairspring.limit_usage as
select 'concurrency' as name, concurrency as most, hairspring.count_started(null, concurrency) as used
from hairspring.installation where concurrency is not null
union all
select (array['per_second', 'per_minute', 'per_hour'])[i], rates[i],
       rates[i] - (hairspring.allowance(0, array_fill(null::integer, array[i - 1]) || rates[i], now())).room
from hairspring.installation, generate_series(1, 3) i where rates[i] is not null;

-- Each sample is added to one row of every step. Counts are summed, and levels keep their highest.
create table hairspring.samples (
    step integer not null,
    at timestamptz not null,
    seconds float8 not null,
    events bigint not null,
    fired bigint not null,
    succeeded bigint not null,
    failed bigint not null,
    stopped bigint not null,
    expired bigint not null,
    skipped bigint not null,
    unfinished bigint not null,
    unread bigint not null,
    lag float8 not null,
    concurrency_used float8,
    rate_used float8,
    primary key (step, at)
) with (fillfactor = 70);

-- Does nothing if another clock has sampled within `pause` seconds.
create function hairspring.take_sample(steps integer[], kept integer, pause float8, now_unread bigint, now_lag float8) returns void
language plpgsql as $$
declare
    last hairspring.sampler;
    reached jsonb;
begin
    select * into last from hairspring.sampler
    where sampled_at is null or sampled_at not between now() - pause * interval '1 second' and now() + interval '1 minute'
    for update skip locked;
    if not found then
        return;
    end if;
    reached := (select jsonb_object_agg(stream, sequence) from hairspring.positions);
    with drained as (
        delete from hairspring.flows returning *
    ), entered as (
        insert into hairspring.live_tallies as t select id, count(*) from drained, unnest(trigger_ids) id group by 1 order by 1
        on conflict (trigger_id) do update set runs = t.runs + excluded.runs
    ), moved as (
        update hairspring.sampler set sampled_at = now(), positions = reached, unfinished = unfinished + (
            select coalesce(sum(case when kind in ('fired', 'retried') then runs else -runs end), 0) from drained)
    ), counts as (
        select jsonb_object_agg(kind, runs) as of from (select kind, sum(runs) as runs from drained group by 1) d
    ), sample as materialized (
        select greatest(pause, date_part('epoch', now() - last.sampled_at)),
               -- A stream that is new, or was replaced, counts from here on.
               (select sum(greatest(0, value::bigint - (last.positions -> key)::bigint)) from jsonb_each(reached)),
               coalesce((of -> 'fired')::bigint, 0), coalesce((of -> 'succeeded')::bigint, 0), coalesce((of -> 'failed')::bigint, 0),
               coalesce((of -> 'stopped')::bigint, 0), coalesce((of -> 'expired')::bigint, 0), coalesce((of -> 'skipped')::bigint, 0),
               (select runs from hairspring.unfinished), now_unread, now_lag, used.*
        from counts, (select max(used::float8 / most) filter (where name = 'concurrency') as of_concurrency,
                             max(used::float8 / most) filter (where name <> 'concurrency') as of_rate
                      from hairspring.limit_usage) used
    )
    insert into hairspring.samples as s
    select size, date_bin(size * interval '1 second', now(), 'epoch'), sample.* from unnest(steps) size, sample
    on conflict (step, at) do update
    set seconds = s.seconds + excluded.seconds, events = s.events + excluded.events, fired = s.fired + excluded.fired,
        succeeded = s.succeeded + excluded.succeeded, failed = s.failed + excluded.failed, stopped = s.stopped + excluded.stopped,
        expired = s.expired + excluded.expired, skipped = s.skipped + excluded.skipped,
        unfinished = greatest(s.unfinished, excluded.unfinished), unread = greatest(s.unread, excluded.unread),
        lag = greatest(s.lag, excluded.lag), concurrency_used = greatest(s.concurrency_used, excluded.concurrency_used),
        rate_used = greatest(s.rate_used, excluded.rate_used);
    if date_trunc('minute', now()) > date_trunc('minute', last.sampled_at) then
        delete from hairspring.samples where at < now() - kept * step * interval '1 second';
        delete from hairspring.replicas where seen_at < now() - interval '1 hour';
    end if;
end $$;
