-- Today's tables, by subject. A new database is made from this file, and an older one is brought to the same state by
-- migrations/, so every change is made in both. The functions, views and argument types are in the subjects' folders.
--
-- The tables of live work swing between empty and huge faster than statistics follow, and a plan made for the one is
-- ruinous for the other. So a hot path leaves the planner no choice:
--   * its function turns off every way but index scans and nested loops;
--   * it reaches a table through a subquery (`offset 0` stops one being flattened), and writes by ctid, so that no
--     join can be turned inside out;
--   * an index that must not serve other lookups is partial, with a condition that only its own imply.

create schema if not exists hairspring;

-- ==============================================================================================================
-- The schema itself
-- ==============================================================================================================

create table hairspring.migrations (
    number integer primary key,
    applied_at timestamptz not null default now(),
    checksum text not null
);

-- The installed versions of the functions. Each is a schema of this name.
create table hairspring.function_sets (
    name text primary key,
    migrated_at timestamptz not null,  -- triggers and hairspring.satisfy lead into the set with the latest
    used_at timestamptz not null  -- by any replica
);

-- ==============================================================================================================
-- Definitions
--
-- What has been applied. The gateway writes these tables.
-- ==============================================================================================================

-- Its one row.
create table hairspring.installation (
    only_row boolean primary key default true check (only_row),
    id uuid not null default gen_random_uuid(),
    revision bigint not null default 0,
    closures_revision bigint not null default 0,  -- the last that changed the settings, a calendar or a link between triggers
    -- The settings that SQL needs, copied from their definition.
    rates integer[],  -- starts per second, minute and hour
    concurrency integer,
    run_retention interval not null default '30 days',
    event_retention interval not null default '7 days',
    audit_retention interval not null default '365 days'
);
insert into hairspring.installation default values;

-- A revision governs the events that reach the stream after its mark.
create table hairspring.revisions (
    id bigint primary key,
    applied_at timestamptz not null default now(),
    mark_sequence bigint not null,
    mark_time bigint not null,  -- nanoseconds, by the clock of NATS
    stream_marks jsonb not null default '{}',  -- the same pair for each of users' streams
    webhooks text[]  -- their names; null when this revision left them as they were
);
create index revisions_of_webhooks on hairspring.revisions (id) where webhooks is not null;
insert into hairspring.revisions (id, mark_sequence, mark_time, webhooks) values (0, 0, 0, '{}');

-- Every applied entry, as it stands now.
create table hairspring.definitions (
    section text not null,
    name text collate "C" not null,
    owner text not null,
    spec text not null,  -- JSON; jsonb would refuse \u0000 and reorder keys
    primary key (section, name)
);

-- What a connection's refresh token has led to, encrypted. connectors/shared_tokens.py says how.
create table hairspring.oauth2_tokens (
    id uuid primary key,
    holder uuid not null,  -- the last to take a turn at refreshing
    held_until timestamptz not null,
    sealed bytea
);

create type hairspring.overflow as enum ('wait', 'skip', 'keep_latest', 'replace');

-- What admission needs to know of a trigger. It is also an argument, so a new field would break older replicas.
create type hairspring.policy as (
    limited boolean,  -- whether anything but a pause can hold its lane; if not, the lane is never judged
    rates integer[],
    key_rates integer[],
    rate_overflow hairspring.overflow,
    total integer,
    per_key integer,
    overflow hairspring.overflow,
    shared_as text,  -- its concurrency group
    priority integer,  -- 0 urgent, 1 normal, 2 low
    patience float8,  -- seconds from a run's creation until it has waited too long
    urgent_at float8,
    buffer float8,  -- seconds before a maintenance window
    calendar text,
    guarded boolean,  -- it has cancel_on
    failure_limit integer,
    max_queue_time float8  -- seconds that one of its tasks may wait for a worker
);

-- A deleted trigger keeps its row, so that its runs keep their name.
create table hairspring.triggers (
    id integer generated always as identity primary key,
    name text collate "C" not null,
    workflow text collate "C" not null,
    source text not null,
    search_text text not null,
    calendar text collate "C",
    context text not null,  -- JSON: the settings that it depends on
    cadence text,  -- the parts of its schedule that count from `anchored_at`
    policy hairspring.policy not null,
    disable_at float8,
    anchored_at timestamptz not null default clock_timestamp(),
    enabled boolean not null default true,
    enabled_at timestamptz not null default clock_timestamp(),
    overridden boolean not null default false,  -- it was enabled after its disable_at
    paused boolean not null default false,
    deleted_at timestamptz,
    swept boolean not null default false,  -- deleted, and its pending runs have been stopped
    former_names text[] collate "C" not null default '{}'  -- oldest first; its seen ids and its spread go by the first
);
create index triggers_renamed on hairspring.triggers using gin (former_names) where former_names <> '{}';
create unique index triggers_in_use on hairspring.triggers (name) where deleted_at is null;
create index triggers_by_name on hairspring.triggers (name);
create index triggers_by_group on hairspring.triggers (((policy).shared_as)) where (policy).shared_as is not null;
create index triggers_to_sweep on hairspring.triggers (id) where deleted_at is not null and not swept;

create table hairspring.workflow_versions (
    id bigint generated always as identity primary key,
    name text collate "C" not null,
    inputs text not null,
    spec text not null
);
create index workflow_versions_by_name on hairspring.workflow_versions (name, id);

create table hairspring.calendar_versions (
    id bigint generated always as identity primary key,
    name text collate "C" not null,
    spec text not null
);
create index calendar_versions_by_name on hairspring.calendar_versions (name, id);

