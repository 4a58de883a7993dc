-- How the constraint listener releases runs, and gives up on them.

-- A run, or with an attempt_id a step. One with an error fails.
create type fn.cohort_member as (
    run_id bigint, fence integer, attempt_id text, trigger_id integer, edition bigint, cohort uuid, gives_up_at float8, reason text
);
create type fn.cohort_check as (cohort uuid, ordinal integer, check_id uuid, op text, value numeric, every float8, label text);
create type fn.new_check as (id uuid, shape uuid, spec text);

-- Brings forward the cohort's queries that last began before `since`.
create function fn.advance_checks(of_cohort uuid, since timestamptz) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.checks set due_at = greatest(clock_timestamp(), began_at + interval '50 ms')
    where id = any(array(select check_id from hairspring.cohort_checks where cohort = of_cohort))
      and claim is null and began_at < since and due_at > greatest(clock_timestamp(), began_at + interval '50 ms');
end $$;

-- `gives_up_at` and `reason` say when, and by which constraint, a run's checking stops. With no cohort the run fails.
-- A parked run takes those two and joins no cohort, so it can expire and cannot pass.
create function fn.join_cohorts(members fn.cohort_member[], new_needs fn.cohort_check[], new_checks fn.new_check[])
returns void language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
begin
    perform fn.lock_constraints();
    moment := clock_timestamp();
    members := array(select m from unnest(members) m
                     where m.edition is not distinct from (select edition from hairspring.constraint_sets where trigger_id = m.trigger_id));
    -- A run that joins others who wait in vain shares their next query. The first to wait has one at once.
    insert into hairspring.cohorts as c (id, review_at, hopeful_at, trigger_id)
    select cohort, moment, moment, min(trigger_id) from unnest(members) where cohort is not null group by cohort
    on conflict (id) do update
    set review_at = least(c.review_at, moment), hopeful_at = case when fn.has_members(c.id) then c.hopeful_at else moment end;
    insert into hairspring.checks (id, shape, spec) select * from unnest(new_checks) on conflict do nothing;
    insert into hairspring.cohort_checks select n.* from unnest(new_needs) n where (select true from hairspring.cohorts where id = n.cohort)
    on conflict do nothing;

    update hairspring.count_waits w set cohort = m.cohort, cohort_at = moment
    from (select m.cohort, (select ctid from hairspring.count_waits where run_id = m.run_id and attempt_id = m.attempt_id for update skip locked) as row_id
          from unnest(members) m where m.attempt_id is not null offset 0) m
    where w.ctid = m.row_id and w.cohort = fn.no_cohort();
    members := array(
        select m from unnest(members) m
        where m.attempt_id is null
          and (select cohort = fn.no_cohort() and fence = m.fence from hairspring.live_runs where id = m.run_id for update skip locked));
    update hairspring.live_runs r
    set cohort = case when r.stage = 'constrained' then m.cohort end, cohort_at = moment, gives_up_at = to_timestamp(m.gives_up_at), reason = m.reason
    from (select m.*, (select ctid from hairspring.live_runs where id = m.run_id) as row_id from unnest(members) m
          where m.cohort is not null offset 0) m
    where r.ctid = m.row_id;
    perform fn.end_runs(array(
        select (run_id, fence, 'failed', reason, null, '')::fn.move from unnest(members) where cohort is null));
end $$;

-- Of the oldest `most` runs of these cohorts, lets go those whose counts have held since `since`, and returns how many.
-- The others have their counts taken again. A run that is about to end is passed over, so that it wastes no signal.
create function fn.release_constrained(of_cohorts uuid[], most integer, as_of timestamptz, since timestamptz) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := clock_timestamp();
    refs fn.run_ref[];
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
    select array(select (id, trigger_id, stage, key_hash)::fn.run_ref from passed),
           array(select distinct cohort from oldest where id not in (select id from passed))
    into refs, unsure;
    perform fn.wake_lanes(refs);
    if cardinality(unsure) > 0 then
        perform fn.advance_checks(cohort, moment) from unnest(unsure) cohort;
        update hairspring.cohorts set review_at = least(review_at, moment + interval '1 second') where id = any(unsure);
    end if;
    return cardinality(refs);
end $$;

