-- Forgetting records.

-- For runs that have been rolled back. Returns them.
create function fn.discard_records(runs bigint[], forget boolean) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    update hairspring.record_sets set discarded = true, forgets = forgets or forget, check_at = '-infinity' where run_id = any(runs);
    return runs;
end $$;

-- Those who remove records take turns, a batch at a time, since their rows overlap.
create function fn.lock_record_removal() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('record removal'));

-- Removes up to about `batch` of the fulfilments and states that these runs are to forget. True if there may be more.
create function fn.forget_records(runs bigint[], batch integer) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    own hairspring.record_sets;
    removed integer;
begin
    perform fn.lock_record_removal();
    for own in select * from hairspring.record_sets where run_id = any(runs) and forgets and channel is not null loop
        delete from hairspring.fulfilments where ctid = any(array(
            select ctid from hairspring.fulfilments
            where trigger_id = own.trigger_id and channel = own.channel and run_id = own.run_id and id > 0 limit batch));
        get diagnostics removed = row_count;
        batch := batch - removed;
        delete from hairspring.record_states where ctid = any(array(
            select ctid from hairspring.record_states where trigger_id = own.trigger_id and set_id = own.id and set_id > 0 limit batch));
        get diagnostics removed = row_count;
        batch := batch - removed;
        exit when batch = 0;
    end loop;
    return batch = 0;
end $$;

-- Removes up to `batch` rows of a deleted trigger whose runs have all ended. True if there may be more.
create function fn.sweep_record_owners(batch integer) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    gone integer;
begin
    perform fn.lock_record_removal();
    select trigger_id into gone from hairspring.record_owners o
    where (select deleted_at is not null from hairspring.triggers where id = o.trigger_id) and not exists (
        select from hairspring.live_runs where stage = any(enum_range(null, 'resumable'::hairspring.stage)) and trigger_id = o.trigger_id)
    limit 1;
    if not found then
        return false;
    end if;
    update hairspring.record_sets set discarded = true, check_at = '-infinity'
    where id = any(array(select id from hairspring.record_sets where trigger_id = gone and not discarded limit batch));
    if found then return true; end if;
    delete from hairspring.fulfilments where ctid = any(array(select ctid from hairspring.fulfilments where trigger_id = gone and id > 0 limit batch));
    if found then return true; end if;
    delete from hairspring.record_states where ctid = any(array(select ctid from hairspring.record_states where trigger_id = gone and set_id > 0 limit batch));
    if found then return true; end if;
    delete from hairspring.record_owners where trigger_id = gone;
    return true;
end $$;

-- Removes up to `batch` rows of the sets that are discarded, or whose run has gone. True if there may be more.
create function fn.sweep_record_sets(batch integer) returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    retention interval := (select run_retention from hairspring.installation);
    due bigint[];
    gone bigint[];
    removed integer;
begin
    perform fn.lock_record_removal();
    due := array(select id from hairspring.record_sets where check_at < now() - retention order by check_at limit 500 for update skip locked);
    gone := array(
        select id from hairspring.record_sets s where id = any(due) and (discarded or coalesce(
            (select true from hairspring.live_runs where id = s.run_id),
            (select true from hairspring.finished_runs
             where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = s.run_id limit 1)) is null));
    update hairspring.record_sets set check_at = now() - retention + least(retention, interval '1 day') where id = any(due) and id <> all(gone);
    if fn.forget_records(array(select run_id from hairspring.record_sets where id = any(gone)), batch) then
        return true;
    end if;
    delete from hairspring.set_members where ctid = any(array(
        select ctid from hairspring.set_members where set_id = any(gone) and ordinal > 0 limit batch));
    if found then return true; end if;
    -- Without once_per_record a record is fulfilled at every firing. What a later one has repeated goes with its run.
    with results as (
        delete from hairspring.record_results where ctid = any(array(select ctid from hairspring.record_results where set_id = any(gone) limit batch))
        returning set_id, record collate "C" as record
    ), repeatable as materialized (
        select r.record, s.* from results r, lateral (select * from hairspring.record_sets where id = r.set_id offset 0) s
        where not s.once and s.channel is not null
    ), fulfilled as (
        delete from hairspring.fulfilments where ctid = any(array(
            select f.ctid from repeatable r, lateral (
                select ctid from hairspring.fulfilments where record = r.record and trigger_id = r.trigger_id and run_id = r.run_id and set_id = r.id offset 0) f
            where (select true from hairspring.fulfilments
                   where record = r.record and trigger_id = r.trigger_id and run_id > r.run_id and step = r.step and channel = r.channel limit 1)))
    ), reached as (
        delete from hairspring.record_states where ctid = any(array(
            select s.ctid from repeatable r, lateral (
                select ctid, state from hairspring.record_states where record = r.record and trigger_id = r.trigger_id and set_id = r.id offset 0) s
            where (select true from hairspring.record_states
                   where record = r.record and trigger_id = r.trigger_id and set_id > r.id and state = s.state and channel = r.channel limit 1)))
    )
    select count(*) into removed from results;
    if removed > 0 then return true; end if;
    delete from hairspring.record_claims where set_id = any(gone) and set_id > 0;
    delete from hairspring.record_counts where set_id = any(gone);
    delete from hairspring.record_sets where id = any(gone);
    return cardinality(due) = 500;
end $$;
