-- What a person can do to runs. Each function takes a batch, acts on those whose stage allows it, and returns their ids.

-- Those of `ids` that the request has dealt with. A repeat that overtakes the first waits for it here.
create function fn.controlled(of_request uuid, ids bigint[]) returns bigint[]
language plpgsql set enable_seqscan = off as $$
begin
    perform pg_advisory_xact_lock(hashtext('hairspring controls'), hashtext(of_request::text));
    return array(select run_id from hairspring.control_requests where request = of_request and run_id = any(ids));
end $$;

create function fn.note_controls(of_request uuid, ids bigint[]) returns void language sql
begin atomic
    insert into hairspring.control_requests (request, run_id) select of_request, unnest(ids) where of_request is not null;
end;

-- A parked run leaves its lane and its key's queue, so it holds up no other.
create function fn.park_runs(ids bigint[]) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    keys fn.run_ref[];
begin
    with parked as (
        update hairspring.live_runs set stage = 'parked', parked_due_at = due_at, due_at = null,
                                        gives_up_at = null, reason = null,  -- a listener works these out again
                                        cohort = case when unmet_since is not null then fn.no_cohort() end
        where id = any(ids) and stage::text in ('delayed', 'constrained', 'queued', 'ready')
        returning id, trigger_id, key_hash, unmet_since
    )
    select array(select (id, trigger_id, 'queued', key_hash)::fn.run_ref from parked where key_hash is not null
                 union all
                 select (id, trigger_id, 'ready', null)::fn.run_ref from parked where unmet_since is not null) into keys;
    perform fn.wake_lanes(keys);
    return array(select id from hairspring.live_runs where id = any(ids) and stage::text = 'parked');
end $$;

create function fn.unpark_runs(ids bigint[]) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    refs fn.run_ref[];
begin
    with unparked as (
        update hairspring.live_runs
        set stage = case when parked_due_at is not null then 'delayed' when unmet_since is not null then 'constrained'
                         when key_hash is null then 'ready' else 'queued' end::hairspring.stage,
            cohort = case when parked_due_at is null and unmet_since is not null then fn.no_cohort() end,
            due_at = parked_due_at, parked_due_at = null, gives_up_at = null, reason = null
        where id = any(ids) and stage::text = 'parked'
        returning id, trigger_id, stage, key_hash
    )
    select array(select (id, trigger_id, stage, key_hash)::fn.run_ref from unparked) into refs;
    perform fn.wake_lanes(refs);
    perform fn.wake_listeners() from unnest(refs) where stage = 'constrained' limit 1;
    return array(select id from hairspring.live_runs where id = any(ids) and stage::text in ('delayed', 'constrained', 'queued', 'ready'));
end $$;

-- Takes finished runs out of history and of their triggers' counts.
create function fn.take_finished(ids bigint[], stages hairspring.stage[]) returns setof hairspring.finished_runs
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return query
    with taken as (
        delete from hairspring.finished_runs where stage = any(stages) and id = any(ids) returning *
    ), uncounted as (
        insert into hairspring.new_finished_counts select trigger_id, stage, -count(*) from taken group by 1, 2
    )
    select * from taken;
end $$;

-- Every action but retry. `entry` is what a started run gets in its journal, and `why` the reason for a stop.
create function fn.control_runs(action text, ids bigint[], entry bytea, why text, of_request uuid) returns bigint[]
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    before bigint[] := fn.controlled(of_request, ids);
    done bigint[] := '{}';
    live bigint[];
begin
    ids := array(select unnest(ids) except select unnest(before) order by 1);
    if action = 'rollback' then
        done := array(select id from fn.take_finished(ids, enum_range('succeeded'::hairspring.stage, null)));
    elsif action in ('pause', 'resume') then
        perform fn.lock_admission();  -- so that a run is either pending or started throughout
        done := case action when 'pause' then fn.park_runs(ids) else fn.unpark_runs(ids) end;
    end if;
    live := array(select id from hairspring.live_runs where id = any(ids) except select unnest(done) order by 1);
    if action in ('stop', 'kill') then
        perform fn.request_stops(live, why, action = 'kill');
    elsif action <> 'rollback' then
        perform fn.send_entries(array(select (id, true, entry)::fn.incoming_entry from unnest(live) id));
    else
        live := '{}';
    end if;
    perform fn.note_controls(of_request, done || live);
    return before || done || live;
end $$;

-- Where a finished run takes up again. `firing` is null unless it has been made afresh. A constrained run with a
-- due_at is delayed first.
create type fn.retried_run as (
    id bigint, version_id bigint, stage hairspring.stage, due_at float8, key_hash bigint, guarded boolean,
    is_test boolean, key text, firing bytea, stop_at float8, stop_kills boolean
);

-- Null if the evaluator has lost its lease: the one that has it must know which versions have live runs.
create function fn.retry_runs(lease_epoch bigint, ids bigint[], revivals fn.retried_run[], entry bytea, of_request uuid)
returns bigint[] language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    before bigint[] := fn.controlled(of_request, ids);
    refs fn.run_ref[];
begin
    perform from hairspring.evaluator where epoch = lease_epoch for share;
    if not found then
        return null;
    end if;
    with taken as materialized (
        select f.id, v.version_id, f.body_id, f.created_at, f.trigger_id, v.stage, v.due_at, f.fence + 1 as fence, v.key_hash,
               v.guarded, v.is_test, v.key, f.event_id, coalesce(v.firing, f.firing) as firing,
               case when f.journal = '' then f.journal else f.journal || entry end as journal
        from fn.take_finished(array(select id from unnest(revivals) except select unnest(before)),
                                      enum_range('failed'::hairspring.stage, null)) f
        join unnest(revivals) v using (id)
    ), noted as (
        insert into hairspring.journals select id, fence, journal from taken where journal <> ''
    ), unstopped as (
        delete from hairspring.stops where run_id = any(array(select id from taken))
    ), counted as (
        insert into hairspring.run_count_changes select 'retried', count(*), array_agg(trigger_id) from taken
    ), revived as (
        insert into hairspring.live_runs (id, version_id, body_id, created_at, trigger_id, stage, due_at, fence, key_hash, guarded,
                                          is_test, key, event_id, firing, journaled, unmet_since, cohort, weight)
        select id, version_id, body_id, created_at, trigger_id, case when due_at is null then stage else 'delayed' end,
               to_timestamp(due_at), fence, key_hash, guarded, is_test, key, event_id, firing, journal <> '',
               case when stage = 'constrained' then now() end, case when stage = 'constrained' and due_at is null then fn.no_cohort() end,
               octet_length(firing) + octet_length(journal)
               + coalesce((select octet_length(b.event) from hairspring.bodies b where b.id = body_id), 0)
        from taken
        returning id, trigger_id, stage, key_hash
    )
    select array(select (id, trigger_id, stage, key_hash)::fn.run_ref from revived) into refs;
    perform fn.wake_lanes(refs);
    ids := array(select id from unnest(refs));
    delete from hairspring.deadlines where run_id = any(ids);  -- stop_after counts afresh
    insert into hairspring.deadlines (run_id, due_at, kills)
    select id, to_timestamp(stop_at), stop_kills from unnest(revivals) where id = any(ids) and stop_at is not null;
    perform fn.note_controls(of_request, ids);
    return before || ids;
end $$;
