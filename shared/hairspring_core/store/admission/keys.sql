-- Limits per key. A keyed run is `queued` until its key has room for it, and only then `ready`, so a lane never meets a
-- run that cannot start. These functions run under admission's lock.

create function fn.key_limits(policy hairspring.policy) returns text language sql stable
return case when (policy).per_key is not null or (policy).key_rates is not null
            then ((policy).per_key, (policy).overflow, (policy).shared_as, (policy).key_rates, (policy).rate_overflow)::text end;

-- This alone runs outside the lock, as part of an apply. It only appends, so admission never waits for it.
create or replace function hairspring.ask_requeue() returns trigger language plpgsql as $$
begin
    if (fn.key_limits(old.policy) is distinct from fn.key_limits(new.policy)
        or old.paused and not new.paused and fn.key_limits(new.policy) is not null
           and ((new.policy).overflow <> 'wait' or (new.policy).rate_overflow <> 'wait'))
       and exists (select from hairspring.live_runs where stage in ('queued', 'ready') and trigger_id = new.id) then
        insert into hairspring.requeues (trigger_id) values (new.id);
        insert into hairspring.key_wakeups (trigger_ids, key_hashes) values ('{}', '{}');
    end if;
    return null;
end $$;

create or replace trigger key_limits_changed after update on hairspring.triggers for each row
when ((old.policy, old.paused) is distinct from (new.policy, new.paused)) execute function hairspring.ask_requeue();

-- Puts some more of one trigger's waiting runs back behind their keys. Its wakeup brings the next call here again.
create function fn.requeue_some() returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    job hairspring.requeues;
    ids bigint[];
    hashes bigint[];
begin
    select * into job from hairspring.requeues order by id limit 1;
    if not found then
        return;
    end if;
    select array_agg(id order by id), coalesce(array_agg(distinct key_hash) filter (where key_hash is not null), '{}')
    into ids, hashes from (
        select r.* from unnest('{queued,ready}'::hairspring.stage[]) s, lateral (
            select id, key_hash from hairspring.live_runs
            where stage = s and trigger_id between job.trigger_id and job.trigger_id and id > job.after
            order by trigger_id, id limit 1000) r
        order by r.id limit 1000) oldest;
    update hairspring.live_runs set stage = 'queued' where id = any(ids) and stage::text = 'ready' and key_hash is not null;
    delete from hairspring.key_timers where key_hash = any(hashes) and trigger_id = job.trigger_id;
    insert into hairspring.key_wakeups (trigger_ids, key_hashes) values (array_fill(job.trigger_id, array[cardinality(hashes)]), hashes);
    if cardinality(ids) = 1000 then
        update hairspring.requeues set after = ids[1000] where id = job.id;
    else
        delete from hairspring.requeues where id = job.id;
    end if;
end $$;

-- Ends runs that have not started. False if there were none.
create function fn.skip_runs(ids bigint[], why text) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return cardinality(fn.end_runs(array(
        select (id, fence, 'skipped', why, null, '')::fn.move from hairspring.live_runs where id = any(ids)))) > 0;
end $$;

-- Applies an overflow policy to waiting runs that a full cap has no room for. `waiting` is the oldest of them and
-- `newest` the last `cap`, both in order; `holders` is the started runs, oldest first.
create function fn.apply_overflow(policy hairspring.overflow, cap integer, waiting bigint[], newest bigint[], holders bigint[])
returns void language plpgsql as $$
begin
    if policy = 'skip' then
        perform fn.skip_runs(waiting, 'its concurrency limit was reached');
        return;
    end if;
    if policy = 'keep_latest' then
        newest := newest[cardinality(newest):];
    end if;
    perform fn.skip_runs(array(select id from unnest(waiting) id where id < newest[1]), 'a newer run took its place');
    if policy = 'replace' then
        insert into hairspring.stops
        select unnest(holders[1:cardinality(holders) - cap + cardinality(newest)]), 'a newer run replaced it'
        on conflict do nothing;
    end if;
end $$;

