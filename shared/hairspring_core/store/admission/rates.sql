-- Rate limits: sliding windows over a log of starts. Only admission writes here.

-- How many more may start at this moment, and when the oldest start leaves the fullest window.
create type fn.allowance as (room integer, opens_at timestamptz);

create function fn.rate_allowance(of_scope bigint, rates integer[], moment timestamptz) returns fn.allowance
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    spans constant interval[] := array['1 second', '1 minute', '1 hour'];
    oldest hairspring.rate_log;
    total bigint;
    used bigint;
    room integer := 2147483647;
    opens_at timestamptz;
begin
    if rates is null then
        return (room, opens_at);
    end if;
    total := (select total_after from hairspring.rate_log where scope = of_scope order by started_at desc limit 1);
    if total is null then
        return (least(rates[1], rates[2], rates[3]), opens_at);
    end if;
    for i in 1..3 loop
        continue when rates[i] is null;
        select * into oldest from hairspring.rate_log
        where scope = of_scope and started_at >= moment - spans[i] order by started_at limit 1;
        used := coalesce(total - oldest.total_before, 0);
        room := least(room, greatest(rates[i] - used, 0));
        if used >= rates[i] then
            opens_at := greatest(opens_at, oldest.started_at + spans[i] + interval '1 microsecond');
        end if;
    end loop;
    return (room, opens_at);
end $$;

create type fn.started as (scope bigint, rates integer[], runs bigint);

-- Each scope may appear once.
create function fn.count_starts(counts fn.started[], moment timestamptz) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.rate_log
    select c.scope, greatest(moment, latest.started_at + interval '1 microsecond'),  -- in case the clock stepped back
           coalesce(latest.total_after, 0), coalesce(latest.total_after, 0) + c.runs,
           moment + case when c.rates[3] is not null then 3601 when c.rates[2] is not null then 61 else 2 end * interval '1 second'
    from unnest(counts) c left join lateral (
        select * from hairspring.rate_log s where s.scope = c.scope order by s.started_at desc limit 1) latest on true;
end $$;
