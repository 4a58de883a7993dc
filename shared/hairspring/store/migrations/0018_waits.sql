-- Runs that wait for an event.
--
-- A runner only appends: that a wait has begun, or has been given up. The evaluator alone files events and pairs them
-- with waits, one after the other. A new wait is unchecked, and so is one whose address has had an event since it was
-- last looked at. Whichever of the two commits first, the pair is therefore seen, and no lock is shared.

-- The mailbox. An address stands for a trigger, a clause and a key.
create table hairspring.arrivals (
    id bigint primary key,
    arrived_at float8 not null,
    check_at float8 not null,  -- retention counts from here; any run that could need it has been made by then
    key_hash bigint not null,
    needed_through bigint,  -- the last run that had been made when it was first checked
    address uuid not null,
    stamp uuid not null,
    trigger_id integer not null,
    event bytea not null
);
create index arrivals_by_address on hairspring.arrivals (address, arrived_at, id) where address is not null;
create index arrivals_by_check on hairspring.arrivals (check_at) where check_at is not null;

-- The events that a step has had, so that it gets the next when it waits again.
create table hairspring.takings (
    arrival_id bigint not null,
    run_id bigint not null,
    step_id text not null,
    primary key (arrival_id, run_id, step_id)
);

create table hairspring.waits (
    run_id bigint not null,
    since float8 not null,
    due_at float8,
    address uuid not null,
    own_stamp uuid not null,
    trigger_id integer not null,
    unchecked boolean not null default true,
    ticket text not null,
    step_id text not null,
    primary key (run_id, ticket)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
create index waits_by_address on hairspring.waits (address) where address is not null;
create index waits_unchecked on hairspring.waits (due_at) where unchecked;
create index waits_due on hairspring.waits (due_at) where due_at is not null and not unchecked;

create table hairspring.abandoned_waits (
    run_id bigint not null,
    ticket text not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create type hairspring.new_wait as (
    run_id bigint, ticket text, step_id text, trigger_id integer, address bytea, own_stamp bytea, since float8, due_at float8
);

create function hairspring.begin_waits(new_waits hairspring.new_wait[], recorded bigint[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.waits (run_id, ticket, step_id, trigger_id, address, own_stamp, since, due_at)
    select run_id, ticket, step_id, trigger_id, encode(address, 'hex')::uuid, encode(own_stamp, 'hex')::uuid, since, due_at
    from unnest(new_waits) where run_id = any(recorded)
    on conflict do nothing;
end $$;

create function hairspring.abandon_waits(ended hairspring.abandoned_waits[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.abandoned_waits select * from unnest(ended) where run_id = any(recorded);
end;

create function hairspring.take_arrivals(taken hairspring.takings[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.takings select * from unnest(taken) where run_id = any(recorded) on conflict do nothing;
end;

create function hairspring.file_arrivals(arrived hairspring.new_arrival[]) returns void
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
create function hairspring.review_waits(lease_epoch bigint, most integer, heaviest bigint)
returns table (run bigint, for_ticket text, arrival bigint, content bytea, next_at float8)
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
        returning run_id, ticket
    )
    delete from hairspring.waits where ctid = any(array(
        select (select ctid from hairspring.waits w where w.run_id = d.run_id and w.ticket = d.ticket) from drained d));
    update hairspring.waits set unchecked = true where ctid = any(array(
        select ctid from hairspring.waits where not unchecked and due_at <= mark and trigger_id <> all(replaying)
        order by due_at limit most));

    return query
    with looked as materialized (
        select w.ctid as place, w.run_id, w.ticket, a.id, a.size,
               a.id is not null or coalesce(w.due_at <= mark and w.trigger_id <> all(replaying), false) as is_over
        from (select ctid, * from hairspring.waits where unchecked order by due_at limit most) w left join lateral (
            select a.id, octet_length(a.event) as size from hairspring.arrivals a
            where a.address = w.address and a.arrived_at between w.since and coalesce(w.due_at, 'infinity')
              and a.stamp <> w.own_stamp
              and (select true from hairspring.takings t
                   where t.arrival_id = a.id and t.run_id = w.run_id and t.step_id = w.step_id) is null
            order by a.arrived_at, a.id limit 1) a on true
    ), checked as (
        update hairspring.waits set unchecked = false where ctid = any(array(select place from looked where not is_over))
    )
    select o.run_id, o.ticket, o.id, (select event from hairspring.arrivals where id = o.id), null::float8
    from (select *, sum(size) over (rows between unbounded preceding and 1 preceding) as before from looked where is_over) o
    where coalesce(o.before, 0) < heaviest;

    next_at := case
        when exists (select from hairspring.waits where unchecked) or exists (select from hairspring.abandoned_waits) then '-infinity'
        else coalesce((select due_at from hairspring.waits where not unchecked and due_at is not null and trigger_id <> all(replaying)
                       order by due_at limit 1), 'infinity') end;
    return next;
end $$;

create function hairspring.answer_waits(run_ids bigint[], tickets text[], entries bytea[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places integer[];
begin
    with answered as (
        delete from hairspring.waits w using (
            select a.place, (select ctid from hairspring.waits where run_id = a.run_id and ticket = a.ticket) as row_at
            from unnest(run_ids, tickets) with ordinality a(run_id, ticket, place) offset 0) a
        where w.ctid = a.row_at returning a.place
    )
    select array(select place from answered) into places;
    perform hairspring.send_mail(array(
        select (a.run_id, false, a.entry)::hairspring.letter
        from unnest(run_ids, entries) with ordinality a(run_id, entry, place) where a.place = any(places)));
end $$;

-- Looks at up to `batch` events that are past their retention, and removes those that no live run could need. Runs made
-- later cannot, so a key that always has some run does not keep its events for ever.
create function hairspring.expire_arrivals(batch integer) returns integer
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
        delete from hairspring.takings where arrival_id = any(array(select id from old where not needed))
    ), kept as (
        update hairspring.arrivals set check_at = cutoff + least(retention, 86400), needed_through = coalesce(needed_through, last_run)
        where id = any(array(select id from old where needed))
    )
    select count(*) into looked from old;
    return looked;
end $$;
