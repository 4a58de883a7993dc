-- Constraints, and steps that wait for a count.
--
-- Senders of signals only append, so a transaction of theirs holds up nobody. All else happens under one lock, whose
-- holder waits for no run's row. Runs of a trigger that need the very same counts form a cohort, so a count's result
-- costs by the cohorts that use it and not by their runs.
--
-- "All hold at once" means this: each count held in a query that began after the run joined its cohort, after its
-- signals came, and no earlier than the query that showed the last of its other counts to hold.

create function hairspring.lock_constraints() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('constraints'));

create function hairspring.wake_listeners() returns void language sql return pg_notify('hairspring_constraints', '');

create table hairspring.constraint_sets (
    trigger_id integer primary key,
    edition bigint generated always as identity,
    spec text not null
);

create table hairspring.signals (
    id integer generated always as identity primary key,
    trigger_id integer not null,
    guid uuid not null unique default gen_random_uuid(),
    valid_for interval not null,
    last_at timestamptz,
    name text not null,
    unique (trigger_id, name)
) with (fillfactor = 70);

create table hairspring.sent_signals (
    id bigint generated always as identity primary key,
    sent_at timestamptz not null default clock_timestamp(),
    signal_id integer not null,
    identity uuid  -- of the sender's id for it
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create table hairspring.signal_identities (
    identity uuid primary key,
    sent_at timestamptz not null
);
create index signal_identities_by_time on hairspring.signal_identities (sent_at);

-- Signals that have not been spent.
create table hairspring.kept_signals (
    signal_id integer not null references hairspring.signals on delete cascade,
    sent_at timestamptz not null,  -- a repeat moves this
    noted_at timestamptz not null  -- and not this, so that repeats cannot outrun a count
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index kept_signals_by_signal on hairspring.kept_signals (signal_id, sent_at);

create table hairspring.checks (
    id uuid primary key,
    shape uuid not null,  -- the same for one query with any params
    claim uuid,
    due_at timestamptz not null default clock_timestamp(),  -- while it is claimed, the end of the lease
    began_at timestamptz not null default '-infinity',  -- these four are of its last query
    slow boolean not null default false,
    number numeric,
    error text,
    spec text not null
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index checks_due on hairspring.checks (due_at) where due_at is not null;
create index checks_by_shape on hairspring.checks (shape, due_at) where shape is not null;

create table hairspring.cohorts (
    id uuid primary key,
    review_at timestamptz not null,
    hopeful_at timestamptz,  -- no query that began since then has shown a count not to hold
    confirmed_at timestamptz,  -- and all have held in queries that began at or after this
    trigger_id integer,  -- null for steps
    outdated boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index cohorts_to_review on hairspring.cohorts (review_at) where review_at is not null;
create index cohorts_by_trigger on hairspring.cohorts (trigger_id, hopeful_at) where trigger_id is not null;

create table hairspring.needs (
    cohort uuid not null references hairspring.cohorts on delete cascade,
    place integer not null,
    check_id uuid not null,
    op text not null,
    value numeric not null,
    every float8 not null,
    label text not null,
    primary key (cohort, place)
);
create index needs_by_check on hairspring.needs (check_id, every) where check_id is not null;

create table hairspring.count_waits (
    run_id bigint not null,
    cohort uuid not null default hairspring.no_cohort(),
    cohort_at timestamptz,
    ticket text not null,
    need text not null,
    primary key (run_id, ticket)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index count_waits_by_cohort on hairspring.count_waits (cohort, cohort_at) where cohort is not null;

-- What applying writes. Both lists are whole for these triggers.

create type hairspring.new_constraint_set as (trigger_id integer, spec text);
create type hairspring.new_signal as (trigger_id integer, name text, valid_for float8);

create function hairspring.write_constraints(ids integer[], sets hairspring.new_constraint_set[], wanted hairspring.new_signal[])
returns void language plpgsql as $$
begin
    ids := array(
        select trigger_id from (select * from hairspring.constraint_sets where trigger_id = any(ids)) old
        full join unnest(sets) new using (trigger_id) where old.spec is distinct from new.spec);
    if cardinality(ids) = 0 then
        return;
    end if;
    perform hairspring.lock_constraints(), hairspring.wake_listeners();
    delete from hairspring.constraint_sets where trigger_id = any(ids);
    insert into hairspring.constraint_sets (trigger_id, spec) select * from unnest(sets) where trigger_id = any(ids);
    delete from hairspring.signals where id in (
        select s.id from hairspring.signals s left join unnest(wanted) w using (trigger_id, name)
        where s.trigger_id = any(ids) and w.name is null);
    insert into hairspring.signals (trigger_id, name, valid_for)
    select trigger_id, name, valid_for * interval '1 second' from unnest(wanted) where trigger_id = any(ids)
    on conflict (trigger_id, name) do update set valid_for = excluded.valid_for;
    update hairspring.cohorts set outdated = true, hopeful_at = null, review_at = now() where trigger_id = any(ids);
    update hairspring.live_runs set cohort = hairspring.no_cohort(), gives_up_at = null, reason = null
    where id = any(array(select id from hairspring.live_runs
                         where stage = 'parked' and trigger_id = any(ids) and unmet_since is not null for update skip locked));
end $$;

-- What senders call.

-- Both names are null if there is no such signal.
create function hairspring.send_signal(given text, sender_id text, out trigger text, out signal text)
language plpgsql set enable_seqscan = off as $$
declare
    found_id integer;
begin
    given := btrim(given, E' \t\r\n');
    if given ~* '^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$' then
        select s.id, (select name from hairspring.triggers where id = s.trigger_id), s.name into found_id, trigger, signal
        from hairspring.signals s where s.guid = given::uuid;
    end if;
    if found_id is not null then
        insert into hairspring.sent_signals (signal_id, identity)
        values (found_id, encode(substr(sha256(convert_to(found_id || ' ' || nullif(sender_id, ''), 'UTF8')), 1, 16), 'hex')::uuid);
        perform hairspring.wake_listeners();
    end if;
end $$;

-- The one function that is meant for other roles. It takes effect when their transaction commits.
create function hairspring.satisfy(guid text, id text default null) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if (select signal from hairspring.send_signal(guid, id)) is null then
        raise no_data_found using message = 'no external constraint has this GUID', hint = '`hairspring triggers show` prints it.';
    end if;
    return true;
end $$;
revoke execute on function hairspring.satisfy from public;
grant usage on schema hairspring to public;  -- it opens no table, and leaves that function as the one thing to grant

-- What a runner writes.

create type hairspring.new_count_wait as (run_id bigint, ticket text, need text);

create function hairspring.begin_count_waits(begun hairspring.new_count_wait[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.count_waits (run_id, ticket, need) select * from unnest(begun) where run_id = any(recorded)
    on conflict do nothing;
end;

create function hairspring.end_count_waits(ended hairspring.abandoned_waits[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    delete from hairspring.count_waits where ctid = any(array(
        select w.ctid from unnest(ended) e, lateral (
            select ctid from hairspring.count_waits where run_id = e.run_id and ticket = e.ticket for update) w
        where e.run_id = any(recorded)));
end $$;

-- What is read.

create function hairspring.compares(number numeric, op text, value numeric) returns boolean language sql immutable
return coalesce(case op when 'gte' then number >= value when 'gt' then number > value when 'lte' then number <= value
                        when 'lt' then number < value when 'eq' then number = value else number <> value end, false);

create function hairspring.has_members(of_cohort uuid) returns boolean language plpgsql stable set enable_seqscan = off as $$
begin
    return exists (select from hairspring.live_runs where cohort = of_cohort)
        or exists (select from hairspring.count_waits where cohort = of_cohort);
end $$;

-- In words, what a member of the cohort is short of. Null if nothing.
create function hairspring.shortfall(of_cohort uuid, of_trigger integer) returns text
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select string_agg(words, '; and for ') from (
        (select format('the signal ''%s''', name) as words from hairspring.signals s
         where trigger_id = of_trigger
           and (select max(sent_at) > now() - s.valid_for from hairspring.kept_signals where signal_id = s.id) is not true
         order by id)
        union all
        (select n.label || case when c.error is not null then ', whose query failed: ' || c.error
                                when c.number is null then ', whose first query has not answered yet'
                                else ', which was last ' || c.number end
         from hairspring.needs n left join lateral (select * from hairspring.checks where id = n.check_id offset 0) c on true
         where n.cohort = of_cohort and not hairspring.compares(c.number, n.op, n.value) order by n.place)) short);
end $$;

-- Whether an earlier run still waits for its constraints, where a cap of one promises strict order.
create function hairspring.is_behind_constrained(run bigint, of_trigger integer, policy hairspring.policy, hash bigint)
returns boolean language plpgsql stable as $$
begin
    return policy.overflow = 'wait' and coalesce(
        case when hash is null and policy.total = 1 then (hairspring.runs_of_lanes(array[of_trigger], '{constrained}', 1, false))[1]
             when hash is not null and policy.per_key = 1 then (hairspring.runs_of_key(hash, array[of_trigger], '{constrained}', 1, false))[1]
        end < run, false);
end $$;
