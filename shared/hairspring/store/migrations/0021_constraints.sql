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

-- What the constraint listener does.

-- A run, or with a ticket a step. One with an error fails.
create type hairspring.enrolment as (
    run_id bigint, fence integer, ticket text, trigger_id integer, edition bigint, cohort uuid, gives_up_at float8, reason text
);
create type hairspring.new_check as (id uuid, shape uuid, spec text);

-- Brings forward the cohort's queries that last began before `since`.
create function hairspring.prod(of_cohort uuid, since timestamptz) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.checks set due_at = greatest(clock_timestamp(), began_at + interval '50 ms')
    where id = any(array(select check_id from hairspring.needs where cohort = of_cohort))
      and claim is null and began_at < since and due_at > greatest(clock_timestamp(), began_at + interval '50 ms');
end $$;

-- `gives_up_at` and `reason` say when, and by which constraint, a run's checking stops. With no cohort the run fails.
-- A parked run takes those two and joins no cohort, so it can expire and cannot pass.
create function hairspring.enrol(members hairspring.enrolment[], new_needs hairspring.needs[], new_checks hairspring.new_check[])
returns void language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
begin
    perform hairspring.lock_constraints();
    moment := clock_timestamp();
    members := array(select m from unnest(members) m
                     where m.edition is not distinct from (select edition from hairspring.constraint_sets where trigger_id = m.trigger_id));
    -- A run that joins others who wait in vain shares their next query. The first to wait has one at once.
    insert into hairspring.cohorts as c (id, review_at, hopeful_at, trigger_id)
    select cohort, moment, moment, min(trigger_id) from unnest(members) where cohort is not null group by cohort
    on conflict (id) do update
    set review_at = least(c.review_at, moment), hopeful_at = case when hairspring.has_members(c.id) then c.hopeful_at else moment end;
    insert into hairspring.checks (id, shape, spec) select * from unnest(new_checks) on conflict do nothing;
    insert into hairspring.needs select n.* from unnest(new_needs) n where (select true from hairspring.cohorts where id = n.cohort)
    on conflict do nothing;

    update hairspring.count_waits w set cohort = m.cohort, cohort_at = moment
    from (select m.cohort, (select ctid from hairspring.count_waits where run_id = m.run_id and ticket = m.ticket for update skip locked) as place
          from unnest(members) m where m.ticket is not null offset 0) m
    where w.ctid = m.place and w.cohort = hairspring.no_cohort();
    members := array(
        select m from unnest(members) m
        where m.ticket is null
          and (select cohort = hairspring.no_cohort() and fence = m.fence from hairspring.live_runs where id = m.run_id for update skip locked));
    update hairspring.live_runs r
    set cohort = case when r.stage = 'constrained' then m.cohort end, cohort_at = moment, gives_up_at = to_timestamp(m.gives_up_at), reason = m.reason
    from (select m.*, (select ctid from hairspring.live_runs where id = m.run_id) as place from unnest(members) m
          where m.cohort is not null offset 0) m
    where r.ctid = m.place;
    perform hairspring.end_runs(array(
        select (run_id, fence, 'failed', reason, null, '')::hairspring.move from unnest(members) where cohort is null));
end $$;

-- Of the oldest `most` runs of these cohorts, lets go those whose counts have held since `since`, and returns how many.
-- The others have their counts taken again. A run that is about to end is passed over, so that it wastes no signal.
create function hairspring.pass_runs(of_cohorts uuid[], most integer, as_of timestamptz, since timestamptz) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := clock_timestamp();
    places hairspring.place[];
    unsure uuid[];
begin
    with oldest as materialized (
        select r.id, c.id as cohort, coalesce(c.confirmed_at >= greatest(r.cohort_at, since), false) as holds
        from unnest(of_cohorts) wanted, lateral (select * from hairspring.cohorts where id = wanted offset 0) c, lateral (
            select id, cohort_at, unmet_since from hairspring.live_runs l
            where cohort between c.id and c.id and (least(gives_up_at, expires_at) > moment) is not false
              and (select run_id from hairspring.stops where run_id = l.id) is null
            order by cohort, id limit most) r
        where r.unmet_since <= as_of order by r.id limit most
    ), passed as (
        update hairspring.live_runs
        set stage = case when key_hash is null then 'ready' else 'queued' end::hairspring.stage,
            unmet_since = null, cohort = null, cohort_at = moment, gives_up_at = null, reason = null
        where id = any(array(
            select id from hairspring.live_runs where id = any(array(select id from oldest where holds)) and stage::text = 'constrained'
            for update skip locked))
        returning id, trigger_id, stage, key_hash
    )
    select array(select (id, trigger_id, stage, key_hash)::hairspring.place from passed),
           array(select distinct cohort from oldest where id not in (select id from passed))
    into places, unsure;
    perform hairspring.nudge(places);
    if cardinality(unsure) > 0 then
        perform hairspring.prod(cohort, moment) from unnest(unsure) cohort;
        update hairspring.cohorts set review_at = least(review_at, moment + interval '1 second') where id = any(unsure);
    end if;
    return cardinality(places);
