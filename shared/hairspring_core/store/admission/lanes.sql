-- Lanes: where each trigger's waiting runs begin, and what holds them back. These functions run under admission's lock.

-- What a runner has worked out from calendars and maintenance schedules, as of `revision`.
create type fn.closures as (
    revision bigint, closed_calendars text[], calendars_open_at float8[], maintenance_from float8, maintenance_until float8,
    unreadable_calendars text[]
);

create type fn.hold as (room integer, until timestamptz, cause text);

create function fn.count_started(members integer[], most integer) returns integer
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    if members is null then
        return (select count(*) from (select from hairspring.live_runs where stage >= 'running' and trigger_id > 0 and not is_test limit most) r);
    end if;
    return (select count(*) from (
        select from unnest(members) m, unnest('{running,sleeping,paused,resumable}'::hairspring.stage[]) s, lateral (
            select from hairspring.live_runs where stage = s and trigger_id = m and not is_test offset 0) r
        limit most) r);
end $$;

-- Whether a run has ended whose key has yet to hear of it, so that its room could go to a later run than that key's next.
-- New runs are later than all that are ready, so their wakeups hold nothing back, however many come.
create function fn.may_overtake(members integer[]) returns boolean
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    unheard bigint := (select min(oldest) from hairspring.key_wakeups where id > 0 and trigger_ids && members);
begin
    return unheard is not null and coalesce(unheard < (fn.runs_of_lanes(members, '{ready}', 1, true))[1], false);
end $$;

-- How many of a lane's runs may go now; and if none, why, and until when.
create function fn.lane_room(t hairspring.triggers, lane hairspring.stage, closures fn.closures, moment timestamptz)
returns fn.hold
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    policy hairspring.policy := t.policy;
    closed integer := array_position(closures.closed_calendars, policy.calendar);
    room integer := 2147483647;
    rate fn.allowance;
begin
    if lane = 'ready' and (t.paused or t.deleted_at is not null or exists (
        select from hairspring.failure_counts where trigger_id = t.id and paused)) then
        return (0, 'infinity'::timestamptz, 'pause'::text);
    elsif lane = 'ready' and policy.failure_limit is not null and exists (select from hairspring.run_outcomes where trigger_id = t.id) then
        return (0, moment + interval '1 microsecond', null::text);  -- a run has just ended, and the next call counts it
    elsif lane = 'ready' and exists (select from hairspring.requeues where trigger_id = t.id) then
        return (0, moment + interval '10 ms', null::text);  -- its limits per key have changed
    elsif lane = 'ready' and policy.calendar = any(closures.unreadable_calendars) then
        return (0, moment + interval '2 seconds', 'unreadable_calendar'::text);  -- another runner may be the next to look
    elsif lane = 'ready' and closed is not null then
        return (0, to_timestamp(closures.calendars_open_at[closed]), 'calendar'::text);
    -- A started run minds maintenance itself, so that it can be stopped meanwhile.
    elsif lane = 'ready' and moment >= to_timestamp(closures.maintenance_from - policy.buffer) then
        return (0, to_timestamp(closures.maintenance_until), 'maintenance'::text);
    elsif policy.guarded and ((select watermark from hairspring.evaluator) < moment - interval '1 second'
                              or exists (select from hairspring.replays where trigger_id = t.id)) then
        return (0, moment + interval '100 ms', 'evaluator'::text);  -- its cancellation may be among the events not yet read
    elsif lane = 'resumable' then
        return (room, null::timestamptz, null::text);
    end if;
    if policy.total is not null then
        room := policy.total - fn.count_started(fn.members(t.id, policy), policy.total);
        if room = 0 then
            return (0, 'infinity'::timestamptz, 'concurrency'::text);
        elsif policy.per_key is not null and fn.may_overtake(fn.members(t.id, policy)) then
            return (0, moment + interval '1 microsecond', null::text);
        elsif policy.total = 1 and exists (select from hairspring.constraint_sets where trigger_id = t.id)
              and fn.is_behind_constrained((fn.runs_of_lanes(array[t.id], '{ready}', 1, false))[1], t.id, policy, null) then
            return (0, 'infinity'::timestamptz, 'order'::text);
        end if;
    end if;
    rate := fn.rate_allowance(t.id, policy.rates, moment);
    return (least(room, rate.room), rate.opens_at, case when rate.room = 0 then 'rate' end);
end $$;

