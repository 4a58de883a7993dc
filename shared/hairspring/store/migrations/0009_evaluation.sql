-- The evaluator's one write: its position, together with everything that the events before it caused.

create type hairspring.position as (sequence bigint, sequence_time bigint, inbox_id bigint, watermark float8, last_run_id bigint);
-- A constrained run with a due_at is delayed first.
create type hairspring.new_run as (
    id bigint, trigger_id integer, version_id bigint, stage hairspring.stage, due_at float8, expires_at float8,
    body_id bigint, weight integer, key_hash bigint, guarded boolean, is_test boolean, key text, event_id text, firing bytea,
    stop_at float8, stop_kills boolean
);
create type hairspring.new_body as (id bigint, event bytea);
create type hairspring.new_sighting as (fingerprint bytea, run_id bigint, expires_at float8, replaces boolean);
create type hairspring.new_drop as (trigger_id integer, event_id text, topic text, reason text, detail text, arrived_at float8);
-- Stops the key's runs up to and including this one.
create type hairspring.cancellation as (trigger_id integer, key_hash bigint, key text, last_run_id bigint, reason text);
-- A window with no state has closed.
create type hairspring.new_state as (fingerprint bytea, trigger_id integer, due_at float8, state bytea);

-- An event that a wait_for clause picked out.
create type hairspring.new_arrival as (
    id bigint, trigger_id integer, key_hash bigint, address bytea, stamp bytea, arrived_at float8, check_at float8, event bytea
);

create type hairspring.replay_cursors as (trigger_id integer, cursors jsonb);

