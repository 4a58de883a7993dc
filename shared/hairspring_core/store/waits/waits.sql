-- Runs that wait for an event.
--
-- A runner only appends: that a wait has begun, or has been given up. The evaluator alone files events and pairs them
-- with waits, one after the other. A new wait is unchecked, and so is one whose address has had an event since it was
-- last looked at. Whichever of the two commits first, the pair is therefore seen, and no lock is shared.

create type fn.new_wait as (
    run_id bigint, attempt_id text, step_id text, trigger_id integer, address bytea, own_stamp bytea, since float8, due_at float8,
    earlier_steps text[]
);

create function fn.begin_waits(new_waits fn.new_wait[], recorded bigint[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.waits (run_id, attempt_id, step_id, trigger_id, address, own_stamp, since, due_at, earlier_steps)
    select run_id, attempt_id, step_id, trigger_id, encode(address, 'hex')::uuid, encode(own_stamp, 'hex')::uuid, since, due_at,
           earlier_steps
    from unnest(new_waits) where run_id = any(recorded)
    on conflict do nothing;
end $$;

create type fn.ended_wait as (run_id bigint, attempt_id text);

create function fn.abandon_waits(ended fn.ended_wait[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.abandoned_waits select * from unnest(ended) where run_id = any(recorded);
end;

create type fn.taken_arrival as (arrival_id bigint, run_id bigint, step_id text);

create function fn.take_arrivals(taken fn.taken_arrival[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.taken_arrivals select * from unnest(taken) where run_id = any(recorded) on conflict do nothing;
end;

create function fn.file_arrivals(arrived fn.new_arrival[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.arrivals (id, arrived_at, check_at, key_hash, address, stamp, trigger_id, event)
    select id, arrived_at, check_at, key_hash, encode(address, 'hex')::uuid, encode(stamp, 'hex')::uuid, trigger_id, event
    from unnest(arrived);
    update hairspring.waits set unchecked = true where ctid = any(array(
        select w.ctid from (select distinct address from unnest(arrived)) a, lateral (
            select ctid, unchecked from hairspring.waits where address = encode(a.address, 'hex')::uuid offset 0) w
        where not w.unchecked));
end $$;

-- Looks at up to `most` waits, and returns those that are over: with no event if they timed out. They stay unchecked
-- until they are answered. The last row has no run, and says at which watermark there is next something to do.
create function fn.review_waits(lease_epoch bigint, most integer, max_bytes bigint)
returns table (run bigint, for_attempt text, arrival bigint, content bytea, next_at float8)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    mark float8;
    replaying integer[] := array(select trigger_id from hairspring.replays);  -- their time has not reached the watermark
begin
    select date_part('epoch', watermark) into mark from hairspring.evaluator where epoch = lease_epoch for share;
    if not found then
        return;
    end if;
    with drained as (
        delete from hairspring.abandoned_waits where ctid = any(array(select ctid from hairspring.abandoned_waits limit most))
        returning run_id, attempt_id
    )
    delete from hairspring.waits where ctid = any(array(
        select (select ctid from hairspring.waits w where w.run_id = d.run_id and w.attempt_id = d.attempt_id) from drained d));
    update hairspring.waits set unchecked = true where ctid = any(array(
        select ctid from hairspring.waits where not unchecked and due_at <= mark and trigger_id <> all(replaying)
        order by due_at limit most));

    return query
    with looked as materialized (
        select w.ctid as row_id, w.run_id, w.attempt_id, a.id, a.size,
               a.id is not null or coalesce(w.due_at <= mark and w.trigger_id <> all(replaying), false) as is_over
        from (select ctid, * from hairspring.waits where unchecked order by due_at limit most) w left join lateral (
            select a.id, octet_length(a.event) as size from hairspring.arrivals a
            where a.address = w.address and a.arrived_at between w.since and coalesce(w.due_at, 'infinity')
              and a.stamp <> w.own_stamp
              and (select true from hairspring.taken_arrivals t
                   where t.arrival_id = a.id and t.run_id = w.run_id and t.step_id = any(w.earlier_steps || w.step_id) limit 1) is null
            order by a.arrived_at, a.id limit 1) a on true
    ), checked as (
        update hairspring.waits set unchecked = false where ctid = any(array(select row_id from looked where not is_over))
    )
    select o.run_id, o.attempt_id, o.id, (select event from hairspring.arrivals where id = o.id), null::float8
    from (select *, sum(size) over (rows between unbounded preceding and 1 preceding) as before from looked where is_over) o
    where coalesce(o.before, 0) < max_bytes;

    next_at := case
        when exists (select from hairspring.waits where unchecked) or exists (select from hairspring.abandoned_waits) then '-infinity'
        else coalesce((select due_at from hairspring.waits where not unchecked and due_at is not null and trigger_id <> all(replaying)
                       order by due_at limit 1), 'infinity') end;
    return next;
end $$;

create function fn.answer_waits(run_ids bigint[], attempt_ids text[], entries bytea[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    ordinals integer[];
begin
    with answered as (
        delete from hairspring.waits w using (
            select a.ordinal, (select ctid from hairspring.waits where run_id = a.run_id and attempt_id = a.attempt_id) as row_at
            from unnest(run_ids, attempt_ids) with ordinality a(run_id, attempt_id, ordinal) offset 0) a
        where w.ctid = a.row_at returning a.ordinal
    )
    select array(select ordinal from answered) into ordinals;
    perform fn.send_entries(array(
        select (a.run_id, false, a.entry)::fn.incoming_entry
        from unnest(run_ids, entries) with ordinality a(run_id, entry, ordinal) where a.ordinal = any(ordinals)));
end $$;

-- Looks at up to `batch` events that are past their retention, and removes those that no live run could need. Runs made
-- later cannot, so a key that always has some run does not keep its events for ever.
create function fn.expire_arrivals(batch integer) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    retention float8 := (select date_part('epoch', event_retention) from hairspring.installation);
    cutoff float8;
    last_run bigint;
    looked integer;
begin
    select least(date_part('epoch', watermark) - retention, (select min(since) from hairspring.replays)), last_run_id
    into cutoff, last_run from hairspring.evaluator;
    with old as materialized (
        select a.id, a.through, exists (
            select from hairspring.live_runs r where r.key_scope = a.key_hash # a.trigger_id and r.id + 0 <= a.through offset 0) as needed
        from (select id, key_hash, trigger_id, coalesce(needed_through, last_run) as through from hairspring.arrivals
              where check_at < cutoff order by check_at limit batch for update skip locked) a
    ), gone as (
        delete from hairspring.arrivals where id = any(array(select id from old where not needed))
    ), forgotten as (
        delete from hairspring.taken_arrivals where arrival_id = any(array(select id from old where not needed))
    ), kept as (
        update hairspring.arrivals set check_at = cutoff + least(retention, 86400), needed_through = coalesce(needed_through, last_run)
        where id = any(array(select id from old where needed))
    )
    select count(*) into looked from old;
    return looked;
end $$;