-- A key's runs in these stages, over the triggers that share it: the oldest or the newest few, in order.
create function fn.runs_of_key(hash bigint, members integer[], stages hairspring.stage[], most integer, newest boolean)
returns bigint[] language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(
        select r.id from unnest(members) m, unnest(stages) s, lateral (
            (select id from hairspring.live_runs
             where not newest and key_scope = hash # m and stage between s and s order by stage, id limit most)
            union all
            (select id from hairspring.live_runs
             where newest and key_scope = hash # m and stage between s and s order by stage desc, id desc limit most)) r
        order by r.id);
begin
    return case when newest then ids[greatest(1, cardinality(ids) - most + 1):] else ids[:most] end;
end $$;

-- A key whose oldest queued run has no room. A paused trigger keeps its firings, so its overflow policies wait too.
create function fn.hold_key(trigger hairspring.triggers, hash bigint, rate fn.allowance) returns void
language plpgsql set enable_seqscan = off as $$
declare
    policy hairspring.policy := trigger.policy;
    members integer[] := fn.members(trigger.id, policy);
    paused boolean := trigger.paused or exists (select from hairspring.failure_counts f where f.trigger_id = trigger.id and f.paused);
    holders bigint[];
begin
    if policy.per_key is not null and policy.overflow <> 'wait' and not paused then
        holders := fn.runs_of_key(hash, members, '{running,sleeping,paused,resumable}', 1000000000, false);
        if cardinality(holders) >= policy.per_key then
            perform fn.apply_overflow(
                policy.overflow, policy.per_key, fn.runs_of_key(hash, members, '{queued}', 1000, false),
                fn.runs_of_key(hash, members, '{queued}', policy.per_key, true), holders);
        end if;
    end if;
    if rate.room = 0 and policy.rate_overflow = 'skip' and not paused then
        perform fn.skip_runs(fn.runs_of_key(hash, array[trigger.id], '{queued}', 1000, false),
                                     'its rate limit per key was reached');
    elsif rate.room = 0 then
        insert into hairspring.key_timers values (trigger.id, hash, rate.opens_at)
        on conflict (key_hash, trigger_id) do update set opens_at = excluded.opens_at;
    end if;
end $$;

-- Makes ready the oldest queued runs of the keys that have been woken, as far as each has room. A ready run reserves
-- its room, and a sliding window only gains room as time passes, so the limit still holds when the run starts.
create function fn.promote_keys(moment timestamptz) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    refs fn.run_ref[];
    held_triggers integer[];
    held_hashes bigint[];
    held_rates fn.allowance[];
begin
    with drained as (
        delete from hairspring.key_wakeups where id = any(array(select id from hairspring.key_wakeups order by id limit 4))
        returning trigger_ids, key_hashes
    ), opened as (
        delete from hairspring.key_timers where ctid = any(array(
            select ctid from hairspring.key_timers where opens_at <= moment order by opens_at limit 1000))
        returning trigger_id, key_hash
    ), woken as materialized (
        select n.* from drained, unnest(trigger_ids, key_hashes) n(trigger_id, key_hash) union select * from opened
    ), scopes as materialized (
        select (select fn.members(id, policy) from hairspring.triggers where id = n.trigger_id) as members,
               array_agg(key_hash) as key_hashes
        from woken n group by n.trigger_id
    ), heads as materialized (
        -- Within a group, the key's oldest run says whose turn it is, and the next trigger's oldest where that turn ends.
        select distinct n.key_hash, head.id, head.trigger_id, head.turn_ends, s.members
        from scopes s, unnest(s.key_hashes) n(key_hash), lateral (
            select r.id, r.trigger_id, lead(r.id) over (order by r.id) as turn_ends from unnest(s.members) m, lateral (
                select id, trigger_id from hairspring.live_runs
                where key_scope = n.key_hash # m and stage between 'queued' and 'queued'
                order by stage, id limit 1) r
            order by r.id limit 1) head
    ), judged as materialized (
        select h.*, t.policy, taken.ready, taken.all_held,
               case when (t.policy).key_rates is not null
                    then fn.rate_allowance(h.key_hash # h.trigger_id, (t.policy).key_rates, moment) end as rate
        from heads h, lateral (select policy from hairspring.triggers where id = h.trigger_id offset 0) t, lateral (
            select count(*) filter (where r.stage = 'ready' and r.trigger_id = h.trigger_id) as ready, count(*) as all_held
            from unnest(h.members) m, lateral (
                select stage, trigger_id from hairspring.live_runs
                where key_scope = h.key_hash # m and stage > 'queued'
                order by stage, id) r) taken
    ), roomed as materialized (
        select *, case when (select exists (select from hairspring.constraint_sets))
                            and fn.is_behind_constrained(id, trigger_id, policy, key_hash) then 0
                       else greatest(0, least((policy).per_key - all_held, (rate).room - ready, 1000)) end as room
        from judged
    ), promoted as (
        update hairspring.live_runs set stage = 'ready' where id = any(array(
            select r.id from roomed k, lateral (
                select id from hairspring.live_runs
                where key_scope = k.key_hash # k.trigger_id and stage between 'queued' and 'queued'
                  and id < coalesce(k.turn_ends, 9223372036854775807)
                order by stage, id limit k.room) r))
        returning id, trigger_id
    )
    select array(select (min(id), trigger_id, 'ready', null)::fn.run_ref from promoted group by trigger_id
                 union all
                 select (0, trigger_id, 'queued', key_hash)::fn.run_ref from roomed
                 where room = 1000 or (room > 0 and turn_ends is not null)),
           array_agg(trigger_id), array_agg(key_hash), array_agg(rate)
    into refs, held_triggers, held_hashes, held_rates
    from roomed where room = 0 and ((policy).overflow <> 'wait' or (rate).room = 0);

    perform fn.wake_lanes(refs);
    for i in 1..coalesce(cardinality(held_triggers), 0) loop
        perform fn.hold_key(t, held_hashes[i], held_rates[i]) from hairspring.triggers t where t.id = held_triggers[i];
    end loop;
    perform fn.requeue_some();  -- after the wakeups were drained, so that none is taken without its job being seen
end $$;
