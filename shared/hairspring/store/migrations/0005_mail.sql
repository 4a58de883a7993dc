-- Mail: how anything from outside reaches a started run.

create type hairspring.letter as (run_id bigint, is_control boolean, entry bytea);

-- Appends letters to the journals of runs that no runner holds, and wakes them. Returns those runs. A run that is waiting
-- to be claimed can be written to only under admission's lock, or the claim could miss the letter.
create function hairspring.deliver(letters hairspring.letter[], admission_locked boolean) returns bigint[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places hairspring.place[];
    ids bigint[];
begin
    with bundles as materialized (
        select run_id, bool_or(is_control) as controls, string_agg(entry, '' order by ordinality) as entries,
               (select ctid from hairspring.live_runs
                where id = run_id and (stage in ('sleeping', 'paused') or admission_locked and stage <> 'running')
                for update skip locked) as place
        from unnest(letters) with ordinality group by run_id
    ), written as (
        update hairspring.live_runs r
        set stage = case when r.stage = 'sleeping' or r.stage = 'paused' and b.controls then 'resumable' else r.stage end,
            due_at = case when r.stage <> 'sleeping' then r.due_at end,
            fence = r.fence + 1, journaled = true, weight = r.weight + octet_length(b.entries)
        from bundles b where r.ctid = b.place
        returning r.id, r.trigger_id, r.stage, r.fence, b.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from written
    )
    select array_agg((id, trigger_id, stage, null)::hairspring.place) filter (where stage = 'resumable'), coalesce(array_agg(id), '{}')
    into places, ids from written;
    perform hairspring.nudge(places);
    return ids;
end $$;

-- What cannot be delivered at once waits in `mail`, for the run's runner or for admission.
create function hairspring.send_mail(letters hairspring.letter[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    -- A letter must not overtake one that is waiting.
    delivered bigint[] := hairspring.deliver(case when not exists (select from hairspring.mail) then letters else array(
        select l from unnest(letters) l where (select true from hairspring.mail where run_id = l.run_id limit 1) is null) end, false);
begin
    if cardinality(delivered) < cardinality(letters) then
        insert into hairspring.mail (run_id, is_control, entry) select * from unnest(letters) l where l.run_id <> all(delivered);
    end if;
end $$;

create function hairspring.request_stops(ids bigint[], why text, kill boolean) returns void language plpgsql as $$
begin
    insert into hairspring.stops (run_id, reason, kills) select distinct unnest(ids), why, kill order by 1
    on conflict (run_id) do update set kills = true, sent = false where excluded.kills;
end $$;

-- Mails the stops that are owed to these started runs.
create function hairspring.send_stops(ids bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    letters hairspring.letter[];
begin
    with owed as (
        update hairspring.stops set sent = true
        where ctid = any(array(select ctid from hairspring.stops where run_id = any(ids) and not sent for update skip locked))
        returning run_id, json_build_object('state', case when kills then 'kill' else 'stop' end, 'error', reason) as entry
    )
    select array(select (run_id, true, convert_to(entry::text || E'\n', 'UTF8'))::hairspring.letter from owed) into letters;
    perform hairspring.send_mail(letters);
end $$;
