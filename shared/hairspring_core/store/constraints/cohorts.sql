-- Constraints, and steps that wait for a count.
--
-- Senders of signals only append, so a transaction of theirs holds up nobody. All else happens under one lock, whose
-- holder waits for no run's row. Runs of a trigger that need the very same counts form a cohort, so a count's result
-- costs by the cohorts that use it and not by their runs.
--
-- "All hold at once" means this: each count held in a query that began after the run joined its cohort, after its
-- signals came, and no earlier than the query that showed the last of its other counts to hold.

-- The cohort of what has begun to wait for constraints, until a listener has worked out which it belongs to.
create function fn.no_cohort() returns uuid language sql immutable return '00000000-0000-0000-0000-000000000000'::uuid;

create function fn.lock_constraints() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('constraints'));

create function fn.wake_listeners() returns void language sql return pg_notify('hairspring_constraints', '');

-- What applying writes. Both lists are whole for these triggers.

create type fn.new_constraint_set as (trigger_id integer, spec text);
create type fn.new_signal as (trigger_id integer, name text, valid_for float8);

create function fn.write_constraints(ids integer[], sets fn.new_constraint_set[], wanted fn.new_signal[])
returns void language plpgsql as $$
begin
    ids := array(
        select trigger_id from (select * from hairspring.constraint_sets where trigger_id = any(ids)) old
        full join unnest(sets) new using (trigger_id) where old.spec is distinct from new.spec);
    if cardinality(ids) = 0 then
        return;
    end if;
    perform fn.lock_constraints(), fn.wake_listeners();
    delete from hairspring.constraint_sets where trigger_id = any(ids);
    insert into hairspring.constraint_sets (trigger_id, spec) select * from unnest(sets) where trigger_id = any(ids);
    delete from hairspring.signals where id in (
        select s.id from hairspring.signals s left join unnest(wanted) w using (trigger_id, name)
        where s.trigger_id = any(ids) and w.name is null);
    insert into hairspring.signals (trigger_id, name, valid_for)
    select trigger_id, name, valid_for * interval '1 second' from unnest(wanted) where trigger_id = any(ids)
    on conflict (trigger_id, name) do update set valid_for = excluded.valid_for;
    update hairspring.cohorts set outdated = true, hopeful_at = null, review_at = now() where trigger_id = any(ids);
    update hairspring.live_runs set cohort = fn.no_cohort(), gives_up_at = null, reason = null
    where id = any(array(select id from hairspring.live_runs
                         where stage = 'parked' and trigger_id = any(ids) and unmet_since is not null for update skip locked));
end $$;

-- What a runner writes.

create type fn.new_count_wait as (run_id bigint, attempt_id text, need text);

create function fn.begin_count_waits(begun fn.new_count_wait[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.count_waits (run_id, attempt_id, need) select * from unnest(begun) where run_id = any(recorded)
    on conflict do nothing;
end;

create function fn.end_count_waits(ended fn.ended_wait[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    delete from hairspring.count_waits where ctid = any(array(
        select w.ctid from unnest(ended) e, lateral (
            select ctid from hairspring.count_waits where run_id = e.run_id and attempt_id = e.attempt_id for update) w
        where e.run_id = any(recorded)));
end $$;

-- What is read.

create function fn.compares(number numeric, op text, value numeric) returns boolean language sql immutable
return coalesce(case op when 'gte' then number >= value when 'gt' then number > value when 'lte' then number <= value
                        when 'lt' then number < value when 'eq' then number = value else number <> value end, false);

create function fn.has_members(of_cohort uuid) returns boolean language plpgsql stable set enable_seqscan = off as $$
begin
    return exists (select from hairspring.live_runs where cohort = of_cohort)
        or exists (select from hairspring.count_waits where cohort = of_cohort);
end $$;

-- In words, what a member of the cohort is short of. Null if nothing.
create function fn.shortfall(of_cohort uuid, of_trigger integer) returns text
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
         from hairspring.cohort_checks n left join lateral (select * from hairspring.checks where id = n.check_id offset 0) c on true
         where n.cohort = of_cohort and not fn.compares(c.number, n.op, n.value) order by n.ordinal)) short);
end $$;

-- Whether an earlier run still waits for its constraints, where a cap of one promises strict order.
create function fn.is_behind_constrained(run bigint, of_trigger integer, policy hairspring.policy, hash bigint)
returns boolean language plpgsql stable as $$
begin
    return policy.overflow = 'wait' and coalesce(
        case when hash is null and policy.total = 1 then (fn.runs_of_lanes(array[of_trigger], '{constrained}', 1, false))[1]
             when hash is not null and policy.per_key = 1 then (fn.runs_of_key(hash, array[of_trigger], '{constrained}', 1, false))[1]
        end < run, false);
end $$;
