-- What the overview shows: which services are alive, and a short history that is counted as work goes by.

-- The number of live runs, exactly and without reading them.
create view fn.unfinished as
select (select unfinished from hairspring.sampler)
       + (select coalesce(sum(case when kind in ('fired', 'retried') then runs else -runs end), 0) from hairspring.run_count_changes)::bigint
       - (select coalesce(sum(runs), 0) from hairspring.new_finished_counts where runs > 0)::bigint as runs;

create view fn.positions as
select '' as stream, sequence from hairspring.evaluator union all select stream, sequence from hairspring.stream_positions;

-- Only the shared limits that are set.
create view fn.limit_usage as
select 'concurrency' as name, concurrency as most, fn.count_started(null, concurrency) as used
from hairspring.installation where concurrency is not null
union all
select (array['per_second', 'per_minute', 'per_hour'])[i], rates[i],
       rates[i] - (fn.rate_allowance(0, array_fill(null::integer, array[i - 1]) || rates[i], now())).room
from hairspring.installation, generate_series(1, 3) i where rates[i] is not null;

-- Does nothing if another clock has sampled within `pause` seconds.
create function fn.take_sample(steps integer[], kept integer, pause float8, now_unread bigint, now_lag float8) returns void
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
    reached := (select jsonb_object_agg(stream, sequence) from fn.positions);
    with drained as (
        delete from hairspring.run_count_changes returning *
    ), entered as (
        insert into hairspring.live_counts as t select id, count(*) from drained, unnest(trigger_ids) id group by 1 order by 1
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
               (select runs from fn.unfinished), now_unread, now_lag, used.*
        from counts, (select max(used::float8 / most) filter (where name = 'concurrency') as of_concurrency,
                             max(used::float8 / most) filter (where name <> 'concurrency') as of_rate
                      from fn.limit_usage) used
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
