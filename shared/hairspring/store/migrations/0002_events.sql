-- Events on their way in, and what the evaluator remembers of them.
--
-- The tables of live work swing between empty and huge faster than statistics follow, and a plan made for the one is
-- ruinous for the other. So, here and in the other migrations, a hot path leaves the planner no choice:
--   * its function turns off every way but index scans and nested loops;
--   * it reaches a table through a subquery (`offset 0` stops one being flattened), and writes by ctid, so that no
--     join can be turned inside out;
--   * an index that must not serve other lookups is partial, with a condition that only its own imply.

-- The one active evaluator's lease and position.
create table hairspring.evaluator (
    only_row boolean primary key default true check (only_row),
    holder uuid,
    epoch bigint not null default 0,
    expires_at timestamptz not null default '-infinity',
    sequence bigint not null default 0,
    sequence_time bigint not null default 0,  -- nanoseconds, by the clock of NATS
    inbox_id bigint not null default 0,  -- the last row evaluated
    watermark timestamptz not null default '-infinity',  -- every event that arrived before this has been evaluated
    last_run_id bigint not null default 0,
    settled_bytes bigint not null default 0
) with (fillfactor = 10);
insert into hairspring.evaluator default values;

-- Its position in each of users' streams. Applying adds and removes the rows.
create table hairspring.stream_positions (
    stream text primary key,
    sequence bigint not null,
    sequence_time bigint not null
) with (fillfactor = 10);

create table hairspring.inbox (
    id bigint generated always as identity primary key,
    token uuid not null default gen_random_uuid(),  -- so that nobody can guess the id of the row's message
    generation integer not null default 0,
    sent_sequence bigint not null default 0,  -- 0 until the stream has it
    revision bigint not null,
    accepted_at timestamptz not null,
    weight integer not null,
    depth integer not null,
    topic text not null,
    event_id text not null,
    webhook text,
    -- Set for a poll's item, which is for that trigger alone. An empty topic marks the end of a poll.
    trigger_id integer,
    headers bytea not null,
    body bytea not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
create index inbox_by_sending on hairspring.inbox (sent_sequence, id) where sent_sequence is not null;

-- The inbox holds accepted_bytes - evaluator.settled_bytes. Two counters, so that neither side waits for the other.
create table hairspring.intake (
    only_row boolean primary key default true check (only_row),
    accepted_bytes bigint not null default 0
) with (fillfactor = 10);
insert into hairspring.intake default values;

create view hairspring.inbox_usage as
select accepted_bytes - settled_bytes as bytes from hairspring.intake, hairspring.evaluator;

create type hairspring.new_event as (
    topic text, event_id text, webhook text, depth integer, headers bytea, body bytea, trigger_id integer
);

create function hairspring.weigh(event hairspring.new_event) returns integer language sql immutable
return 256 + octet_length(event.headers) + octet_length(event.body);

-- Stores all of the events, or none if the inbox is already at its capacity.
create function hairspring.accept_events(events hairspring.new_event[], capacity bigint) returns boolean
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    -- The row lock also makes ids commit in order, and times and revisions rise with them. The evaluator relies on it.
    update hairspring.intake set accepted_bytes = accepted_bytes + (select sum(hairspring.weigh(e)) from unnest(events) e)
    where accepted_bytes - (select settled_bytes from hairspring.evaluator) < capacity;
    if not found then
        return false;
    end if;
    insert into hairspring.inbox (revision, accepted_at, weight, depth, topic, event_id, webhook, trigger_id, headers, body)
    select (select revision from hairspring.installation), clock_timestamp(), hairspring.weigh(e),
           e.depth, e.topic, e.event_id, e.webhook, e.trigger_id, e.headers, e.body
    from unnest(events) e;
    return true;
end $$;

-- The rows after `after` that were accepted by a time, or lie within `or_through`. The last may pass the weight.
create function hairspring.inbox_after(after bigint, accepted_by float8, or_through bigint, most integer, heaviest bigint)
returns table (id bigint, revision bigint, accepted_at float8, weight integer, depth integer, topic text, event_id text,
               webhook text, trigger_id integer, headers bytea, body bytea)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select r.id, r.revision, date_part('epoch', r.accepted_at), r.weight, r.depth, r.topic, r.event_id, r.webhook,
           r.trigger_id, r.headers, r.body
    from (select *, sum(i.weight) over (order by i.id) - i.weight as before,
                 max(i.accepted_at) over (order by i.id) as latest  -- so that no row is passed over if the clock stepped back
          from (select * from hairspring.inbox i where i.id > after order by i.id limit most) i) r
    where r.before < heaviest and (r.latest <= to_timestamp(accepted_by) or r.id <= or_through);
end $$;

create function hairspring.unsent_events(after bigint, most integer, heaviest bigint)
returns table (id bigint, token text, generation integer, topic text, event_id text, body bytea, headers bytea, webhook text,
               depth integer, trigger_id integer, revision bigint, accepted_at float8)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select r.id, r.token::text, r.generation, r.topic, r.event_id, r.body, r.headers, r.webhook, r.depth, r.trigger_id,
           r.revision, date_part('epoch', r.accepted_at)
    from (select *, sum(i.weight) over (order by i.id) - i.weight as before
          from (select * from hairspring.inbox i where i.sent_sequence between 0 and 0 and i.id > after
                order by i.sent_sequence, i.id limit most) i) r
    where r.before < heaviest order by r.id;
end $$;

-- A locked row is being settled, and so needs no mark.
create function hairspring.mark_sent(ids bigint[], sequences bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.inbox i set sent_sequence = s.sequence
    from (select s.sequence, (select ctid from hairspring.inbox where id = s.id for update skip locked) as place
          from unnest(ids, sequences) s(id, sequence) offset 0) s
    where i.ctid = s.place;
end $$;

-- Identities that have fired a trigger.
create table hairspring.sightings (
    fingerprint uuid primary key,
    run_id bigint not null,  -- 0 if it made none
    expires_at timestamptz not null
);
create index sightings_by_expiry on hairspring.sightings (expires_at);

create function hairspring.find_sightings(fingerprints bytea[]) returns table (fingerprint bytea, run_id bigint, expires_at float8)
language plpgsql stable
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select uuid_send(s.fingerprint), s.run_id, date_part('epoch', s.expires_at)
    from hairspring.sightings s
    where s.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(fingerprints) f));