create function fn.drain_lane_wakeups(moment timestamptz) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    settings_changed boolean;
begin
    with drained as (
        delete from hairspring.lane_wakeups returning *
    ), merged as materialized (
        select n.trigger_id, d.stage, min(n.floor) as floor from drained d, unnest(d.trigger_ids, d.floors) n(trigger_id, floor) group by 1, 2
    ), written as (
        insert into hairspring.lanes as lane (trigger_id, stage, priority, floor, next_at, review_at)
        select m.trigger_id, m.stage, (t.policy).priority, m.floor, moment,
               case when m.stage = 'ready'
                    then to_timestamp(least(least(nullif(m.floor, 0) / 1e6, date_part('epoch', moment)) + (t.policy).patience,
                                            (t.policy).urgent_at)) end
        from merged m, lateral (select policy from hairspring.triggers where id = m.trigger_id offset 0) t
        -- Most lanes know already, and a conflict would lock their rows even to leave them alone.
        where m.floor = 0 or (select floor <= m.floor and next_at <> 'infinity' from hairspring.lanes
                              where trigger_id = m.trigger_id and stage = m.stage) is not true
        on conflict (trigger_id, stage) do update
        set floor = least(lane.floor, excluded.floor),
            priority = case when excluded.floor = 0 then excluded.priority else lane.priority end,
            review_at = case when excluded.floor = 0 then least(lane.review_at, excluded.review_at) else lane.review_at end,
            next_at = case when excluded.floor = 0 or lane.next_at = 'infinity' then least(lane.next_at, moment) else lane.next_at end
    )
    select exists (select from merged where trigger_id = 0) into settings_changed;
    if settings_changed then
        update hairspring.lanes set next_at = moment where next_at > moment;
    end if;
    -- A lane that may have become urgent gets one turn as such, in which its oldest run decides.
    update hairspring.lanes set priority = 0, review_at = null, next_at = least(next_at, moment) where review_at <= moment;
end $$;

-- A lane's runs in these stages, over the triggers that share a cap: the oldest or the newest few, in order.
create function fn.runs_of_lanes(members integer[], stages hairspring.stage[], most integer, newest boolean)
returns bigint[] language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(
        select r.id from unnest(members) m, unnest(stages) s, lateral (
            (select id from hairspring.live_runs
             where not newest and stage = s and trigger_id between m and m and not is_test order by trigger_id, id limit most)
            union all
            (select id from hairspring.live_runs
             where newest and stage = s and trigger_id between m and m and not is_test order by trigger_id desc, id desc limit most)) r
        order by r.id);
begin
    return case when newest then ids[greatest(1, cardinality(ids) - most + 1):] else ids[:most] end;
end $$;

-- A held lane whose trigger does not simply wait.
create function fn.overflow_lane(t hairspring.triggers, cause text) returns void language plpgsql as $$
declare
    policy hairspring.policy := t.policy;
    members integer[] := fn.members(t.id, policy);
begin
    if cause = 'rate' and policy.rate_overflow = 'skip' then
        perform fn.skip_runs(fn.runs_of_lanes(array[t.id], '{ready}', 1000, false), 'its rate limit was reached');
    -- With a cap per key, a newer run takes the place only of its own key's.
    elsif cause = 'concurrency' and (policy.overflow = 'skip' or policy.overflow <> 'wait' and policy.per_key is null) then
        perform fn.apply_overflow(
            policy.overflow, policy.total, fn.runs_of_lanes(members, '{ready}', 1000, false),
            fn.runs_of_lanes(members, '{ready}', policy.total, true),
            fn.runs_of_lanes(members, '{running,sleeping,paused,resumable}', 1000000000, false));
    end if;
end $$;

-- Shares `budget` among the due lanes of one stage and priority, longest unserved first, and returns the runs to start;
-- of those, the ones whose keys must hear of it; and what they add to their triggers' rate limits.
-- A trigger that holds some of the runner's slots gets at most half of what it leaves free, so that one with a dead
-- target never takes them all.
create function fn.serve_lanes(
    of_stage hairspring.stage, of_priority integer, budget integer, free integer, holders integer[], held integer[],
    sated integer[], closures fn.closures, moment timestamptz, out chosen bigint[], out to_note bigint[], out counts fn.started[]
)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    picked integer[];
    floors bigint[];
    even integer;
    shares integer[];
    overflowing integer[];
    causes text[];
