-- The evaluator's one write: its position, together with everything that the events before it caused.

create type fn.advance as (
    trigger_id integer, version_id bigint, through float8, restarted_at float8, spent bigint, missed bigint, next_at float8,
    range_first bigint, range_last bigint, range_gap bigint, error text
);
create type fn.position as (sequence bigint, sequence_time bigint, inbox_id bigint, watermark float8, last_run_id bigint);
-- A constrained run with a due_at is delayed first.
create type fn.new_run as (
    id bigint, trigger_id integer, version_id bigint, stage hairspring.stage, due_at float8, expires_at float8,
    body_id bigint, weight integer, key_hash bigint, guarded boolean, is_test boolean, key text, event_id text, firing bytea,
    stop_at float8, stop_kills boolean
);
create type fn.new_body as (id bigint, event bytea);
create type fn.new_seen_id as (fingerprint bytea, run_id bigint, expires_at float8, replaces boolean);
create type fn.new_drop as (trigger_id integer, event_id text, topic text, reason text, detail text, arrived_at float8);
-- Stops the key's runs up to and including this one.
create type fn.cancellation as (trigger_id integer, key_hash bigint, key text, last_run_id bigint, reason text);
-- A window with no state has closed.
create type fn.new_state as (fingerprint bytea, trigger_id integer, due_at float8, state bytea);

-- An event that a wait_for clause picked out.
create type fn.new_arrival as (
    id bigint, trigger_id integer, key_hash bigint, address bytea, stamp bytea, arrived_at float8, check_at float8, event bytea
);

create type fn.held_event as (id bigint, trigger_id integer, event bytea);
create type fn.fired_range as (trigger_id integer, first bigint, last bigint, gap bigint);
create type fn.stream_position as (stream text, sequence bigint, sequence_time bigint);

create type fn.replay_cursors as (trigger_id integer, cursors jsonb);

create type fn.set_aside_event as (revision bigint, arrived_at float8, trigger_id integer, is_polled boolean, event bytea);

create function fn.create_runs(runs fn.new_run[], bodies fn.new_body[], endings fn.move[],
                                       cancellations fn.cancellation[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(runs) > 0 then
        insert into hairspring.live_runs (id, trigger_id, version_id, stage, due_at, expires_at, body_id, weight, key_hash,
                                          guarded, is_test, key, event_id, firing, unmet_since, cohort)
        select id, trigger_id, version_id, case when due_at is null then stage else 'delayed' end, to_timestamp(due_at),
               to_timestamp(expires_at), body_id, weight, key_hash, guarded, is_test, key, event_id, firing,
               case when stage = 'constrained' then now() end, case when stage = 'constrained' and due_at is null then fn.no_cohort() end
        from unnest(runs);
        insert into hairspring.run_count_changes values ('fired', cardinality(runs), array(select trigger_id from unnest(runs)));
        insert into hairspring.deadlines select id, to_timestamp(stop_at), stop_kills from unnest(runs) where stop_at is not null;
        perform fn.wake_lanes(array(
            select (min(id), trigger_id, stage, key_hash)::fn.run_ref
            from (select id, trigger_id, stage, case when stage = 'queued' then key_hash end as key_hash from unnest(runs)) r
            group by trigger_id, stage, key_hash));
    end if;
    if cardinality(bodies) > 0 then
        insert into hairspring.bodies (id, event) select id, event from unnest(bodies);
    end if;
    perform fn.end_runs(endings);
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

create function fn.save_gates(
    seen fn.new_seen_id[], drops fn.new_drop[], new_key_states fn.new_state[],
    new_windows fn.new_state[], held fn.held_event[], released bigint[]
) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(seen) > 0 then
        -- A plain insert is the cheaper, and the lease makes it safe.
        delete from hairspring.seen_ids
        where fingerprint = any(array(select encode(s.fingerprint, 'hex')::uuid from unnest(seen) s where s.replaces));
        insert into hairspring.seen_ids select encode(fingerprint, 'hex')::uuid, run_id, to_timestamp(expires_at) from unnest(seen);
    end if;
    if cardinality(drops) > 0 then
        insert into hairspring.drops (trigger_id, event_id, topic, reason, detail, arrived_at) select * from unnest(drops);
    end if;
    if cardinality(new_key_states) > 0 then
        insert into hairspring.key_states select encode(fingerprint, 'hex')::uuid, trigger_id, state from unnest(new_key_states)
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

create function fn.advance_schedules(advances fn.advance[], closed fn.fired_range[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.schedules s
    set step = s.step + 1, version_id = a.version_id, through = a.through, restarted_at = a.restarted_at, spent = a.spent,
        missed = s.missed + a.missed, next_at = a.next_at, error = a.error,
        range_first = a.range_first, range_last = a.range_last, range_gap = a.range_gap
    from (select a.*, (select ctid from hairspring.schedules where trigger_id = a.trigger_id) as ordinal from unnest(advances) a offset 0) a
    where s.ctid = a.ordinal;
    insert into hairspring.fired_ranges select * from unnest(closed);
end $$;

-- Answers 'committed'; 'stale' if there is a revision that the evaluator did not know; or 'fenced' if it lost its lease.
create function fn.commit_evaluation(
    lease_epoch bigint, known_revision bigint, from_sequence bigint, reached fn.position, announced bigint[],
    runs fn.new_run[], bodies fn.new_body[], endings fn.move[], cancellations fn.cancellation[],
    seen fn.new_seen_id[], drops fn.new_drop[], new_key_states fn.new_state[],
    new_windows fn.new_state[], held fn.held_event[], released bigint[],
    advances fn.advance[], closed fn.fired_range[], arrived fn.new_arrival[],
    replayed fn.replay_cursors[], joined integer[], positions fn.stream_position[],
    set_aside fn.set_aside_event[], caught_up bigint[]
) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    if cardinality(advances) > 0 or cardinality(replayed) + cardinality(joined) + cardinality(positions) + cardinality(set_aside) > 0 then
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

    perform fn.create_runs(runs, bodies, endings, cancellations);
    perform fn.save_gates(seen, drops, new_key_states, new_windows, held, released);
    if cardinality(arrived) > 0 then
        perform fn.file_arrivals(arrived);
    end if;
    if cardinality(advances) > 0 or cardinality(closed) > 0 then
        perform fn.advance_schedules(advances, closed);
    end if;
    if cardinality(set_aside) + cardinality(caught_up) > 0 then
        insert into hairspring.replays (trigger_id, since, set_aside)
        select e.trigger_id, min(e.arrived_at), true from unnest(commit_evaluation.set_aside) e group by 1 on conflict do nothing;
        insert into hairspring.set_aside_events (revision, arrived_at, trigger_id, is_polled, event) select * from unnest(set_aside);
        delete from hairspring.set_aside_events where id = any(caught_up);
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
create or replace function hairspring.note_late_commit() returns trigger
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.late_commits
    values (date_part('epoch', new.watermark), date_part('epoch', old.watermark), old.last_run_id, new.last_run_id);
    return null;
end $$;

-- An idle evaluator moves its watermark every five seconds. gateway/why/event_effects.py relies on the ten.
create or replace trigger note_late_commit after update of watermark on hairspring.evaluator for each row
when (new.watermark > old.watermark
      and (new.watermark < now() - interval '1 second' or old.watermark < now() - interval '10 seconds'))
execute function hairspring.note_late_commit();