end $$;

create function hairspring.pass_steps(of_cohort hairspring.cohorts, most integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    counted numeric := (select (select number from hairspring.checks where id = check_id) from hairspring.needs where cohort = of_cohort.id);
    letters hairspring.letter[];
begin
    with answered as (
        delete from hairspring.count_waits where ctid = any(array(
            select ctid from hairspring.count_waits where cohort = of_cohort.id and cohort_at <= of_cohort.confirmed_at
            limit most for update skip locked))
        returning run_id, json_build_object('state', 'answer', 'ticket', ticket, 'output', counted) as entry
    )
    select array(select (run_id, false, convert_to(entry::text || E'\n', 'UTF8'))::hairspring.letter from answered) into letters;
    perform hairspring.send_mail(letters);
    perform hairspring.prod(of_cohort.id, (select max(cohort_at) from hairspring.count_waits where cohort = of_cohort.id));
    return cardinality(letters);
end $$;

-- Forgets the kept signals that had lapsed by `as_of`, and those beyond one for each run that was waiting when the last
-- came. One may always stay, for a run to come.
create function hairspring.trim_signals(of_signal hairspring.signals, as_of timestamptz, out kept integer, out noted_at timestamptz)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    last_at timestamptz;
    room integer;
begin
    delete from hairspring.kept_signals where signal_id = of_signal.id and sent_at <= as_of - of_signal.valid_for;
    select count(*), max(sent_at) into kept, last_at from hairspring.kept_signals where signal_id = of_signal.id;
    if kept > 1 then
        select greatest(1, count(*)) into room from hairspring.live_runs
        where id = any(hairspring.runs_of_lanes(array[of_signal.trigger_id], '{constrained}', kept, false)) and unmet_since <= last_at;
        -- The newest takes the place of the oldest.
        with dropped as (
            delete from hairspring.kept_signals where ctid = any(array(
                select ctid from hairspring.kept_signals where signal_id = of_signal.id order by sent_at limit kept - room))
            returning *
        )
        update hairspring.kept_signals set noted_at = (select min(d.noted_at) from dropped d)
        where signal_id = of_signal.id and sent_at = last_at and room < kept;
        kept := room;
    end if;
    noted_at := (select max(k.noted_at) from hairspring.kept_signals k where signal_id = of_signal.id);
end $$;

-- Lets go as many of the trigger's runs as it has whole sets of signals for.
create function hairspring.spend_signals(of_trigger integer, as_of timestamptz) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    sets integer;
    since timestamptz;
begin
    select min(k.kept), max(k.noted_at) into sets, since
    from hairspring.signals s, hairspring.trim_signals(s, as_of) k where s.trigger_id = of_trigger;
    if sets = 0 then
        return 0;
    end if;
    sets := hairspring.pass_runs(
        array(select id from hairspring.cohorts where trigger_id = of_trigger and hopeful_at is not null), sets, as_of, since);
    delete from hairspring.kept_signals where ctid = any(array(
        select k.ctid from hairspring.signals s, lateral (
            select ctid from hairspring.kept_signals where signal_id = s.id order by sent_at limit sets) k
        where s.trigger_id = of_trigger));
    return sets;
end $$;

-- Takes one signal in as of the time when it was sent, so that a backlog of them does what they would have done live.
create function hairspring.take_signal(sent hairspring.sent_signals, out trigger_id integer, out passed integer)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    passed := 0;
    if sent.identity is not null then
        insert into hairspring.signal_identities values (sent.identity, sent.sent_at) on conflict do nothing;
        if not found then
            return;
        end if;
    end if;
    update hairspring.signals s set last_at = greatest(last_at, sent.sent_at) where id = sent.signal_id returning s.trigger_id into trigger_id;
    if not found then
        return;
    end if;
    passed := hairspring.spend_signals(trigger_id, sent.sent_at);
    insert into hairspring.kept_signals values (sent.signal_id, sent.sent_at, clock_timestamp());
    -- A signal often says that the rows are there now, so the oldest runs do not wait for their next query.
    update hairspring.cohorts set hopeful_at = clock_timestamp(), review_at = least(review_at, clock_timestamp())
    where hopeful_at is null and not outdated and id = any(array(
        select cohort from hairspring.live_runs where id = any(hairspring.runs_of_lanes(array[take_signal.trigger_id], '{constrained}', 20, false))));
    passed := passed + hairspring.spend_signals(trigger_id, sent.sent_at);
end $$;

-- Brings a cohort up to date with its counts. It has no id afterwards if it has gone.
create function hairspring.review_cohort(c hairspring.cohorts, most integer) returns hairspring.cohorts
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    counts record;
begin
    if c.outdated then  -- its runs are enrolled again, under the constraints as they are now
        update hairspring.live_runs set cohort = hairspring.no_cohort(), gives_up_at = null, reason = null
        where id = any(array(select id from hairspring.live_runs where cohort between c.id and c.id
                             order by cohort, id limit most for update skip locked));
        perform hairspring.wake_listeners();
    end if;
    if not hairspring.has_members(c.id) then
        delete from hairspring.cohorts where id = c.id;
        return null;
    elsif c.outdated then
        return null;
    end if;
    select coalesce(bool_and(holds), true) as all_hold, max(began_at) filter (where not holds) as failed_at,
           coalesce(min(began_at), 'infinity') as first_at, max(began_at) as last_at
    into counts from (
        select k.began_at, hairspring.compares(k.number, n.op, n.value) as holds
        from hairspring.needs n, lateral (select * from hairspring.checks where id = n.check_id offset 0) k where n.cohort = c.id) seen;
    if counts.failed_at >= c.hopeful_at then
        c.hopeful_at := null;
    elsif counts.all_hold then
        c.hopeful_at := coalesce(c.hopeful_at, counts.last_at);
    end if;
    c.confirmed_at := case when counts.all_hold and counts.first_at >= c.hopeful_at then counts.first_at end;
    update hairspring.cohorts set hopeful_at = c.hopeful_at, confirmed_at = c.confirmed_at, review_at = clock_timestamp() + interval '5 minutes'
    where id = c.id;
    if counts.first_at < c.hopeful_at then
        perform hairspring.prod(c.id, c.hopeful_at);
    end if;
    return c;
end $$;

-- One bounded round of all that is due. `through` is the last signal whose runs the caller has had a chance to enrol.
create function hairspring.settle_constraints(
    through bigint, batch integer, out passed integer, out answered integer, out expired integer, out next_in float8, out has_checks boolean
)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    c hairspring.cohorts;
    sent hairspring.sent_signals;
    taken record;
    signalled integer[] := '{}';
    moved integer;
begin
    perform hairspring.lock_constraints();
    moment := clock_timestamp();
    passed := 0;
    answered := 0;
    for c in select * from hairspring.cohorts where review_at <= moment order by review_at limit batch / 10 loop
        exit when passed + answered >= batch;
        c := hairspring.review_cohort(c, batch);
        continue when c.id is null;
        if exists (select from hairspring.signals where trigger_id = c.trigger_id) then
            signalled := signalled || c.trigger_id;
            continue;
        elsif c.confirmed_at is null then
            continue;
        elsif c.trigger_id is null then
            moved := hairspring.pass_steps(c, batch);
            answered := answered + moved;
        else
            moved := hairspring.pass_runs(array[c.id], batch, 'infinity', null);
            passed := passed + moved;
        end if;
        if moved > 0 then  -- it has more, or is empty and can go
            update hairspring.cohorts set review_at = clock_timestamp() where id = c.id;
        end if;
    end loop;

    for sent in select * from hairspring.sent_signals where id <= through order by id limit batch / 10 loop
        delete from hairspring.sent_signals where id = sent.id;
        select * into taken from hairspring.take_signal(sent);
        passed := passed + taken.passed;
        signalled := signalled || taken.trigger_id;
    end loop;
    passed := passed + (select coalesce(sum(hairspring.spend_signals(id, clock_timestamp())), 0)
                        from (select distinct unnest(signalled) as id) t where id is not null);
    delete from hairspring.signal_identities where ctid = any(array(
        select ctid from hairspring.signal_identities where sent_at < moment - interval '1 day' order by sent_at limit batch));

    expired := cardinality(hairspring.end_runs(array(
        select (id, fence, 'expired', format('stop_checking ran out for %s', reason)
                || coalesce(', while it waited for ' || hairspring.shortfall(cohort, trigger_id), ''), null, '')::hairspring.move
        from hairspring.live_runs r
        where gives_up_at <= moment and (select outdated from hairspring.cohorts where id = r.cohort) is not true
        order by gives_up_at limit batch for update skip locked)));

    has_checks := exists (select from hairspring.checks where due_at < moment + interval '2 seconds');
    next_in := date_part('epoch', least(
        case when exists (select from hairspring.sent_signals) then moment end, (select min(review_at) from hairspring.cohorts),
        (select min(gives_up_at) from hairspring.live_runs), moment + interval '1 second') - clock_timestamp());
end $$;

-- Seconds between a check's queries: the least that anyone waiting for it asks. Null if nobody does.
create function hairspring.pace_of(of_check uuid) returns float8
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select every from hairspring.needs where check_id = of_check and hairspring.has_members(cohort) order by every limit 1);
end $$;