create function fn.answer_count_waits(of_cohort hairspring.cohorts, most integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    counted numeric := (select (select number from hairspring.checks where id = check_id) from hairspring.cohort_checks where cohort = of_cohort.id);
    incoming fn.incoming_entry[];
begin
    with answered as (
        delete from hairspring.count_waits where ctid = any(array(
            select ctid from hairspring.count_waits where cohort = of_cohort.id and cohort_at <= of_cohort.confirmed_at
            limit most for update skip locked))
        returning run_id, json_build_object('state', 'answer', 'ticket', attempt_id, 'output', counted) as entry
    )
    select array(select (run_id, false, convert_to(entry::text || E'\n', 'UTF8'))::fn.incoming_entry from answered) into incoming;
    perform fn.send_entries(incoming);
    perform fn.advance_checks(of_cohort.id, (select max(cohort_at) from hairspring.count_waits where cohort = of_cohort.id));
    return cardinality(incoming);
end $$;

-- Forgets the kept signals that had lapsed by `as_of`, and those beyond one for each run that was waiting when the last
-- came. One may always stay, for a run to come.
create function fn.trim_signals(of_signal hairspring.signals, as_of timestamptz, out kept integer, out noted_at timestamptz)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    last_at timestamptz;
    room integer;
begin
    delete from hairspring.kept_signals where signal_id = of_signal.id and sent_at <= as_of - of_signal.valid_for;
    select count(*), max(sent_at) into kept, last_at from hairspring.kept_signals where signal_id = of_signal.id;
    if kept > 1 then
        select greatest(1, count(*)) into room from hairspring.live_runs
        where id = any(fn.runs_of_lanes(array[of_signal.trigger_id], '{constrained}', kept, false)) and unmet_since <= last_at;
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
create function fn.spend_signals(of_trigger integer, as_of timestamptz) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    sets integer;
    since timestamptz;
begin
    select min(k.kept), max(k.noted_at) into sets, since
    from hairspring.signals s, fn.trim_signals(s, as_of) k where s.trigger_id = of_trigger;
    if sets = 0 then
        return 0;
    end if;
    sets := fn.release_constrained(
        array(select id from hairspring.cohorts where trigger_id = of_trigger and hopeful_at is not null), sets, as_of, since);
    delete from hairspring.kept_signals where ctid = any(array(
        select k.ctid from hairspring.signals s, lateral (
            select ctid from hairspring.kept_signals where signal_id = s.id order by sent_at limit sets) k
        where s.trigger_id = of_trigger));
    return sets;
end $$;

-- Takes one signal in as of the time when it was sent, so that a backlog of them does what they would have done live.
create function fn.take_signal(sent hairspring.sent_signals, out trigger_id integer, out passed integer)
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
    passed := fn.spend_signals(trigger_id, sent.sent_at);
    insert into hairspring.kept_signals values (sent.signal_id, sent.sent_at, clock_timestamp());
    -- A signal often says that the rows are there now, so the oldest runs do not wait for their next query.
    update hairspring.cohorts set hopeful_at = clock_timestamp(), review_at = least(review_at, clock_timestamp())
    where hopeful_at is null and not outdated and id = any(array(
        select cohort from hairspring.live_runs where id = any(fn.runs_of_lanes(array[take_signal.trigger_id], '{constrained}', 20, false))));
    passed := passed + fn.spend_signals(trigger_id, sent.sent_at);
end $$;

-- Brings a cohort up to date with its counts. It has no id afterwards if it has gone.
create function fn.review_cohort(c hairspring.cohorts, most integer) returns hairspring.cohorts
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    counts record;
begin
    if c.outdated then  -- its runs join new cohorts, under the constraints as they are now
        update hairspring.live_runs set cohort = fn.no_cohort(), gives_up_at = null, reason = null
        where id = any(array(select id from hairspring.live_runs where cohort between c.id and c.id
                             order by cohort, id limit most for update skip locked));
        perform fn.wake_listeners();
    end if;
    if not fn.has_members(c.id) then
        delete from hairspring.cohorts where id = c.id;
        return null;
    elsif c.outdated then
        return null;
    end if;
    select coalesce(bool_and(holds), true) as all_hold, max(began_at) filter (where not holds) as failed_at,
           coalesce(min(began_at), 'infinity') as first_at, max(began_at) as last_at
    into counts from (
        select k.began_at, fn.compares(k.number, n.op, n.value) as holds
        from hairspring.cohort_checks n, lateral (select * from hairspring.checks where id = n.check_id offset 0) k where n.cohort = c.id) seen;
    if counts.failed_at >= c.hopeful_at then
        c.hopeful_at := null;
    elsif counts.all_hold then
        c.hopeful_at := coalesce(c.hopeful_at, counts.last_at);
    end if;
    c.confirmed_at := case when counts.all_hold and counts.first_at >= c.hopeful_at then counts.first_at end;
    update hairspring.cohorts set hopeful_at = c.hopeful_at, confirmed_at = c.confirmed_at, review_at = clock_timestamp() + interval '5 minutes'
    where id = c.id;
    if counts.first_at < c.hopeful_at then
        perform fn.advance_checks(c.id, c.hopeful_at);
    end if;
    return c;
end $$;

-- `ran_out` names the constraint whose stop_checking it was. It is named once if it is all that the run was short of.
create function fn.why_given_up(ran_out text, short_of text) returns text language sql immutable
return 'stop_checking ran out for ' || case when starts_with(short_of, ran_out) and strpos(short_of, '; and for ') = 0 then short_of
                                            else coalesce(ran_out, '') || coalesce(', while it waited for ' || short_of, '') end;

-- One bounded round of all that is due. `through` is the last signal whose runs the caller has had a chance to put in
-- cohorts. It could not do that for the `skipped` triggers, so their signals stay where they are, and do not lapse.
create function fn.settle_constraints(
    through bigint, batch integer, skipped integer[],
    out passed integer, out answered integer, out expired integer, out next_in float8, out has_checks boolean
)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    c hairspring.cohorts;
    sent hairspring.sent_signals;
    taken record;
    signalled integer[] := '{}';
    held_back bigint[] := array(select id from hairspring.signals where trigger_id = any(skipped));
    moved integer;
begin
    perform fn.lock_constraints();
    moment := clock_timestamp();
    passed := 0;
    answered := 0;
    for c in select * from hairspring.cohorts where review_at <= moment order by review_at limit batch / 10 loop
        exit when passed + answered >= batch;
        c := fn.review_cohort(c, batch);
        continue when c.id is null;
        if exists (select from hairspring.signals where trigger_id = c.trigger_id) then
            signalled := signalled || c.trigger_id;
            continue;
        elsif c.confirmed_at is null then
            continue;
        elsif c.trigger_id is null then
            moved := fn.answer_count_waits(c, batch);
            answered := answered + moved;
        else
            moved := fn.release_constrained(array[c.id], batch, 'infinity', null);
            passed := passed + moved;
        end if;
        if moved > 0 then  -- it has more, or is empty and can go
            update hairspring.cohorts set review_at = clock_timestamp() where id = c.id;
        end if;
    end loop;

    for sent in select * from hairspring.sent_signals where id <= through and signal_id <> all(held_back) order by id limit batch / 10 loop
        delete from hairspring.sent_signals where id = sent.id;
        select * into taken from fn.take_signal(sent);
        passed := passed + taken.passed;
        signalled := signalled || taken.trigger_id;
    end loop;
    passed := passed + (select coalesce(sum(fn.spend_signals(id, clock_timestamp())), 0)
                        from (select distinct unnest(signalled) as id) t where id is not null);
    delete from hairspring.signal_identities where ctid = any(array(
        select ctid from hairspring.signal_identities where sent_at < moment - interval '1 day' order by sent_at limit batch));

    expired := cardinality(fn.end_runs(array(
        select (id, fence, 'expired', fn.why_given_up(reason, fn.shortfall(cohort, trigger_id)), null, '')::fn.move
        from hairspring.live_runs r
        where gives_up_at <= moment and (select outdated from hairspring.cohorts where id = r.cohort) is not true
        order by gives_up_at limit batch for update skip locked)));

    has_checks := exists (select from hairspring.checks where due_at < moment + interval '2 seconds');
    next_in := date_part('epoch', least(
        case when exists (select from hairspring.sent_signals where signal_id <> all(held_back)) then moment end,
        (select min(review_at) from hairspring.cohorts),
        (select min(gives_up_at) from hairspring.live_runs), moment + interval '1 second') - clock_timestamp());
end $$;
