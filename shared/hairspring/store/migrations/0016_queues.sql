-- Work queues. Only the functions here change an item.
--
--     deferred ──► new ──► in_progress ──► succeeded, failed
--         ▲         ▲           │                       │
--         └─────────┼───────────┘  retried, given back  │
--                   └───────────────────────────────────┘  retried by hand

-- A queue that is no longer defined keeps its row, and its items until retention takes them.
create table hairspring.queues (
    id integer generated always as identity primary key,
    name text collate "C" not null unique,
    spec text not null,
    retries integer,
    lease interval not null,
    sla interval,
    removed_at timestamptz,
    forecast_at timestamptz not null default '-infinity',  -- when the clock next looks at its SLA
    alerted_at timestamptz not null default '-infinity'
) with (fillfactor = 50);

create type hairspring.item_state as enum ('new', 'deferred', 'in_progress', 'succeeded', 'failed');

create sequence hairspring.item_ids;
create table hairspring.items (
    id bigint primary key,
    run_id bigint,  -- the run that took it last
    created_at timestamptz not null default now(),
    ready_at timestamptz not null,  -- when it could first be taken, which is where its SLA counts from
    due_at timestamptz,  -- the end of its deferral or lease; a step holds an item with no lease, for as long as its run lives
    taken_at timestamptz,
    finished_at timestamptz,
    queue_id integer not null,
    state hairspring.item_state not null,
    priority integer not null,  -- 0 urgent, 1 normal, 2 low
    fence integer not null default 0,  -- rises when it is taken and when it is taken back, so that a late result is refused
    attempts integer not null default 0,
    identity uuid,  -- the hash of its queue and reference, or else of the request that added it
    request uuid,  -- tells a repeat of that request from another item with the same reference
    holder text,  -- a worker's name, or a step's id
    reference text,
    error text,
    data bytea not null,
    output bytea,
    constraint items_are_consistent check (
        (state >= 'succeeded') = (finished_at is not null)
        and case state when 'deferred' then due_at is not null
                       when 'in_progress' then due_at is not null or run_id is not null
                       else due_at is null end
    )
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
create unique index items_by_identity on hairspring.items (identity) where identity is not null;
create index items_in_line on hairspring.items (queue_id, state, priority, id) where priority is not null;
create index items_due on hairspring.items (due_at) where due_at is not null;
create index items_held on hairspring.items (run_id) where state = 'in_progress' and run_id is not null;
create index items_taken on hairspring.items (queue_id, taken_at) where taken_at is not null;
create index items_finished on hairspring.items (queue_id, finished_at) where finished_at is not null;

-- Summed, how many items each queue has in each state. Writers only append, and the clock folds the rows together.
create table hairspring.item_counts (
    queue_id integer not null,
    state hairspring.item_state not null,
    items bigint not null,
    folded boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create function hairspring.count_items() returns trigger language plpgsql as $$
begin
    if tg_op <> 'DELETE' then
        insert into hairspring.item_counts select queue_id, state, count(*) from came group by 1, 2;
    end if;
    if tg_op <> 'INSERT' then
        insert into hairspring.item_counts select queue_id, state, -count(*) from went group by 1, 2;
    end if;
    return null;
end $$;
create trigger count_added after insert on hairspring.items referencing new table as came execute function hairspring.count_items();
create trigger count_moved after update on hairspring.items referencing old table as went new table as came execute function hairspring.count_items();
create trigger count_removed after delete on hairspring.items referencing old table as went execute function hairspring.count_items();

create function hairspring.fold_item_counts() returns void language sql
begin atomic
    with drained as (
        delete from hairspring.item_counts where ctid = any(array(
            select ctid from hairspring.item_counts
            where queue_id in (select queue_id from hairspring.item_counts where not folded) for update skip locked))
        returning *
    )
    insert into hairspring.item_counts select queue_id, state, sum(items), true from drained group by 1, 2 having sum(items) <> 0;
end;

-- store/items.py has the same fields for these two.
create type hairspring.new_item as (
    run_id bigint, queue_id integer, identity uuid, request uuid, reference text, priority integer, defer_until float8, data bytea
);
create type hairspring.item_result as (
    run_id bigint, queue_id integer, id bigint, fence integer, verdict text, error text, output bytea
);

-- Returns the id given to each, or null for one whose identity is taken.
create function hairspring.add_items(new_items hairspring.new_item[]) returns bigint[]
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

-- Takes the next items: up to `batch`, and no more once they weigh `heaviest` bytes. Without a lease, `run` holds them.
create function hairspring.take_items(queue integer, batch integer, heaviest integer, run bigint, taker text, lease interval)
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
            where before < heaviest))
        returning *
    )
    select * from taken order by priority, id;
