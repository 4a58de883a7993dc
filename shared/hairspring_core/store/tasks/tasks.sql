-- Tasks for workers, and the workers that have asked for them.
--
-- A row is one attempt. It is claimed at most once, and whoever deletes it sends the run its answer in the same
-- transaction. So an attempt has exactly one answer, and a late result finds no row.

create function fn.may_take(worker text, its_pool text, pool text, workers text[]) returns boolean
language sql immutable
return (pool is null or pool = its_pool) and (cardinality(workers) = 0 or worker = any(workers));

create type fn.new_task as (
    run_id bigint, attempt_id text, trigger_id integer, name text, pool text, workers text[], timeout float8,
    idempotency_key text, input bytea, trace bytea
);

create function fn.offer_tasks(offers fn.new_task[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.tasks (run_id, attempt_id, name, pool, workers, timeout, idempotency_key, input, trace, lane, priority,
                                  overdue_at, review_at)
    select o.run_id, o.attempt_id, o.name, o.pool, o.workers, o.timeout, o.idempotency_key, o.input, o.trace,
           hash_array_extended(o.workers || o.pool, 0),
           case when t.urgent_at <= now() then 0 else coalesce(t.priority, 1) end,
           t.overdue_at, least(t.overdue_at, case when t.urgent_at > now() then t.urgent_at end)
    from unnest(offers) o left join lateral (
        select (policy).priority, to_timestamp((policy).urgent_at) as urgent_at, now() + (policy).max_queue_time * interval '1 second' as overdue_at
        from hairspring.triggers where id = o.trigger_id offset 0) t on true
    where o.run_id in (select unnest(recorded))
    on conflict do nothing;
end $$;

-- Makes urgent up to `batch` tasks that have waited until their review, and returns how many. Those past max_queue_time
-- raise queue_time_exceeded, within the same hourly allowance as runs that wait to start.
create function fn.promote_tasks(batch integer) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moved integer;
begin
    with hastened as (
        update hairspring.tasks set priority = 0, review_at = case when overdue_at > now() then overdue_at end
        where ctid = any(array(select ctid from hairspring.tasks where worker is null and review_at <= now()
                               order by review_at limit batch for update skip locked))
        returning run_id, name, review_at is null as is_overdue
    ), oldest as materialized (
        select distinct on (r.trigger_id) r.trigger_id, h.run_id, h.name
        from hastened h, lateral (select trigger_id from hairspring.live_runs where id = h.run_id and not is_test offset 0) r
        where h.is_overdue order by r.trigger_id, h.run_id
    ), allowed as (
        insert into hairspring.queue_time_alerts as a select trigger_id, now() from oldest
        on conflict (trigger_id) do update set raised_at = now() where a.raised_at <= now() - interval '1 hour'
        returning trigger_id
    ), raised as (
        insert into hairspring.incidents (kind, trigger_id, detail)
        select 'queue_time_exceeded', trigger_id,
               format('The task %L of run %s has waited for a worker longer than max_queue_time, and is now urgent.', name, run_id)
        from oldest where trigger_id = any(array(table allowed))
    )
    select count(*) into moved from hastened;
    return moved;
end $$;

create type fn.task_claim as (worker text, pool text, names text[], most integer, lease float8, id text);

create type fn.claimed_task as (
    run_id bigint, attempt_id text, name text, input bytea, idempotency_key text, timeout float8, trace bytea
);

-- Takes the most urgent and oldest tasks that the worker may, and notes its presence. `stood_back` says that some were
-- left for a preferred worker, which may turn out to have no room for them all. `awaited` has the workers that tasks name.
create function fn.claim_tasks(claimant text, its_pool text, names text[], most integer, its_lease float8,
                                       max_bytes bigint, its_id text, out claimed fn.claimed_task[], out stood_back boolean,
                                       out awaited text[])
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := clock_timestamp();
    wanted text;
    head record;
    open_names text[] := '{}';
    open_lanes bigint[] := '{}';
    is_free boolean;
begin
    stood_back := false;
    awaited := '{}';
    foreach wanted in array names loop
        select lane, pool, workers into head from hairspring.tasks
        where worker is null and name = wanted order by lane limit 1;
        while found loop
            awaited := awaited || head.workers;
            if not fn.may_take(claimant, its_pool, head.pool, head.workers) then
                null;
            elsif exists (select from hairspring.workers w
                          where w.name = any(head.workers[:array_position(head.workers, claimant) - 1])
                            and w.free_until > moment and wanted = any(w.tasks)
                            and fn.may_take(w.name, w.pool, head.pool, head.workers)) then
                stood_back := true;
            else
                open_names := open_names || wanted;
                open_lanes := open_lanes || head.lane;
            end if;
            select lane, pool, workers into head from hairspring.tasks
            where worker is null and name = wanted and lane > head.lane order by lane limit 1;
        end loop;
    end loop;

    with first as (
        select t.* from unnest(open_names, open_lanes) l (name, lane), lateral (
            select ctid as row_id, priority, run_id, octet_length(input) as weight from hairspring.tasks
            where worker is null and name = l.name and lane = l.lane
            order by priority, run_id limit most for update skip locked) t
        order by priority, run_id limit most
    ), weighed as (
        select row_id, sum(weight) over (order by priority, run_id rows unbounded preceding) - weight as ahead from first
    ), taken as (
        update hairspring.tasks
        set worker = claimant, claim_id = its_id, lease = its_lease, deadline = moment + timeout * interval '1 second',
            expires_at = moment + least(its_lease, timeout) * interval '1 second'
        where ctid = any(array(select row_id from weighed where ahead < max_bytes))
        returning priority, run_id, (run_id, attempt_id, name, input, idempotency_key, timeout, trace)::fn.claimed_task as task
    )
    select array(select task from taken order by priority, run_id) into claimed;

    -- A busy worker comes here many times a second. Most of those calls need write nothing.
    is_free := cardinality(claimed) < most;
    if not exists (select from hairspring.workers
                   where name = claimant and pool = its_pool and tasks = names and lease = its_lease and present_until > moment
                     and seen_at > moment - interval '900 ms' and (free_until > moment) = is_free) then
        insert into hairspring.workers
        values (claimant, its_pool, names, its_lease, moment, moment + (its_lease + 2) * interval '1 second',
                case when is_free then moment + interval '2.5 seconds' else moment end)
        on conflict (name) do update
        set pool = excluded.pool, tasks = excluded.tasks, lease = excluded.lease, seen_at = excluded.seen_at,
            present_until = excluded.present_until, free_until = excluded.free_until;
    end if;
end $$;

-- Offers again what these claims took, since their answers never reached the worker. Left to their leases, those tasks
-- would wait, and then each use up a retry without having run.
create function fn.return_tasks(claimant text, claim_ids text[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.tasks set worker = null, claim_id = null, lease = null, deadline = null, expires_at = null
    where ctid = any(array(
        select ctid from hairspring.tasks
        where expires_at is not null and worker = claimant and claim_id = any(claim_ids) and not stopping
        for update skip locked));
end $$;

create type fn.task_beat as (run_id bigint, attempt_id text, log bytea);

-- Renews leases, and says which of the tasks are still the worker's. A row that is locked is being answered or
-- interrupted, and waiting for it could deadlock.
create function fn.renew_tasks(holder text, beats fn.task_beat[])
returns table (run_id bigint, attempt_id text, stopping boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    update hairspring.workers set seen_at = now(), present_until = now() + (lease + 2) * interval '1 second'
    where name = holder;
    update hairspring.tasks t
    set expires_at = least(clock_timestamp() + t.lease * interval '1 second', t.deadline), log = coalesce(b.log, t.log)
    from (select b.log, (select ctid from hairspring.tasks where run_id = b.run_id and attempt_id = b.attempt_id for update skip locked) as row_id
          from unnest(beats) b offset 0) b
    where t.ctid = b.row_id and t.worker = holder and not t.killed;
    return query
    select t.run_id, t.attempt_id, t.stopping from unnest(beats) b, lateral (
        select * from hairspring.tasks where run_id = b.run_id and attempt_id = b.attempt_id offset 0) t
    where t.worker = holder and not t.killed;
end $$;

create type fn.task_result as (run_id bigint, attempt_id text, worker text, entry bytea);

-- Sends the results of tasks that are still their workers', and returns the ordinals of those in `results`, from 1.
create function fn.complete_tasks(results fn.task_result[]) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    incoming fn.incoming_entry[];
    taken bigint[];
begin
    -- Locking comes first, or a heartbeat could move a row from under its ctid and a good result would be refused.
    perform from (select run_id, attempt_id from unnest(results) order by 1, 2) r, lateral (
        select from hairspring.tasks where run_id = r.run_id and attempt_id = r.attempt_id for update) t;
    with answered as (
        delete from hairspring.tasks t using (
            select r.*, (select ctid from hairspring.tasks where run_id = r.run_id and attempt_id = r.attempt_id) as row_id
            from unnest(results) with ordinality r offset 0) r
        where t.ctid = r.row_id and t.worker = r.worker and not t.killed
        returning r.run_id, r.entry, r.ordinality
    )
    select array_agg((run_id, false, entry)::fn.incoming_entry), array_agg(ordinality) into incoming, taken from answered;
    if incoming is not null then
        perform fn.send_entries(incoming);
    end if;
    return coalesce(taken, '{}');
end $$;

create type fn.checkpoint as (run_id bigint, attempt_id text, worker text, entries bytea, wakes boolean);

-- Appends the checkpoints of tasks that are still their workers'. Only one that asks for a step of the engine's wakes its run.
-- Returns their ordinals, from 1, each with whether the function should leave its worker, since its run needs attention.
create function fn.record_checkpoints(checkpoints fn.checkpoint[], max_bytes integer) returns table (ordinal bigint, must_leave boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    ordinals bigint[];
    leaving boolean[];
    quiet fn.incoming_entry[];
    waking fn.incoming_entry[];
    ageing tid[];
begin
    select array_agg(c.ordinality), array_agg(t.stopping or r.stage <> 'sleeping'),
           array_agg((c.run_id, false, c.entries)::fn.incoming_entry order by c.ordinality) filter (where not c.wakes),
           array_agg((c.run_id, false, c.entries)::fn.incoming_entry order by c.ordinality) filter (where c.wakes),
           array_agg(t.row_id) filter (where t.expires_at < clock_timestamp() + t.lease * interval '0.7 seconds')
    into ordinals, leaving, quiet, waking, ageing
    from (select * from unnest(checkpoints) with ordinality order by run_id, attempt_id offset 0) c,
         lateral (select ctid as row_id, * from hairspring.tasks where run_id = c.run_id and attempt_id = c.attempt_id for update) t,
         lateral (select stage, weight from hairspring.live_runs where id = c.run_id offset 0) r
    where t.worker = c.worker and not t.killed and r.weight < max_bytes;
    if ageing is not null then  -- a heartbeat passes over a task that is locked here
        update hairspring.tasks set expires_at = clock_timestamp() + lease * interval '1 second' where ctid = any(ageing) and deadline is null;
    end if;
    if quiet is not null then
        perform fn.send_entries(quiet, false);
    end if;
    if waking is not null then
        perform fn.send_entries(waking);
    end if;
    return query select * from unnest(ordinals, leaving);
end $$;

-- `entry` answers a task that nobody has claimed.
create type fn.task_interruption as (run_id bigint, attempt_id text, kill boolean, entry bytea);

-- A claimed task that is killed is left for the clock to answer, with the log that its heartbeats brought.
create function fn.withdraw_tasks(interruptions fn.task_interruption[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    i fn.task_interruption;
    incoming fn.incoming_entry[] := '{}';
begin
    for i in select * from unnest(interruptions) u where u.run_id in (select unnest(recorded)) order by 1, 2 loop
        update hairspring.tasks
        set stopping = true, killed = killed or i.kill,
            expires_at = case when i.kill and worker is not null then '-infinity' else expires_at end
        where run_id = i.run_id and attempt_id = i.attempt_id;
        delete from hairspring.tasks where run_id = i.run_id and attempt_id = i.attempt_id and expires_at is null;
        if found then
            incoming := incoming || (i.run_id, false, i.entry)::fn.incoming_entry;
        end if;
    end loop;
    if cardinality(incoming) > 0 then
        perform fn.send_entries(incoming);
    end if;
end $$;

-- Deletes tasks that were killed, or whose lease or time is up. The caller answers them before it commits.
-- After PostgreSQL restarts, a worker gets one lease period to show that it is still there.
create function fn.revoke_tasks(batch integer)
returns table (run_id bigint, attempt_id text, worker text, killed boolean, timed_out boolean, timeout float8, lease float8, log bytea)
language sql set enable_seqscan = off set enable_bitmapscan = off as $$
    delete from hairspring.tasks where ctid = any(array(
        select ctid from hairspring.tasks
        where expires_at < now() and (killed or now() > (select fn.serving_since()) + lease * interval '1 second')
        order by expires_at limit batch for update skip locked))
    returning run_id, attempt_id, worker, killed, deadline <= expires_at, timeout, lease, log
$$;

-- What a run's tasks wait for, the worst case first; null if it has none.
create function fn.task_reason(run bigint) returns text language sql stable as $$
    select case when worker is not null then format('the worker %L is running the task %L', worker, name)
                else format(case when served then 'the task %L waits for a free worker%s%s'
                                 else 'the task %L has no worker: none that serves it is present%s%s' end,
                            name, ' in the pool ' || quote_literal(pool), ' among ' || nullif(array_to_string(workers, ', '), ''))
           end
    from (select worker, name, pool, workers, exists (
              select from hairspring.workers w
              where w.present_until > now() and t.name = any(w.tasks) and fn.may_take(w.name, w.pool, t.pool, t.workers)) as served
          from hairspring.tasks t where run_id = run limit 20) t
    order by worker is not null, served limit 1
$$;
