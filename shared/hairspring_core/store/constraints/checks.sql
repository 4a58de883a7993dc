-- Count queries: which are due, who holds them, and their results.

-- Seconds between a check's queries: the least that anyone waiting for it asks. Null if nobody does.
create function fn.check_interval(of_check uuid) returns float8
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select every from hairspring.cohort_checks where check_id = of_check and fn.has_members(cohort) order by every limit 1);
end $$;

-- The checks that are due soonest, but none of the `busy` shapes. It steps over each of those, and not through its backlog.
create function fn.next_checks(most integer, busy uuid[]) returns table (check_id uuid, next_at timestamptz)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(busy) = 0 then
        return query select id, due_at from hairspring.checks where due_at > '-infinity' order by due_at limit most;
        return;
    end if;
    return query
    with recursive shapes(shape) as (
        select fn.no_cohort()
        union all
        select (select k.shape from hairspring.checks k where k.shape > s.shape order by k.shape limit 1) from shapes s where s.shape is not null)
    select k.* from shapes s, lateral (
        select id, due_at from hairspring.checks where shape between s.shape and s.shape order by shape, due_at limit most) k
    where s.shape <> all(busy) order by k.due_at limit most;
end $$;

-- Leases checks that are due, but none of the `busy` shapes, and forgets those that nobody waits for. The last row has no
-- id, and says when the next is due.
create function fn.claim_checks(holder uuid, most integer, lease float8, busy uuid[])
returns table (check_id uuid, of_shape uuid, was_slow boolean, content text, claimed_at timestamptz, next_in float8)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz;
    due uuid[];
begin
    perform fn.lock_constraints();
    moment := clock_timestamp();
    due := array(select n.check_id from fn.next_checks(most, busy) n where next_at <= moment);
    delete from hairspring.checks where id = any(due) and fn.check_interval(id) is null;
    return query
    update hairspring.checks set claim = holder, due_at = moment + lease * interval '1 second' where id = any(due)
    returning id, shape, slow, spec, moment, null::float8;
    next_in := (select date_part('epoch', next_at - moment) from fn.next_checks(1, busy));
    return next;
end $$;

-- With no seconds, it hands them back.
create function fn.renew_checks(ids uuid[], holders uuid[], lease float8) returns void
language plpgsql set enable_seqscan = off as $$
begin
    perform fn.lock_constraints();
    update hairspring.checks set due_at = clock_timestamp() + lease * interval '1 second' where id = any(ids) and claim = any(holders);
end $$;

create type fn.check_result as (id uuid, claim uuid, began_at timestamptz, slow boolean, number numeric, error text);

create function fn.record_checks(results fn.check_result[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    perform fn.lock_constraints();
    with recorded as (
        update hairspring.checks k
        set claim = null, began_at = r.began_at, slow = r.slow, number = r.number, error = r.error,
            due_at = clock_timestamp() + coalesce(fn.check_interval(k.id), 0) * interval '1 second'
        from (select r.*, (select ctid from hairspring.checks where id = r.id) as row_id from unnest(results) r offset 0) r
        where k.ctid = r.row_id and k.claim = r.claim
        returning k.id, k.number
    )
    update hairspring.cohorts set review_at = least(review_at, clock_timestamp()) where id = any(array(
        select n.cohort from recorded r, lateral (select * from hairspring.cohort_checks where check_id = r.id offset 0) n
        where fn.compares(r.number, n.op, n.value) or (select hopeful_at from hairspring.cohorts where id = n.cohort) is not null));
end $$;