end $$;

-- Locks the items that are still held at these fences, in one order.
create function hairspring.lock_held(results hairspring.item_result[]) returns hairspring.item_result[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    return array(
        select (r.run_id, r.queue_id, r.id, r.fence, r.verdict, r.error, r.output)::hairspring.item_result
        from (select distinct on (id, fence) * from unnest(results) with ordinality order by id, fence, ordinality) r, lateral (
            select queue_id, fence, state, due_at from hairspring.items where id = r.id offset 0 for update) i
        where i.fence = r.fence and i.state = 'in_progress' and i.queue_id = coalesce(r.queue_id, i.queue_id)
          and coalesce(i.due_at <= now(), false) = (r.verdict = 'lost'));
end $$;

create function hairspring.renew_items(held hairspring.item_result[]) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    ids bigint[] := array(select id from unnest(hairspring.lock_held(held)));
begin
    update hairspring.items i set due_at = now() + (select lease from hairspring.queues where id = i.queue_id)
    where id = any(ids) and due_at is distinct from null;
    return ids;
end $$;

-- Ends attempts. The verdicts:
--   succeeded; rejected, which is never retried; failed; lost, when the lease ran out; returned, which counts as no attempt.
create function hairspring.finish_items(results hairspring.item_result[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    results := hairspring.lock_held(results);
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
        select r.verdict, r.error, r.output, old.place, case
            when r.verdict = 'succeeded' then 'succeeded'
            when r.verdict = 'returned' or r.verdict = 'lost' and old.attempts <= coalesce(old.retries, 3) then 'new'
            when r.verdict = 'failed' and old.attempts <= old.retries then 'deferred'
            else 'failed' end::hairspring.item_state as state
        from unnest(results) r, lateral (
            select ctid as place, attempts, (select retries from hairspring.queues where id = queue_id) as retries
            from hairspring.items where id = r.id offset 0) old
        offset 0) r
    where i.ctid = r.place;
end $$;

-- Makes new again one failed item, or up to `batch` of them, with retries and SLA afresh. Those that failed after
-- `began` stay, so that a caller who repeats this until it answers 0 is not kept busy by a worker that fails them again.
create function hairspring.retry_items(queue integer, item bigint, began timestamptz, batch integer) returns integer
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
create function hairspring.enqueue_items(rows hairspring.new_item[], recorded bigint[]) returns void language plpgsql as $$
begin
    perform hairspring.add_items(array(select r from unnest(rows) r where r.run_id = any(recorded)));
end $$;

create function hairspring.settle_items(rows hairspring.item_result[], recorded bigint[]) returns void language plpgsql as $$
begin
    perform hairspring.finish_items(array(select r from unnest(rows) r where r.run_id = any(recorded)));
end $$;

-- Ends deferrals and leases that are over, and takes back what ended runs held. Returns how many items it moved.
create function hairspring.tend_items(batch integer, out moved integer, out next_in float8)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    due bigint[] := array(select id from hairspring.items where due_at <= now() order by due_at limit batch for update skip locked);
    results hairspring.item_result[];
begin
    update hairspring.items set state = 'new', due_at = null where id = any(due) and state = 'deferred';
    results := array(
        select (null, null, id, fence, 'lost', format('the lease of the worker %L ran out', holder), null)::hairspring.item_result
        from hairspring.items where id = any(due) and state = 'in_progress'
    ) || array(
        select (null, null, id, fence, 'returned', null, null)::hairspring.item_result from hairspring.items i
        where state = 'in_progress' and run_id is not null and (select id from hairspring.live_runs where id = i.run_id) is null
        limit batch for update skip locked);
    if cardinality(results) > 0 then
        perform hairspring.finish_items(results);
    end if;
    moved := cardinality(due) + cardinality(results);
    next_in := date_part('epoch', (select min(due_at) from hairspring.items) - clock_timestamp());
end $$;

-- The pace counts only since the oldest open item became ready: the queue has had work all that time, so idle hours do
-- not dilute it. It is trusted once that is a tenth of the SLA; that nothing finishes at all, once it is half.
create function hairspring.forecast_queue(queue integer, sla interval, out pace float8, out clears_at timestamptz,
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
                                                                 and place / pace > date_part('epoch', deadline - now()) end)
    into overdue, at_risk
    from (select ready_at + sla as deadline, row_number() over (order by state desc, priority, id) as place from hairspring.items
          where queue_id = queue and state in ('new', 'in_progress') and priority >= 0) line;
end $$;