begin
    select array_agg(trigger_id), array_agg(floor) into picked, floors from (
        select trigger_id, floor from hairspring.lanes
        where stage = of_stage and priority = of_priority and next_at <= moment and trigger_id <> all(sated)
        order by next_at limit budget) due;
    if picked is null then
        chosen := '{}';
        return;
    end if;
    even := budget / cardinality(picked);
    -- A visit costs as much as several runs. So when thousands of lanes wait, fewer are served, with a handful each.
    if budget >= 256 and even < 16 then
        select array_agg(trigger_id), array_agg(runs) into picked, shares from (
            select trigger_id, count(*) as runs from (
                select lane.trigger_id from unnest(picked, floors) lane(trigger_id, floor) left join lateral (
                    select from hairspring.live_runs r
                    where r.stage = of_stage and r.trigger_id between lane.trigger_id and lane.trigger_id and r.id >= lane.floor
                    order by r.trigger_id, r.id limit 16) r on true
                limit budget) turns
            group by 1) counted;
    end if;
    with own as materialized (
        select p.id, t.*, coalesce(p.share, even) as share from unnest(picked, shares) p(id, share), lateral (
            select policy, paused or deleted_at is not null or id = any(array(select trigger_id from hairspring.requeues)) as halted
            from hairspring.triggers where id = p.id offset 0) t
    ), due as (
        -- A group is served as one, so that its runs start in the order of their arrival.
        select * from own
        union all
        select t.id, t.policy, true, case when shares is null then even else 1 end from hairspring.triggers t
        where of_stage = 'ready' and t.id <> all(picked) and t.id = any(array(
            select unnest(fn.group_members(name)) from (select distinct (policy).shared_as as name from own) g where name is not null))
    ), judged as materialized (
        select d.id as trigger_id, d.policy, d.share, lane.ctid as row_id, lane.floor,
               case when (d.policy).limited or d.halted or closures.maintenance_from is not null
                    then fn.lane_room((select t from hairspring.triggers t where t.id = d.id), of_stage, closures, moment) end as hold,
               (free - coalesce(held[array_position(holders, d.id)], 0) + 1) / 2 as slots
        from due d, lateral (select ctid, * from hairspring.lanes where trigger_id = d.id and stage = of_stage offset 0) lane
        where lane.priority = of_priority
    ), listed as materialized (
        -- One more id than the lane may start: it becomes the floor, and without it the lane is empty.
        select j.*, quota.take, array(
            select r.id from hairspring.live_runs r
            where r.stage = of_stage and r.trigger_id between j.trigger_id and j.trigger_id and r.id >= j.floor
              and (r.expires_at is null or r.expires_at > moment)
            order by r.trigger_id, r.id limit quota.take + 1) as ids  -- the range keeps this on the lane index
        from judged j, lateral (select greatest(0, least(j.share, j.slots, (j.hold).room)) as take) quota
    ), served as materialized (
        select l.*, case when (l.policy).shared_as is null or of_stage <> 'ready' then least(l.take, cardinality(l.ids)) else (
            select count(*) filter (where trigger_id = l.trigger_id) from (
                select mate.trigger_id from listed mate, unnest(mate.ids[1:mate.take]) id
                where (mate.policy).shared_as = (l.policy).shared_as order by id
                limit (select coalesce(min(take) filter (where take between 1 and cardinality(ids) - 1), max(take))
                       from listed mate where (mate.policy).shared_as = (l.policy).shared_as)) turn
        )::integer end as taken
        from listed l
    ), emptied as (
        delete from hairspring.lanes
        where ctid = any(array(select row_id from served where cardinality(ids) = taken))
    ), remaining as materialized (
        select s.*, deadline, urgent_at
        from served s, lateral (select case when of_stage = 'ready' then to_timestamp(ids[taken + 1] / 1e6 + (policy).patience) end as deadline,
                                       case when of_stage = 'ready' then to_timestamp((policy).urgent_at) end as urgent_at) times
        where cardinality(ids) > taken
    ), advanced as (
        update hairspring.lanes lane
        set floor = s.ids[s.taken + 1], held_by = (s.hold).cause,
            next_at = coalesce((s.hold).until, moment + interval '1 microsecond'),
            priority = case when least(s.deadline, s.urgent_at) <= moment then 0 else (s.policy).priority end,
            review_at = least(case when s.deadline > moment then s.deadline end, case when s.urgent_at > moment then s.urgent_at end)
        from remaining s where lane.ctid = s.row_id
    )
    select array(select unnest(ids[1:taken]) from served),
           array(select unnest(ids[1:taken]) from served where (policy).key_rates is not null or (policy).overflow <> 'wait'),
           array(select (trigger_id, (policy).rates, taken)::fn.started from served
                 where of_stage = 'ready' and taken > 0 and (policy).rates is not null),
           array_agg(trigger_id), array_agg((hold).cause)
    into chosen, to_note, counts, overflowing, causes
    from remaining
    where (hold).cause = 'rate' and (policy).rate_overflow <> 'wait' or (hold).cause = 'concurrency' and (policy).overflow <> 'wait';

    for i in 1..coalesce(cardinality(overflowing), 0) loop
        perform fn.overflow_lane(t, causes[i]) from hairspring.triggers t where t.id = overflowing[i];
        if causes[i] = 'rate' then  -- whatever arrives while the window is shut must be skipped at once too
            update hairspring.lanes set next_at = moment + interval '1 microsecond' where trigger_id = overflowing[i] and stage = of_stage;
        end if;
    end loop;
end $$;