-- All that a firing depends on, as it stood for a span of revisions. A run keeps the version that created it.
create table hairspring.trigger_versions (
    id bigint generated always as identity primary key,
    trigger_id integer not null references hairspring.triggers,
    workflow_version_id bigint not null references hairspring.workflow_versions,
    calendar_version_id bigint references hairspring.calendar_versions,
    spec text not null,
    context text not null,
    enabled boolean not null,
    -- These three and created_at are seconds since 1970.
    enabled_at float8 not null,
    disable_at float8,
    anchored_at float8 not null,
    created_at float8 not null,
    from_revision bigint not null,
    until_revision bigint check (until_revision > from_revision),
    checked_at timestamptz not null default '-infinity',  -- when pruning last found it to be needed
    last_run_id bigint  -- no run of it has a higher id; null while it could still make one
);
create unique index trigger_versions_current on hairspring.trigger_versions (trigger_id) where until_revision is null;
create index trigger_versions_by_trigger on hairspring.trigger_versions (trigger_id, id) where trigger_id is not null;
create index trigger_versions_ended on hairspring.trigger_versions (until_revision) where until_revision is not null;
create index trigger_versions_to_check on hairspring.trigger_versions (checked_at, until_revision)
where until_revision is not null and checked_at is not null;
create index trigger_versions_by_workflow on hairspring.trigger_versions (workflow_version_id);
create index trigger_versions_by_calendar on hairspring.trigger_versions (calendar_version_id) where calendar_version_id is not null;

-- No event that is unread or retained falls under a revision before this one. Its row lock lets one clock prune at a time.
create table hairspring.horizon (
    only_row boolean primary key default true check (only_row),
    revision bigint not null default 0
) with (fillfactor = 10);
insert into hairspring.horizon default values;

-- ==============================================================================================================
-- Events
--
-- Events on their way in, and how far the evaluator has read them.
-- ==============================================================================================================

-- The one active evaluator's lease and position.
create table hairspring.evaluator (
    only_row boolean primary key default true check (only_row),
    replica_id uuid,
    epoch bigint not null default 0,
    expires_at timestamptz not null default '-infinity',
    sequence bigint not null default 0,
    sequence_time bigint not null default 0,  -- nanoseconds, by the clock of NATS
    inbox_id bigint not null default 0,  -- the last row evaluated
    watermark timestamptz not null default '-infinity',  -- every event that arrived before this has been evaluated
    last_run_id bigint not null default 0,
    settled_bytes bigint not null default 0,
    nats_ahead float8 not null default 0  -- seconds by which the clock of NATS is ahead of this one
) with (fillfactor = 10);
insert into hairspring.evaluator default values;

-- Its position in each of users' streams. Applying adds and removes the rows.
create table hairspring.stream_positions (
    stream text primary key,
    sequence bigint not null,
    sequence_time bigint not null
) with (fillfactor = 10);

-- Events from HTTP, polls and steps, until they have been evaluated and copied to the stream.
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
create table hairspring.inbox_counter (
    only_row boolean primary key default true check (only_row),
    accepted_bytes bigint not null default 0
) with (fillfactor = 10);
insert into hairspring.inbox_counter default values;

-- What lets `why` find an event's runs with no index on their event ids.
-- A run's id is the time at which its event was evaluated. That is within seconds of the event's arrival, except in a
-- backlog or after an outage; so the commits that were late, and only those, are noted here.
create table hairspring.late_commits (
    arrived_through float8 not null,
    arrived_after float8 not null,
    after_run_id bigint not null,
    through_run_id bigint not null
);
create index late_commits_by_arrival on hairspring.late_commits (arrived_through);

-- ==============================================================================================================
-- Gates
--
-- What the evaluator remembers of earlier events.
-- ==============================================================================================================

-- Identities that have fired a trigger.
create table hairspring.seen_ids (
    fingerprint uuid primary key,
    run_id bigint not null,  -- 0 if it made none
    expires_at timestamptz not null
);
create index seen_ids_by_expiry on hairspring.seen_ids (expires_at);

-- What `version` and `on_change` remember of a key. It outlives every retention, until its trigger is deleted.
create table hairspring.key_states (
    fingerprint uuid primary key,
    trigger_id integer not null,
    state bytea not null
) with (fillfactor = 80);
create index key_states_by_trigger on hairspring.key_states (trigger_id);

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

-- A trigger with `since`, or with slow templates, that has not yet caught up. Until it has, live evaluation leaves it out.
create table hairspring.replays (
    trigger_id integer primary key,
    since float8 not null,
    cursors jsonb not null default '{}',  -- the last sequence that it has read of each stream; Hairspring's own is ''
    set_aside boolean not null default false  -- it reads set_aside_events, and not the streams
);

