-- The evaluator's one write: its position, together with everything that the events before it caused.

create type hairspring.new_run as (
    id bigint, trigger_id integer, version_id bigint, stage hairspring.stage, due_at float8, expires_at float8,
    body_id bigint, weight integer, key text, event_id text, firing bytea
);
create type hairspring.new_body as (id bigint, event bytea);
create type hairspring.new_sighting as (fingerprint bytea, run_id bigint, expires_at float8, replaces boolean);
create type hairspring.new_drop as (trigger_id integer, event_id text, topic text, reason text, detail text);

-- Answers 'committed'; 'stale' if there is a revision that the evaluator did not know; or 'fenced' if it lost its lease.
create function hairspring.commit_evaluation(
    lease_epoch bigint, known_revision bigint, from_sequence bigint, to_sequence bigint, to_time bigint, last_id bigint,
    runs hairspring.new_run[], endings hairspring.move[], bodies hairspring.new_body[],
    seen hairspring.new_sighting[], drops hairspring.new_drop[], settled bigint[]
) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    -- This is read after the events were, so it sees every apply that returned before one of them was published.
    if known_revision <> (select revision from hairspring.installation) then
        return 'stale';
    end if;
    update hairspring.evaluator set sequence = to_sequence, sequence_time = to_time, last_run_id = last_id
    where epoch = lease_epoch and sequence = from_sequence;
    if not found then
        return 'fenced';
    end if;

    if cardinality(runs) > 0 then
        insert into hairspring.live_runs (id, trigger_id, version_id, stage, due_at, expires_at, body_id, weight, key, event_id, firing)
        select id, trigger_id, version_id, stage, to_timestamp(due_at), to_timestamp(expires_at), body_id, weight, key, event_id, firing
        from unnest(runs);
        perform hairspring.nudge(array(
            select (min(id), trigger_id, stage)::hairspring.place from unnest(runs) group by trigger_id, stage));
    end if;
    if cardinality(bodies) > 0 then
        insert into hairspring.bodies (id, event) select id, event from unnest(bodies);
    end if;
    if cardinality(endings) > 0 then
        perform hairspring.end_runs(endings);
    end if;
    if cardinality(seen) > 0 then
        -- A plain insert is the cheaper, and the lease makes it safe.
        delete from hairspring.sightings
        where fingerprint = any(array(select encode(s.fingerprint, 'hex')::uuid from unnest(seen) s where s.replaces));
        insert into hairspring.sightings
        select encode(fingerprint, 'hex')::uuid, run_id, to_timestamp(expires_at) from unnest(seen);
    end if;
    if cardinality(drops) > 0 then
        insert into hairspring.drops (trigger_id, event_id, topic, reason, detail) select * from unnest(drops);
    end if;
    if cardinality(settled) > 0 then
        with gone as (delete from hairspring.inbox where id = any(settled) returning weight)
        update hairspring.evaluator set settled_bytes = settled_bytes + (select coalesce(sum(weight), 0) from gone);
    end if;
    return 'committed';
end $$;