-- The checks that are due soonest, but none of the `busy` shapes. It steps over each of those, and not through its backlog.
create function hairspring.next_checks(most integer, busy uuid[]) returns table (check_id uuid, next_at timestamptz)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(busy) = 0 then
        return query select id, due_at from hairspring.checks where due_at > '-infinity' order by due_at limit most;
        return;
    end if;
    return query
    with recursive shapes(shape) as (
        select hairspring.no_cohort()
        union all
        select (select k.shape from hairspring.checks k where k.shape > s.shape order by k.shape limit 1) from shapes s where s.shape is not null)
    select k.* from shapes s, lateral (
        select id, due_at from hairspring.checks where shape between s.shape and s.shape order by shape, due_at limit most) k
    where s.shape <> all(busy) order by k.due_at limit most;
end $$;

-- Leases checks that are due, but none of the `busy` shapes, and forgets those that nobody waits for. The last row has no
-- id, and says when the next is due.
create function hairspring.claim_checks(holder uuid, most integer, lease float8, busy uuid[])
returns table (check_id uuid, of_shape uuid, was_slow boolean, content text, claimed_at timestamptz, next_in float8)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    due uuid[];
begin
    perform hairspring.lock_constraints();
    moment := clock_timestamp();
    due := array(select n.check_id from hairspring.next_checks(most, busy) n where next_at <= moment);
    delete from hairspring.checks where id = any(due) and hairspring.pace_of(id) is null;
    return query
    update hairspring.checks set claim = holder, due_at = moment + lease * interval '1 second' where id = any(due)
    returning id, shape, slow, spec, moment, null::float8;
    next_in := (select date_part('epoch', next_at - moment) from hairspring.next_checks(1, busy));
    return next;