-- The events of a trigger whose templates are slow, so that other triggers do not wait for them.
create table hairspring.set_aside_events (
    id bigint generated always as identity primary key,
    revision bigint not null,
    arrived_at float8 not null,
    trigger_id integer not null references hairspring.replays on delete cascade,
    is_polled boolean not null,
    event bytea  -- null for the end of a poll
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create index set_aside_events_by_trigger on hairspring.set_aside_events (trigger_id, id);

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

-- ==============================================================================================================
-- Schedules
--
-- Where each schedule has got to. Applying adds a row or marks it due; after that only the evaluator moves it.
-- Times are seconds since 1970.
-- ==============================================================================================================

create table hairspring.schedules (
    trigger_id integer primary key,
    step bigint not null default 0,  -- rises with every change, so that a late or repeated tick is refused
    version_id bigint not null,  -- the version that the cursor is in
    through float8 not null,  -- every firing up to this nominal time has been run or counted as missed
    restarted_at float8,
    spent bigint not null default 0,  -- firings that count towards end_after
    missed bigint not null default 0,
    next_at float8,  -- when the clock should look again; null once there is nothing more
    -- The open range, in milliseconds.
    range_first bigint,
    range_last bigint,
    range_gap bigint,
    error text
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.1, autovacuum_vacuum_threshold = 1000);
create index schedules_due on hairspring.schedules (next_at) where next_at is not null;

-- The nominal times that have made a run, as evenly spaced ranges. These outlive the runs, for backfill's sake.
create table hairspring.fired_ranges (
    trigger_id integer not null,
    first bigint not null,
    last bigint not null,
    gap bigint not null
);
create index fired_ranges_by_trigger on hairspring.fired_ranges (trigger_id, last);

-- ==============================================================================================================
-- Runs
--
-- Only functions change a run. runs/states.py draws its stages.
-- ==============================================================================================================

create type hairspring.stage as enum (
    'delayed', 'parked', 'constrained', 'queued', 'ready', 'running', 'sleeping', 'paused', 'resumable',
    'succeeded', 'failed', 'stopped', 'expired', 'skipped'
);

-- Runs that have not ended.
create table hairspring.live_runs (
    id bigint primary key,  -- microseconds since 1970, made unique by the evaluator
    version_id bigint not null,
    body_id bigint,
    key_hash bigint,  -- set if the run has a key, or its trigger has a limit per key
    key_scope bigint generated always as (key_hash # trigger_id) stored,
    created_at timestamptz not null default now(),
    due_at timestamptz,
    parked_due_at timestamptz,  -- the end of a parked run's delay
    expires_at timestamptz,
    started_at timestamptz,
    unmet_since timestamptz,  -- when it was made or retried, if it has yet to meet constraints
    gives_up_at timestamptz,  -- by stop_checking; `reason` then names the constraint
    cohort_at timestamptz,  -- when it joined its cohort, or was released from it
    cohort uuid,
    trigger_id integer not null,
    stage hairspring.stage not null,
    fence integer not null default 0,  -- rises with every claim and record, so that a late or repeated one is refused
    weight integer not null,  -- bytes that a runner loads to carry on with it
    journaled boolean not null default false,
    guarded boolean not null,  -- an event could cancel it, so its timers go by the evaluator's watermark
    is_test boolean not null,
    runner_id uuid,
    key text,
    event_id text,
    reason text,
    firing bytea not null,
    constraint live_runs_are_consistent check (
        stage < 'succeeded' and (stage = 'running') = (runner_id is not null)
        and (stage = 'sleeping' or (stage = 'delayed') = (due_at is not null))
        and (stage = 'parked' or (stage = 'constrained') = (cohort is not null))
    )
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);
create index live_runs_by_lane on hairspring.live_runs (stage, trigger_id, id) where trigger_id is not null;
create index live_runs_due on hairspring.live_runs (guarded, due_at) where due_at is not null;
create index live_runs_by_key on hairspring.live_runs (key_scope, stage, id) where key_scope is not null;
create index live_runs_expiring on hairspring.live_runs (expires_at) where expires_at is not null;
create index live_runs_by_cohort on hairspring.live_runs (cohort, id) where cohort is not null;
create index live_runs_giving_up on hairspring.live_runs (gives_up_at) where gives_up_at is not null;
create index live_runs_by_body on hairspring.live_runs (body_id) where body_id is not null;

-- The journal of a live run, in the pieces that it was recorded in.
create table hairspring.journals (
    run_id bigint not null,
    fence integer not null,
    entries bytea not null,
    primary key (run_id, fence)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);

-- One partition for each UTC day.
create table hairspring.finished_runs (
    id bigint not null,
    version_id bigint not null,
    body_id bigint,
    created_at timestamptz not null,
    started_at timestamptz,
    finished_at timestamptz not null,
    trigger_id integer not null,
    stage hairspring.stage not null,
    fence integer not null,
    key text,
    event_id text,
    reason text,
    firing bytea not null,
    journal bytea not null
) partition by range (finished_at);
create index finished_runs_by_id on hairspring.finished_runs (stage, id);
create index finished_runs_by_trigger on hairspring.finished_runs (stage, trigger_id, id);
create index finished_runs_by_body on hairspring.finished_runs (body_id) where body_id is not null;

-- A large event, stored once for all of its runs.
create table hairspring.bodies (
    id bigint primary key,
    check_at timestamptz not null default now(),  -- retention counts from here, and restarts if a run still needs it
    event bytea not null
);
create index bodies_by_check on hairspring.bodies (check_at);

-- How many runs each trigger has finished in its life. Retention does not lower these.
create table hairspring.finished_counts (
    trigger_id integer not null,
    stage hairspring.stage not null,
    runs bigint not null,
    primary key (trigger_id, stage)
) with (fillfactor = 50);

-- Writers only append here, so they never wait for one another. The clock folds these into finished_counts.
create table hairspring.new_finished_counts (trigger_id integer not null, stage hairspring.stage not null, runs bigint not null)
with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

-- Runs that have been asked to stop. Admission ends those that have not started, and tells the others by their journals.
create table hairspring.stops (
    run_id bigint primary key,
    reason text not null,
    kills boolean not null default false,
    sent boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
create index stops_unsent on hairspring.stops (run_id) where not sent;

-- When `stop_after` runs out. A row may outlive its run.
create table hairspring.deadlines (
    run_id bigint not null,
    due_at timestamptz not null,
    kills boolean not null
);
create index deadlines_due on hairspring.deadlines (due_at);
create index deadlines_by_run on hairspring.deadlines (run_id);

-- The attempt that waits for each unfinished child.
create table hairspring.children (
    run_id bigint primary key,
    parent_id bigint not null,
    attempt_id text not null
);

-- Approvals that are still open. Whoever deletes one decides it.
create table hairspring.approvals (
    run_id bigint not null,
    attempt_id text not null,
    step text not null,
    request text not null,  -- JSON: its message, contacts and fields
    due_at timestamptz,
    primary key (run_id, attempt_id)
);

-- Journal entries from outside, for runs that could not take them at once.
create table hairspring.incoming_entries (
    id bigint generated always as identity,
    run_id bigint not null,
    is_control boolean not null,
    entry bytea not null,
    primary key (run_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- Each runner holds one lease for all of its runs.
create table hairspring.runners (
    id uuid primary key,
    expires_at timestamptz not null
) with (fillfactor = 10);

-- When the latest crash was first noticed, in seconds since 1970. Recovery puts an unlogged sequence back to 1.
create unlogged sequence hairspring.recovered_at;
select setval('hairspring.recovered_at', 2);

-- What requests with an Idempotency-Key have done. Repeating one must not retry a run twice, or release its next wait.
create table hairspring.control_requests (
    request uuid not null,
    run_id bigint not null,
    done_at timestamptz not null default now(),
    primary key (request, run_id)
);
create index control_requests_by_time on hairspring.control_requests (done_at);

-- ==============================================================================================================
-- Admission
--
-- Which waiting runs may start. Others only append to the wakeups, the outcomes and the requeues.
-- ==============================================================================================================

-- A trigger has a lane for its ready runs and one for its resumable runs, each only while it has any.
create table hairspring.lanes (
    trigger_id integer not null,
    stage hairspring.stage not null,
    priority integer not null,
    floor bigint not null,  -- no run of the lane has a lower id, so a scan passes no dead index entries
    next_at timestamptz not null,  -- a served lane goes to the back; a held one sleeps, until infinity if only a wakeup can help
    review_at timestamptz,  -- when it may have become urgent
    held_by text,
    primary key (trigger_id, stage)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index lanes_due on hairspring.lanes (stage, priority, next_at) where next_at is not null;
create index lanes_to_review on hairspring.lanes (review_at) where review_at is not null;

-- For pause_after_failures.
create table hairspring.failure_counts (
    trigger_id integer primary key,
    in_a_row integer not null,
    paused boolean not null  -- until someone resumes the trigger
) with (fillfactor = 50);

-- Tells admission that lanes have work from these ids on. A floor of 0 says that the trigger itself has changed,
-- and trigger 0 that the settings have.
create table hairspring.lane_wakeups (
    stage hairspring.stage not null,
    trigger_ids integer[] not null,
    floors bigint[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- Tells admission that these keys have gained or lost a run.
create table hairspring.key_wakeups (
    id bigint generated always as identity primary key,
    trigger_ids integer[] not null,
    key_hashes bigint[] not null,
    oldest bigint  -- of the runs that came or went
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- How runs ended, in order, for pause_after_failures.
create table hairspring.run_outcomes (
    id bigint generated always as identity primary key,
    trigger_id integer not null,
    failed boolean[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- The log is a running total, so that any window is the difference of two rows.
create table hairspring.rate_log (
    scope bigint not null,  -- 0 for the shared limit, a trigger's id, or that id xor a key's hash
    started_at timestamptz not null,
    total_before bigint not null,
    total_after bigint not null,
    expires_at timestamptz not null,
    primary key (scope, started_at)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);
create index rate_log_by_expiry on hairspring.rate_log (expires_at);

-- Keys that are held back by their rate limit.
create table hairspring.key_timers (
    trigger_id integer not null,
    key_hash bigint not null,
    opens_at timestamptz not null,
    primary key (key_hash, trigger_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);
create index key_timers_due on hairspring.key_timers (opens_at);

-- Triggers whose waiting runs must meet their keys' limits afresh, and how far that has got. None of them starts meanwhile.
create table hairspring.requeues (
    id bigint generated always as identity primary key,
    trigger_id integer not null,
    after bigint not null default 0
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index requeues_by_trigger on hairspring.requeues (trigger_id);

-- Where the search for runs that have waited too long goes on, and when.
create table hairspring.queue_time_scan (
    stage hairspring.stage primary key,
    after integer not null default 0,
    next_at timestamptz not null default '-infinity'
) with (fillfactor = 10);
insert into hairspring.queue_time_scan (stage) values ('queued'), ('ready');

-- When each trigger last raised queue_time_exceeded.
create table hairspring.queue_time_alerts (
    trigger_id integer primary key,
    raised_at timestamptz not null
);

-- ==============================================================================================================
-- Polls
--
-- The constraint listener writes these tables. Times are seconds since 1970.
-- ==============================================================================================================

create index triggers_that_poll on hairspring.triggers (id) where source = 'poll' and deleted_at is null;

create table hairspring.polls (
    trigger_id integer primary key,
    version_id bigint,  -- null once the trigger is deleted
    due_at float8,  -- when a listener should look again; while it is held, the end of the lease
    held boolean not null default false,
    fence bigint not null default 0,
    -- These three are JSON. `floor` is the oldest value that is still read, and `cursor` the greatest that has been stored.
    since text,
    floor text,
    cursor text,
    cursor_position bytea,  -- null while the cursor is only what `since` gave
    remember_from bytea,  -- items at this position or later can be read again; null if every reading fires
    -- The move to the inbox.
    staged boolean not null default false,
    sent_position bytea not null default '',
    sent_ordinal bigint not null default 0,
    -- How it is going.
    polled_at float8,  -- when the last whole fetch began
    failures integer not null default 0,  -- in a row
    retry_at float8,
    failed_as bytea,  -- a digest of the definition that failed, so that a mended one is tried at once
    error text,
    settling text  -- JSON: a floor that is held back; polls/fetch.py says until when
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.1, autovacuum_vacuum_threshold = 1000);
create index polls_due on hairspring.polls (due_at) where due_at is not null;

create table hairspring.staged_items (
    trigger_id integer not null,
    ordinal bigint not null,  -- its place in the source's answer
    identity bytea not null,
    position bytea not null,
    cursor text,
    event_id text not null,
    body bytea not null,
    content bytea,
    compared_until float8,
    primary key (trigger_id, identity)
) with (autovacuum_vacuum_scale_factor = 0.1, autovacuum_vacuum_threshold = 10000);
create index staged_items_in_order on hairspring.staged_items (trigger_id, position, ordinal);

-- Items that have been dealt with, and that the source may give again.
create table hairspring.known_items (
    trigger_id integer not null,
    identity bytea not null,
    position bytea,  -- null for one that could not be used
    content bytea,  -- a digest, if it could change and keep its position
    compared_until float8,  -- the first poll after this is the last to look for such a change
    primary key (trigger_id, identity)
);
create index known_items_by_position on hairspring.known_items (trigger_id, position);

-- ==============================================================================================================
-- Tasks and workers
--
-- A task is one attempt at a step.
-- ==============================================================================================================

create table hairspring.tasks (
    run_id bigint not null,
    lane bigint not null,  -- a hash of pool and workers, so that a claim never reads a backlog that is meant for others
    timeout float8,
    lease float8,
    deadline timestamptz,
    expires_at timestamptz,
    overdue_at timestamptz,  -- when it will have waited for a worker longer than max_queue_time
    review_at timestamptz,  -- that, or its trigger's urgent_at if sooner; null once both have been acted on
    priority integer not null,
    stopping boolean not null default false,
    killed boolean not null default false,
    attempt_id text not null,
    name text not null,
    pool text,  -- null for any
    workers text[] not null,  -- in order of preference; empty for any
    worker text,
    claim_id text,  -- the worker's name for the request that took it
    idempotency_key text not null,
    log bytea,  -- as of the last heartbeat
    input bytea not null,
    trace bytea,  -- the trace context of the run's event, as JSON
    primary key (run_id, attempt_id),
    constraint tasks_are_consistent check ((worker is null) = (expires_at is null))
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);
create index tasks_waiting on hairspring.tasks (name, lane, priority, run_id) where worker is null;
create index tasks_to_review on hairspring.tasks (review_at) where worker is null and review_at is not null;
create index tasks_leased on hairspring.tasks (expires_at) where expires_at is not null;

create table hairspring.workers (
    name text primary key,
    pool text not null,
    tasks text[] not null,
    lease float8 not null,
    seen_at timestamptz not null,
    present_until timestamptz not null,
    free_until timestamptz not null  -- it has room and is asking, so workers that are less preferred stand back
) with (fillfactor = 30);

-- ==============================================================================================================
-- Work queues
-- ==============================================================================================================

-- A queue that is no longer defined keeps its row, and its items until retention takes them.
create table hairspring.queues (
    id integer generated always as identity primary key,
    name text collate "C" not null unique,
    spec text not null,
    retries integer,
    lease interval not null,
    sla interval,
    removed_at timestamptz,
    forecast_at timestamptz not null default '-infinity',  -- when the clock next looks at its SLA
    alerted_at timestamptz not null default '-infinity'
) with (fillfactor = 50);

create type hairspring.item_state as enum ('new', 'deferred', 'in_progress', 'succeeded', 'failed');

create sequence hairspring.item_ids;
create table hairspring.items (
    id bigint primary key,
    run_id bigint,  -- the run that took it last
    created_at timestamptz not null default now(),
    ready_at timestamptz not null,  -- when it could first be taken, which is where its SLA counts from
    due_at timestamptz,  -- the end of its deferral or lease; a step holds an item with no lease, for as long as its run lives
    taken_at timestamptz,
    finished_at timestamptz,
    queue_id integer not null,
    state hairspring.item_state not null,
    priority integer not null,  -- 0 urgent, 1 normal, 2 low
    fence integer not null default 0,  -- rises when it is taken and when it is taken back, so that a late result is refused
    attempts integer not null default 0,
    identity uuid,  -- the hash of its queue and reference, or else of the request that added it
    request uuid,  -- tells a repeat of that request from another item with the same reference
    holder text,  -- a worker's name, or a step's id
    reference text,
    error text,
    data bytea not null,
    output bytea,
    constraint items_are_consistent check (
        (state >= 'succeeded') = (finished_at is not null)
        and case state when 'deferred' then due_at is not null
                       when 'in_progress' then due_at is not null or run_id is not null
                       else due_at is null end
    )
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
create unique index items_by_identity on hairspring.items (identity) where identity is not null;
create index items_in_line on hairspring.items (queue_id, state, priority, id) where priority is not null;
create index items_due on hairspring.items (due_at) where due_at is not null;
create index items_held on hairspring.items (run_id) where state = 'in_progress' and run_id is not null;
create index items_taken on hairspring.items (queue_id, taken_at) where taken_at is not null;
create index items_finished on hairspring.items (queue_id, finished_at) where finished_at is not null;

-- Summed, how many items each queue has in each state. Writers only append, and the clock folds the rows together.
create table hairspring.item_counts (
    queue_id integer not null,
    state hairspring.item_state not null,
    items bigint not null,
    folded boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

-- ==============================================================================================================
-- Waits for events
-- ==============================================================================================================

-- Events that a run may wait for. An address stands for a trigger, a clause and a key.
create table hairspring.arrivals (
    id bigint primary key,
    arrived_at float8 not null,
    check_at float8 not null,  -- retention counts from here; any run that could need it has been made by then
    key_hash bigint not null,
    needed_through bigint,  -- the last run that had been made when it was first checked
    address uuid not null,
    stamp uuid not null,
    trigger_id integer not null,
    event bytea not null
);
create index arrivals_by_address on hairspring.arrivals (address, arrived_at, id) where address is not null;
create index arrivals_by_check on hairspring.arrivals (check_at) where check_at is not null;

-- The events that a step has had, so that it gets the next when it waits again.
create table hairspring.taken_arrivals (
    arrival_id bigint not null,
    run_id bigint not null,
    step_id text not null,
    primary key (arrival_id, run_id, step_id)
);

create table hairspring.waits (
    run_id bigint not null,
    since float8 not null,
    due_at float8,
    address uuid not null,
    own_stamp uuid not null,
    trigger_id integer not null,
    unchecked boolean not null default true,
    attempt_id text not null,
    step_id text not null,
    earlier_steps text[] not null default '{}',  -- it passes over the events that they had
    primary key (run_id, attempt_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
create index waits_by_address on hairspring.waits (address) where address is not null;
create index waits_unchecked on hairspring.waits (due_at) where unchecked;
create index waits_due on hairspring.waits (due_at) where due_at is not null and not unchecked;

create table hairspring.abandoned_waits (
    run_id bigint not null,
    attempt_id text not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- ==============================================================================================================
-- Activity
--
-- Triggers that follow the runs of others.
-- ==============================================================================================================

-- Which triggers name which. Applying writes these rows, and checks a trigger together with all that it is linked to.
create table hairspring.trigger_links (
    trigger_id integer not null,
    upstream_id integer not null,
    activity text,  -- JSON; null where it only reads the other's records
    changed_at timestamptz not null default '-infinity',  -- when `activity` last did
    caught_up_at timestamptz not null default '-infinity',  -- the last moment whose latest upstream run has been looked at
    fired_through bigint not null default 0,  -- the newest upstream run that has been dealt with
    primary key (trigger_id, upstream_id)
);
create index trigger_links_by_upstream on hairspring.trigger_links (upstream_id);

-- An upstream run has met a trigger's `start_when`. A row is written with the step's record, and may be repeated.
create table hairspring.activity (
    id bigint generated always as identity primary key,
    noticed_at timestamptz not null default clock_timestamp(),
    trigger_id integer not null,
    revision bigint not null,  -- it is judged by the definitions of then
    upstream_id integer not null,
    run_id bigint not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

-- ==============================================================================================================
-- Constraints, and waits for counts
--
-- constraints/cohorts.sql says how they work together.
-- ==============================================================================================================

create table hairspring.constraint_sets (
    trigger_id integer primary key,
    edition bigint generated always as identity,
    spec text not null
);

create table hairspring.signals (
    id integer generated always as identity primary key,
    trigger_id integer not null,
    guid uuid not null unique default gen_random_uuid(),
    valid_for interval not null,
    last_at timestamptz,
    name text not null,
    unique (trigger_id, name)
) with (fillfactor = 70);

create table hairspring.sent_signals (
    id bigint generated always as identity primary key,
    sent_at timestamptz not null default clock_timestamp(),
    signal_id integer not null,
    identity uuid  -- of the sender's id for it
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create table hairspring.signal_identities (
    identity uuid primary key,
    sent_at timestamptz not null
);
create index signal_identities_by_time on hairspring.signal_identities (sent_at);

-- Signals that have not been spent.
create table hairspring.kept_signals (
    signal_id integer not null references hairspring.signals on delete cascade,
    sent_at timestamptz not null,  -- a repeat moves this
    noted_at timestamptz not null  -- and not this, so that repeats cannot outrun a count
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index kept_signals_by_signal on hairspring.kept_signals (signal_id, sent_at);

-- Count queries, each with its last result.
create table hairspring.checks (
    id uuid primary key,
    shape uuid not null,  -- the same for one query with any params
    claim uuid,
    due_at timestamptz not null default clock_timestamp(),  -- while it is claimed, the end of the lease
    began_at timestamptz not null default '-infinity',  -- these four are of its last query
    slow boolean not null default false,
    number numeric,
    error text,
    spec text not null
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index checks_due on hairspring.checks (due_at) where due_at is not null;
create index checks_by_shape on hairspring.checks (shape, due_at) where shape is not null;

-- Waiting runs, or steps, that need the very same counts.
create table hairspring.cohorts (
    id uuid primary key,
    review_at timestamptz not null,
    hopeful_at timestamptz,  -- no query that began since then has shown a count not to hold
    confirmed_at timestamptz,  -- and all have held in queries that began at or after this
    trigger_id integer,  -- null for steps
    outdated boolean not null default false
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index cohorts_to_review on hairspring.cohorts (review_at) where review_at is not null;
create index cohorts_by_trigger on hairspring.cohorts (trigger_id, hopeful_at) where trigger_id is not null;

-- What each count must be for a cohort to go on.
create table hairspring.cohort_checks (
    cohort uuid not null references hairspring.cohorts on delete cascade,
    ordinal integer not null,
    check_id uuid not null,
    op text not null,
    value numeric not null,
    every float8 not null,
    label text not null,
    primary key (cohort, ordinal)
);
create index cohort_checks_by_check on hairspring.cohort_checks (check_id, every) where check_id is not null;

create table hairspring.count_waits (
    run_id bigint not null,
    cohort uuid not null default '00000000-0000-0000-0000-000000000000',
    cohort_at timestamptz,
    attempt_id text not null,
    need text not null,
    primary key (run_id, attempt_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index count_waits_by_cohort on hairspring.count_waits (cohort, cohort_at) where cohort is not null;

grant usage on schema hairspring to public;  -- it opens no table, and leaves that function as the one thing to grant

-- ==============================================================================================================
-- Records
--
-- Audiences, what became of each of their records, and what a trigger remembers of those that it has fulfilled.
-- The runner writes all but `record_states`, which the gateway does, and the clock removes.
-- ==============================================================================================================

-- One try at selecting an audience, or one step's pass over one. Each try has its own, so that a runner which has lost
-- the run writes where nobody reads. A set goes when its run has gone, and takes its members, results and counts along.
create table hairspring.record_sets (
    id bigint generated always as identity primary key,
    run_id bigint not null,
    check_at timestamptz not null default now(),  -- retention counts from here, and restarts if the run is still there
    trigger_id integer not null,
    is_test boolean not null,
    once boolean not null,
    ended boolean not null default false,
    discarded boolean not null default false,
    forgets boolean not null default false,  -- its fulfilments go with it
    step text not null,
    channel text
);
create index record_sets_by_run on hairspring.record_sets (run_id);
create index record_sets_by_check on hairspring.record_sets (check_at) where check_at is not null;
create index record_sets_by_trigger on hairspring.record_sets (trigger_id) where not discarded;

create table hairspring.set_members (
    set_id bigint not null,
    ordinal bigint not null,
    record text collate "C" not null,
    data bytea not null
);
create index set_members_in_order on hairspring.set_members (set_id, ordinal) where ordinal > 0;
create unique index set_members_once on hairspring.set_members (record, set_id) where record is not null;

create table hairspring.record_results (
    set_id bigint not null,
    ordinal bigint not null,
    rounds integer not null,  -- these two carry its idempotency key and its attempt_ids over to a retry
    serial integer not null,
    state text not null,
    record text not null,
    entry bytea not null,  -- as in a journal
    primary key (set_id, ordinal)
);
create index record_results_owed on hairspring.record_results (set_id, ordinal) where state in ('failed', 'stopped');

create table hairspring.record_counts (
    set_id bigint not null,
    records bigint not null,
    state text not null,
    primary key (set_id, state)
) with (fillfactor = 50);

-- Records that a run is about to fulfil. A claim becomes a fulfilment, or is given up, in one transaction.
create table hairspring.record_claims (
    run_id bigint not null,
    set_id bigint not null,
    trigger_id integer not null,
    record text collate "C" not null,
    step text not null,
    channel text not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000, vacuum_truncate = false);
create index record_claims_by_record on hairspring.record_claims (record, trigger_id) where record is not null;
create index record_claims_by_set on hairspring.record_claims (set_id) where set_id > 0;

-- These two outlive their runs.
create table hairspring.fulfilments (
    id bigint generated always as identity,
    run_id bigint not null,
    set_id bigint not null,
    targeted_at timestamptz not null default now(),
    trigger_id integer not null,
    record text collate "C" not null,
    step text not null,
    channel text collate "C" not null,
    data bytea not null
);
create index fulfilments_by_record on hairspring.fulfilments (record, trigger_id, run_id) where record is not null;
create index fulfilments_in_order on hairspring.fulfilments (trigger_id, channel, run_id, id) where id > 0;

create table hairspring.record_states (
    set_id bigint not null,  -- of the fulfilment that was the latest when it was reported
    reached_at timestamptz not null default now(),
    trigger_id integer not null,
    record text collate "C" not null,
    channel text not null,
    state text not null
);
create unique index record_states_once on hairspring.record_states (record, trigger_id, set_id, state) where record is not null;
create index record_states_by_set on hairspring.record_states (trigger_id, set_id) where set_id > 0;

-- The triggers that have any of the above, so that the deleted ones can be found.
create table hairspring.record_owners (trigger_id integer primary key);

-- Runs that are paused until a trigger has records.
create table hairspring.record_waits (
    run_id bigint not null,
    trigger_name text collate "C" not null,
    channel text collate "C" not null,
    step text not null,
    primary key (run_id, step)
);
create index record_waits_by_channel on hairspring.record_waits (trigger_name, channel);

-- ==============================================================================================================
-- Alerts
--
-- What alerts ask to hear of, what has happened, and the messages that tell of it.
-- ==============================================================================================================

-- Applying writes these two.
create table hairspring.alerts (
    name text collate "C" primary key,
    contacts text[] not null,
    wording text not null,  -- JSON: its subject and heading
    every interval not null
);

create table hairspring.alert_subscriptions (
    kind text collate "C" not null,
    is_test boolean not null,
    trigger text collate "C" not null,  -- empty for all
    alert text collate "C" not null references hairspring.alerts on delete cascade,
    primary key (kind, is_test, trigger, alert)
);
create index alert_subscriptions_by_alert on hairspring.alert_subscriptions (alert);

-- What has happened that an alert asks for, until it is gathered into messages.
create table hairspring.notices (
    id bigint generated always as identity primary key,
    raised_at timestamptz not null default now(),
    kind text not null,
    trigger_id integer,
    run_id bigint,
    key text,
    is_test boolean not null default false,
    step text,
    detail text not null,
    counts text,  -- JSON
    stands_for integer not null default 1  -- itself, and others like it that were only counted
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create type hairspring.message_state as enum ('collecting', 'pending', 'sending', 'sent', 'failed');

create table hairspring.messages (
    id bigint generated always as identity primary key,
    delivery_id uuid not null default gen_random_uuid(),
    created_at timestamptz not null default now(),
    contact text collate "C" not null,
    alert text collate "C",  -- null for a notify step's
    kind text collate "C" not null,
    is_test boolean not null default false,
    wording text not null,  -- JSON
    total bigint not null default 1,
    items jsonb not null,  -- the first few
    by_trigger jsonb not null,  -- counts for the first hundred triggers
    every interval,
    quiet_until timestamptz,  -- the thread's next message is sealed no sooner; while this one collects, it is the next
    state hairspring.message_state not null,
    due_at timestamptz,  -- null once settled; while it is sending, the end of the lease
    fence integer not null default 0,  -- rises with every claim
    attempts integer not null default 0,
    trying_since timestamptz,
    settled_at timestamptz,
    error text
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create unique index messages_collecting on hairspring.messages (alert, contact, kind, is_test) where state = 'collecting';
create index messages_by_thread on hairspring.messages (alert, contact, kind, is_test, id) where every is not null;
create index messages_due on hairspring.messages (contact, due_at, id) where due_at is not null;
create index messages_of_alerts on hairspring.messages (contact, created_at) where alert is not null and settled_at is null;
create index messages_by_state on hairspring.messages (state, id) where state is not null;
create index messages_by_contact on hairspring.messages (contact, id) where contact is not null;
create index messages_settled on hairspring.messages (state, settled_at) where settled_at is not null;

-- A listener that is at work moves this every five seconds.
create table hairspring.listener_heartbeat (
    only_row boolean primary key default true check (only_row),
    settled_at timestamptz not null default now()
) with (fillfactor = 10);
insert into hairspring.listener_heartbeat default values;

-- An episode: from when a trigger is first seen overdue until it is no longer late at all.
create table hairspring.overdue (
    trigger_id integer primary key,
    raise_at timestamptz  -- null once raised
);

-- ==============================================================================================================
-- Access
--
-- Tokens, sign-ins and the audit log. The gateway owns these tables. No secret is stored: only SHA-256 digests.
-- ==============================================================================================================

-- Every change to a token takes the next number under this row's lock, so the numbers commit in order, and a gateway
-- keeps its copy current by reading those above the last that it saw.
create table hairspring.token_changes (
    only_row boolean primary key default true check (only_row),
    last bigint not null default 0
);
insert into hairspring.token_changes default values;

create table hairspring.tokens (
    name text collate "C" primary key,
    digest bytea not null unique,
    role text not null check (role in ('admin', 'operator', 'viewer', 'publisher', 'scheduler', 'worker')),
    topics text[] check (topics is null or role = 'publisher'),
    workflows text[] check ((workflows is not null) = (role = 'scheduler')),
    owner text check ((owner is not null) = (role = 'scheduler')),
    created_by text not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    change bigint not null unique,
    pools text[] check (pools is null or role = 'worker')
);

-- A session's cookie, or the one-time code of a link that signs in.
create table hairspring.sessions (
    digest bytea primary key,
    kind text not null check (kind in ('session', 'code')),
    token text collate "C" not null,
    proof bytea not null,  -- of the secret with its token's digest, so that it ends when that name gets another token
    expires_at timestamptz not null
);
create index sessions_by_token on hairspring.sessions (token, kind, expires_at);

-- A row is written before the request is carried out, and its status afterwards.
create table hairspring.audit (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    actor text collate "C" not null,
    role text not null,
    via text not null,
    address text,
    action text collate "C" not null,
    targets text[] not null,
    count integer not null,
    detail text,
    status smallint
);
create index audit_by_actor on hairspring.audit (actor, id) where actor is not null;
create index audit_by_action on hairspring.audit (action, id) where action is not null;
create index audit_by_target on hairspring.audit using gin (targets);
create index audit_by_age on hairspring.audit (at);

-- ==============================================================================================================
-- Monitoring
--
-- Incidents, which services are alive, and a short history that is counted as work goes by.
-- ==============================================================================================================

-- What an operator must hear of, such as events_lost.
create table hairspring.incidents (
    id bigint generated always as identity primary key,
    raised_at timestamptz not null default now(),
    kind text not null,
    trigger_id integer,
    detail text not null
);
create index incidents_by_trigger on hairspring.incidents (trigger_id, id) where trigger_id is not null;

-- A replica that starts again at the same address takes its old row. One that stops cleanly removes it.
create table hairspring.replicas (
    service text not null,
    address text not null,
    version text not null,
    started_at timestamptz not null,
    seen_at timestamptz not null,
    fault text,
    primary key (service, address)
) with (fillfactor = 10);

-- Runs that became live ('fired', 'retried') or ended (their state) since the last sample. Writers only append.
create table hairspring.run_count_changes (
    kind text not null,
    runs bigint not null,
    trigger_ids integer[]  -- of each run that became live
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

-- With what is still in run_count_changes and new_finished_counts, how many live runs each trigger has.
create table hairspring.live_counts (trigger_id integer primary key, runs bigint not null) with (fillfactor = 50);

create table hairspring.sampler (
    only_row boolean primary key default true check (only_row),
    sampled_at timestamptz,
    unfinished bigint not null default 0,
    positions jsonb not null default '{}'  -- where the evaluator stood in each stream
) with (fillfactor = 10);
insert into hairspring.sampler default values;

-- Each sample is added to one row of every step. Counts are summed, and levels keep their highest.
create table hairspring.samples (
    step integer not null,
    at timestamptz not null,
    seconds float8 not null,
    events bigint not null,
    fired bigint not null,
    succeeded bigint not null,
    failed bigint not null,
    stopped bigint not null,
    expired bigint not null,
    skipped bigint not null,
    unfinished bigint not null,
    unread bigint not null,
    lag float8 not null,
    concurrency_used float8,
    rate_used float8,
    primary key (step, at)
) with (fillfactor = 70);

-- ==============================================================================================================
-- Storage settings
--
-- They cover every table above. A migration must give them to the tables that it adds.
-- ==============================================================================================================

-- The default compression spends more on a large event than all else together. A server without LZ4 keeps it.
do $$
declare
    payload record;
begin
    for payload in
        select attrelid::regclass as relation, attname from pg_attribute join pg_class on pg_class.oid = attrelid
        where relnamespace = 'hairspring'::regnamespace and relkind in ('r', 'p') and attstorage = 'x'
    loop
        execute format('alter table %s alter column %I set compression lz4', payload.relation, payload.attname);
    end loop;
exception when feature_not_supported then
    null;
end $$;

-- By default all vacuums on a server share one small allowance of work. At a few thousand runs a second they then fall
-- behind for good: each pass takes longer, and so leaves more for the next. A table with its own allowance does not share.
do $$
declare
    relation regclass;
begin
    for relation in select oid from pg_class where relnamespace = 'hairspring'::regnamespace and relkind = 'r' loop
        execute format('alter table %s set (autovacuum_vacuum_cost_limit = 4000)', relation);
    end loop;
end $$;
