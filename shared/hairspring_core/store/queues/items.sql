-- Work queues. Only the functions here change an item.
--
--     deferred ──► new ──► in_progress ──► succeeded, failed
--         ▲         ▲           │                       │
--         └─────────┼───────────┘  retried, given back  │
--                   └───────────────────────────────────┘  retried by hand

create or replace function hairspring.count_items() returns trigger language plpgsql as $$
begin
    if tg_op <> 'DELETE' then
        insert into hairspring.item_counts select queue_id, state, count(*) from came group by 1, 2;
    end if;
    if tg_op <> 'INSERT' then
        insert into hairspring.item_counts select queue_id, state, -count(*) from went group by 1, 2;
    end if;
    return null;
end $$;
create or replace trigger count_added after insert on hairspring.items referencing new table as came execute function hairspring.count_items();
create or replace trigger count_moved after update on hairspring.items referencing old table as went new table as came execute function hairspring.count_items();
create or replace trigger count_removed after delete on hairspring.items referencing old table as went execute function hairspring.count_items();

create function fn.fold_item_counts() returns void language sql
begin atomic
    with drained as (
        delete from hairspring.item_counts where ctid = any(array(
            select ctid from hairspring.item_counts
            where queue_id in (select queue_id from hairspring.item_counts where not folded) for update skip locked))
        returning *
    )
    insert into hairspring.item_counts select queue_id, state, sum(items), true from drained group by 1, 2 having sum(items) <> 0;
end;

create type fn.new_item as (
    run_id bigint, queue_id integer, identity uuid, request uuid, reference text, priority integer, defer_until float8, data bytea
);
create type fn.item_result as (
    run_id bigint, queue_id integer, id bigint, fence integer, verdict text, error text, output bytea
);

-- Returns the id given to each, or null for one whose identity is taken.
create function fn.add_items(new_items fn.new_item[]) returns bigint[]
language plpgsql set plan_cache_mode = force_custom_plan as $$
declare
    ids bigint[];
begin
    with numbered as materialized (
        select nextval('hairspring.item_ids') as id, n.*, greatest(now(), to_timestamp(n.defer_until)) as ready_at
        from unnest(new_items) n
    ), added as (
        insert into hairspring.items (id, queue_id, identity, request, reference, priority, data, ready_at, state, due_at)
        select id, queue_id, identity, request, reference, priority, data, ready_at,
               case when ready_at > now() then 'deferred' else 'new' end::hairspring.item_state, nullif(ready_at, now())
        from numbered order by identity, id  -- in one order, so that two batches with the same references cannot deadlock
        on conflict (identity) where identity is not null do nothing
        returning id
    )
    select array_agg(a.id order by n.id) into ids from numbered n left join added a using (id);
    return ids;
end $$;

-- Takes the next items: up to `batch`, and no more once they weigh `max_bytes` bytes. Without a lease, `run` holds them.
create function fn.take_items(queue integer, batch integer, max_bytes integer, run bigint, taker text, lease interval)
returns setof hairspring.items
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    return query
    with taken as (
        update hairspring.items
        set state = 'in_progress', fence = fence + 1, attempts = attempts + 1, taken_at = now(), due_at = now() + lease,
            run_id = run, holder = taker
        where id = any(array(
            select id from (
                select id, sum(weight) over (order by priority, id) - weight as before from (
                    select id, priority, octet_length(data) as weight from hairspring.items
                    where queue_id = queue and state = 'new' and priority >= 0
                    order by priority, id limit batch for update skip locked) head) weighed
            where before < max_bytes))
        returning *
    )
    select * from taken order by priority, id;
end $$;