end $$;

-- What `version` and `on_change` remember of a key. It outlives every retention, until its trigger is deleted.
create table hairspring.marks (
    fingerprint uuid primary key,
    trigger_id integer not null,
    state bytea not null
) with (fillfactor = 80);
create index marks_by_trigger on hairspring.marks (trigger_id);

-- A key's open debounce, batch, threshold, join or silence.
create table hairspring.windows (
    fingerprint uuid primary key,
    trigger_id integer not null,
    due_at float8,
    state bytea not null
) with (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
create index windows_due on hairspring.windows (due_at) where due_at is not null;
create index windows_by_trigger on hairspring.windows (trigger_id);

-- Events of a window that holds too much to rewrite at every change.
create table hairspring.held_events (
    id bigint primary key,
    trigger_id integer not null,
    event bytea not null
);
create index held_events_by_trigger on hairspring.held_events (trigger_id);

create function hairspring.find_states(of_marks bytea[], of_windows bytea[]) returns table (is_window boolean, fingerprint bytea, state bytea)
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select false, uuid_send(m.fingerprint), m.state from hairspring.marks m
    where m.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(of_marks) f))
    union all
    select true, uuid_send(w.fingerprint), w.state from hairspring.windows w
    where w.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(of_windows) f));
end $$;

-- A trigger with `since` that has not yet caught up. Until it has, live evaluation leaves it out.
create table hairspring.replays (
    trigger_id integer primary key,
    since float8 not null,
    cursors jsonb not null default '{}'  -- the last sequence that it has read of each stream; Hairspring's own is ''
);

-- Events that matched a trigger and were dropped because of what had come before.
create table hairspring.drops (
    id bigint generated always as identity primary key,
    dropped_at timestamptz not null default now(),
    trigger_id integer not null,
    event_id text not null,
    topic text not null,
    reason text not null,
    detail text not null,
    arrived_at float8  -- tells an event from its repeats
);
create index drops_by_trigger on hairspring.drops (trigger_id, id);
create index drops_by_time on hairspring.drops (dropped_at);

-- What an operator must hear of, such as events_lost.
create table hairspring.incidents (
    id bigint generated always as identity primary key,
    raised_at timestamptz not null default now(),
    kind text not null,
    trigger_id integer,
    detail text not null
);