end $$;

-- With no seconds, it hands them back.
create function hairspring.renew_checks(ids uuid[], holders uuid[], lease float8) returns void
language plpgsql set enable_seqscan = off as $$
begin
    perform hairspring.lock_constraints();
    update hairspring.checks set due_at = clock_timestamp() + lease * interval '1 second' where id = any(ids) and claim = any(holders);
end $$;

create type hairspring.check_result as (id uuid, claim uuid, began_at timestamptz, slow boolean, number numeric, error text);

create function hairspring.record_checks(results hairspring.check_result[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    perform hairspring.lock_constraints();
    with recorded as (
        update hairspring.checks k
        set claim = null, began_at = r.began_at, slow = r.slow, number = r.number, error = r.error,
            due_at = clock_timestamp() + coalesce(hairspring.pace_of(k.id), 0) * interval '1 second'
        from (select r.*, (select ctid from hairspring.checks where id = r.id) as place from unnest(results) r offset 0) r
        where k.ctid = r.place and k.claim = r.claim
        returning k.id, k.number
    )
    update hairspring.cohorts set review_at = least(review_at, clock_timestamp()) where id = any(array(
        select n.cohort from recorded r, lateral (select * from hairspring.needs where check_id = r.id offset 0) n
        where hairspring.compares(r.number, n.op, n.value) or (select hopeful_at from hairspring.cohorts where id = n.cohort) is not null));
end $$;