-- Locks the items that are still held at these fences, in one order.
create function fn.lock_held(results fn.item_result[]) returns fn.item_result[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    return array(
        select (r.run_id, r.queue_id, r.id, r.fence, r.verdict, r.error, r.output)::fn.item_result
        from (select distinct on (id, fence) * from unnest(results) with ordinality order by id, fence, ordinality) r, lateral (
            select queue_id, fence, state, due_at from hairspring.items where id = r.id offset 0 for update) i
        where i.fence = r.fence and i.state = 'in_progress' and i.queue_id = coalesce(r.queue_id, i.queue_id)
          and coalesce(i.due_at <= now(), false) = (r.verdict = 'lost'));
end $$;

create function fn.renew_items(held fn.item_result[]) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(select id from unnest(fn.lock_held(held)));
begin
    update hairspring.items i set due_at = now() + (select lease from hairspring.queues where id = i.queue_id)
    where id = any(ids) and due_at is distinct from null;
    return ids;
end $$;

-- Ends attempts. The verdicts:
--   succeeded; rejected, which is never retried; failed; lost, when the lease ran out; returned, which counts as no attempt.
create function fn.finish_items(results fn.item_result[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    results := fn.lock_held(results);
    with finished as (
        update hairspring.items i
        set state = r.state,
            fence = i.fence + (r.verdict in ('lost', 'returned'))::integer,
            attempts = i.attempts - (r.verdict = 'returned')::integer,
            taken_at = case when r.verdict <> 'returned' then i.taken_at end,
            due_at = case when r.state = 'deferred' then now() + least(2 ^ (i.attempts - 1), 3600) * interval '1 second' end,
            finished_at = case when r.state >= 'succeeded' then now() end,
            error = case when r.verdict = 'returned' then i.error else r.error end,
            output = r.output
        from (
            select r.verdict, r.error, r.output, old.row_id, case
                when r.verdict = 'succeeded' then 'succeeded'
                when r.verdict = 'returned' or r.verdict = 'lost' and old.attempts <= coalesce(old.retries, 3) then 'new'
                when r.verdict = 'failed' and old.attempts <= old.retries then 'deferred'
                else 'failed' end::hairspring.item_state as state
            from unnest(results) r, lateral (
                select ctid as row_id, attempts, (select retries from hairspring.queues where id = queue_id) as retries
                from hairspring.items where id = r.id offset 0) old
            offset 0) r
        where i.ctid = r.row_id
        returning i.id, i.queue_id, i.state, i.reference, i.error, i.run_id
    )
    insert into hairspring.notices (kind, run_id, key, detail)
    select 'item_failed', run_id, reference,
           format('Item %s of the queue %s failed: %s', id, (select name from hairspring.queues where id = queue_id), error)
    from finished where state = 'failed' and exists (select from fn.subscribed_alerts('item_failed', false, null)) order by id;
end $$;

-- Makes new again one failed item, or up to `batch` of them, with retries and SLA afresh. Those that failed after
-- `began` stay, so that a caller who repeats this until it answers 0 is not kept busy by a worker that fails them again.
create function fn.retry_items(queue integer, item bigint, began timestamptz, batch integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array[item];
    moved integer;
begin
    if item is null then
        ids := array(select id from hairspring.items
                     where queue_id = queue and state = 'failed' and priority >= 0 and finished_at + interval '0' <= began
                     order by priority, id limit batch for update);
    end if;
    update hairspring.items set state = 'new', fence = fence + 1, attempts = 0, ready_at = now(), finished_at = null, output = null
    where id = any(ids) and (queue_id = queue and state = 'failed' and finished_at <= began) is true;
    get diagnostics moved = row_count;
    return moved;
end $$;

-- The effects of steps, which count only if their run's result was recorded.
create function fn.enqueue_items(rows fn.new_item[], recorded bigint[]) returns void language plpgsql as $$
begin
    perform fn.add_items(array(select r from unnest(rows) r where r.run_id = any(recorded)));
end $$;

create function fn.settle_items(rows fn.item_result[], recorded bigint[]) returns void language plpgsql as $$
begin
    perform fn.finish_items(array(select r from unnest(rows) r where r.run_id = any(recorded)));
end $$;

-- Ends deferrals and leases that are over, and takes back what ended runs held. Returns how many items it moved.
create function fn.expire_items(batch integer, out moved integer, out next_in float8)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    due bigint[] := array(select id from hairspring.items where due_at <= now() order by due_at limit batch for update skip locked);
    results fn.item_result[];
begin
    update hairspring.items set state = 'new', due_at = null where id = any(due) and state = 'deferred';
    results := array(
        select (null, null, id, fence, 'lost', format('the lease of the worker %L ran out', holder), null)::fn.item_result
        from hairspring.items where id = any(due) and state = 'in_progress'
    ) || array(
        select (null, null, id, fence, 'returned', null, null)::fn.item_result from hairspring.items i
        where state = 'in_progress' and run_id is not null and (select id from hairspring.live_runs where id = i.run_id) is null
        limit batch for update skip locked);
    if cardinality(results) > 0 then
        perform fn.finish_items(results);
    end if;
    moved := cardinality(due) + cardinality(results);
    next_in := date_part('epoch', (select min(due_at) from hairspring.items) - clock_timestamp());
end $$;

-- The pace counts only since the oldest open item became ready: the queue has had work all that time, so idle hours do
-- not dilute it. It is trusted once that is a tenth of the SLA; that nothing finishes at all, once it is half.
create function fn.forecast_queue(queue integer, sla interval, out pace float8, out clears_at timestamptz,
                                          out overdue bigint, out at_risk bigint)
language plpgsql stable set enable_seqscan = off as $$
declare
    since timestamptz;
    backlog bigint;
begin
    select min(ready_at), count(*) into since, backlog from hairspring.items
    where queue_id = queue and state in ('new', 'in_progress') and priority >= 0;
    select count(*) / greatest(date_part('epoch', now() - case when count(*) = 1000 then min(finished_at) else since end), 0.001)
    into pace
    from (select finished_at from hairspring.items where queue_id = queue and finished_at >= since order by finished_at desc limit 1000) f;
    clears_at := now() + backlog / nullif(pace, 0) * interval '1 second';
    select count(*) filter (where deadline <= now()),
           count(*) filter (where deadline <= now() or case when pace = 0 then now() - since >= sla / 2
                                                            else now() - since >= sla / 10
                                                                 and ordinal / pace > date_part('epoch', deadline - now()) end)
    into overdue, at_risk
    from (select ready_at + sla as deadline, row_number() over (order by state desc, priority, id) as ordinal from hairspring.items
          where queue_id = queue and state in ('new', 'in_progress') and priority >= 0) line;
end $$;
