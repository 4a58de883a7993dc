-- Incoming entries: a task's result, an awaited event or a stop reaches a started run by being appended to its journal.

create type fn.incoming_entry as (run_id bigint, is_control boolean, entry bytea);

-- Appends entries to the journals of runs that no runner holds, and wakes them. Returns those runs. A run that is waiting
-- to be claimed can be written to only under admission's lock, or the claim could miss the entry.
create function fn.append_entries(incoming fn.incoming_entry[], admission_locked boolean, wakes boolean default true) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    refs fn.run_ref[];
    ids bigint[];
begin
    with bundles as materialized (
        select run_id, bool_or(is_control) as controls, string_agg(entry, '' order by ordinality) as entries,
               (select ctid from hairspring.live_runs
                where id = run_id and (stage in ('sleeping', 'paused') or admission_locked and stage <> 'running')
                for update skip locked) as row_id
        from unnest(incoming) with ordinality group by run_id
    ), written as (
        update hairspring.live_runs r
        set stage = case when r.stage = 'sleeping' and wakes or r.stage = 'paused' and b.controls then 'resumable' else r.stage end,
            due_at = case when r.stage <> 'sleeping' or not wakes then r.due_at end,
            fence = r.fence + 1, journaled = true, weight = r.weight + octet_length(b.entries)
        from bundles b where r.ctid = b.row_id
        returning r.id, r.trigger_id, r.stage, r.fence, b.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from written
    )
    select array_agg((id, trigger_id, stage, null)::fn.run_ref) filter (where stage = 'resumable'), coalesce(array_agg(id), '{}')
    into refs, ids from written;
    if refs is not null then
        perform fn.wake_lanes(refs);
    end if;
    return ids;
end $$;

-- What cannot be appended at once waits in incoming_entries, for the run's runner or for admission.
create function fn.send_entries(incoming fn.incoming_entry[], wakes boolean default true) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    -- An entry must not overtake one that is waiting.
    delivered bigint[] := fn.append_entries(case when not exists (select from hairspring.incoming_entries) then incoming else array(
        select l from unnest(incoming) l where (select true from hairspring.incoming_entries where run_id = l.run_id limit 1) is null) end, false, wakes);
begin
    if cardinality(delivered) < cardinality(incoming) then
        insert into hairspring.incoming_entries (run_id, is_control, entry) select * from unnest(incoming) l where l.run_id <> all(delivered);
    end if;
end $$;

create function fn.request_stops(ids bigint[], why text, kill boolean) returns void language plpgsql as $$
begin
    insert into hairspring.stops (run_id, reason, kills) select distinct unnest(ids), why, kill order by 1
    on conflict (run_id) do update set kills = true, sent = false where excluded.kills;
end $$;

-- Sends the stops that are owed to these started runs.
create function fn.send_stops(ids bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    incoming fn.incoming_entry[];
begin
    with owed as (
        update hairspring.stops set sent = true
        where ctid = any(array(select ctid from hairspring.stops where run_id = any(ids) and not sent for update skip locked))
        returning run_id, json_build_object('state', case when kills then 'kill' else 'stop' end, 'error', reason) as entry
    )
    select array(select (run_id, true, convert_to(entry::text || E'\n', 'UTF8'))::fn.incoming_entry from owed) into incoming;
    perform fn.send_entries(incoming);
end $$;

create function fn.journal_of(run bigint) returns bytea language plpgsql stable set enable_seqscan = off as $$
begin
    return (select string_agg(entries, '' order by fence) from hairspring.journals where run_id = run);
end $$;