create function hairspring.create_runs(runs hairspring.new_run[], bodies hairspring.new_body[], endings hairspring.move[],
                                       cancellations hairspring.cancellation[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(runs) > 0 then
        insert into hairspring.live_runs (id, trigger_id, version_id, stage, due_at, expires_at, body_id, weight, key_hash,
                                          guarded, is_test, key, event_id, firing, unmet_since, cohort)
        select id, trigger_id, version_id, case when due_at is null then stage else 'delayed' end, to_timestamp(due_at),
               to_timestamp(expires_at), body_id, weight, key_hash, guarded, is_test, key, event_id, firing,
               case when stage = 'constrained' then now() end, case when stage = 'constrained' and due_at is null then hairspring.no_cohort() end
        from unnest(runs);
        insert into hairspring.flows values ('fired', cardinality(runs), array(select trigger_id from unnest(runs)));
        insert into hairspring.deadlines select id, to_timestamp(stop_at), stop_kills from unnest(runs) where stop_at is not null;
        perform hairspring.nudge(array(
            select (min(id), trigger_id, stage, key_hash)::hairspring.place
            from (select id, trigger_id, stage, case when stage = 'queued' then key_hash end as key_hash from unnest(runs)) r
            group by trigger_id, stage, key_hash));
    end if;
    if cardinality(bodies) > 0 then
        insert into hairspring.bodies (id, event) select id, event from unnest(bodies);
    end if;
    perform hairspring.end_runs(endings);
    if cardinality(cancellations) > 0 then
        -- A key's first cancellation in the batch is the one that stops a run.
        insert into hairspring.stops
        select distinct on (r.id) r.id, c.reason from unnest(cancellations) c, lateral (
            select id, key from hairspring.live_runs where key_scope = c.key_hash # c.trigger_id offset 0) r
        where r.key = c.key and r.id <= c.last_run_id
        order by r.id, c.last_run_id
        on conflict do nothing;
    end if;
end $$;

create function hairspring.save_gates(
    seen hairspring.new_sighting[], drops hairspring.new_drop[], new_marks hairspring.new_state[],
    new_windows hairspring.new_state[], held hairspring.held_events[], released bigint[]
) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(seen) > 0 then
        -- A plain insert is the cheaper, and the lease makes it safe.
        delete from hairspring.sightings
        where fingerprint = any(array(select encode(s.fingerprint, 'hex')::uuid from unnest(seen) s where s.replaces));
        insert into hairspring.sightings select encode(fingerprint, 'hex')::uuid, run_id, to_timestamp(expires_at) from unnest(seen);
    end if;
    if cardinality(drops) > 0 then
        insert into hairspring.drops (trigger_id, event_id, topic, reason, detail, arrived_at) select * from unnest(drops);
    end if;
    if cardinality(new_marks) > 0 then
        insert into hairspring.marks select encode(fingerprint, 'hex')::uuid, trigger_id, state from unnest(new_marks)
        on conflict (fingerprint) do update set state = excluded.state;
    end if;
    if cardinality(new_windows) > 0 then
        delete from hairspring.windows
        where fingerprint = any(array(select encode(w.fingerprint, 'hex')::uuid from unnest(new_windows) w where w.state is null));
        insert into hairspring.windows
        select encode(fingerprint, 'hex')::uuid, trigger_id, due_at, state from unnest(new_windows) where state is not null
        on conflict (fingerprint) do update set due_at = excluded.due_at, state = excluded.state;
        delete from hairspring.held_events where id = any(released);
        insert into hairspring.held_events select * from unnest(held);
    end if;
end $$;

create function hairspring.advance_schedules(advances hairspring.advance[], closed hairspring.streaks[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.schedules s
    set step = s.step + 1, version_id = a.version_id, through = a.through, restarted_at = a.restarted_at, spent = a.spent,
        missed = s.missed + a.missed, next_at = a.next_at, error = a.error,
        streak_first = a.streak_first, streak_last = a.streak_last, streak_gap = a.streak_gap
    from (select a.*, (select ctid from hairspring.schedules where trigger_id = a.trigger_id) as place from unnest(advances) a offset 0) a
    where s.ctid = a.place;
    insert into hairspring.streaks select * from unnest(closed);
end $$;

-- Answers 'committed'; 'stale' if there is a revision that the evaluator did not know; or 'fenced' if it lost its lease.
create function hairspring.commit_evaluation(
    lease_epoch bigint, known_revision bigint, from_sequence bigint, reached hairspring.position, announced bigint[],
    runs hairspring.new_run[], bodies hairspring.new_body[], endings hairspring.move[], cancellations hairspring.cancellation[],
    seen hairspring.new_sighting[], drops hairspring.new_drop[], new_marks hairspring.new_state[],
    new_windows hairspring.new_state[], held hairspring.held_events[], released bigint[],
    advances hairspring.advance[], closed hairspring.streaks[], arrived hairspring.new_arrival[],
    replayed hairspring.replay_cursors[], joined integer[], positions hairspring.stream_positions[]
) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(advances) > 0 or cardinality(replayed) + cardinality(joined) + cardinality(positions) > 0 then
        perform from hairspring.installation for share;  -- applying writes these rows too
    end if;
    -- This is read after the events were, so it sees every apply that returned before one of them was published.
    if known_revision <> (select revision from hairspring.installation) then
        return 'stale';
    end if;
    update hairspring.evaluator
    set sequence = reached.sequence, sequence_time = reached.sequence_time, inbox_id = reached.inbox_id,
        watermark = greatest(watermark, to_timestamp(reached.watermark)), last_run_id = reached.last_run_id
    where epoch = lease_epoch and sequence = from_sequence;
    if not found then
        return 'fenced';
    end if;

    perform hairspring.create_runs(runs, bodies, endings, cancellations);
    perform hairspring.save_gates(seen, drops, new_marks, new_windows, held, released);
    if cardinality(arrived) > 0 then
        perform hairspring.file_arrivals(arrived);
    end if;
    if cardinality(advances) > 0 or cardinality(closed) > 0 then
        perform hairspring.advance_schedules(advances, closed);
    end if;
    if cardinality(replayed) + cardinality(joined) > 0 then
        delete from hairspring.replays where trigger_id = any(joined);
        update hairspring.replays r set cursors = c.cursors from unnest(replayed) c where r.trigger_id = c.trigger_id;
    end if;
    if cardinality(positions) > 0 then
        update hairspring.stream_positions s set sequence = p.sequence, sequence_time = p.sequence_time
        from unnest(positions) p where s.stream = p.stream;
    end if;
    -- A row stays until it has been evaluated and its message has been read, so that the stream has its history.
    if cardinality(announced) > 0 then
        with gone as (delete from hairspring.inbox where id = any(announced) and id + 0 <= reached.inbox_id returning weight)
        update hairspring.evaluator set settled_bytes = settled_bytes + (select coalesce(sum(weight), 0) from gone);
    end if;
    return 'committed';
end $$;
