-- Runs. Only the functions in the migrations after this one change a run.

create type hairspring.stage as enum (
    'delayed', 'parked', 'constrained', 'queued', 'ready', 'running', 'sleeping', 'paused', 'resumable',
    'succeeded', 'failed', 'stopped', 'expired', 'skipped'
);

-- The cohort of what has begun to wait for constraints, until a listener has worked out which it belongs to.
create function hairspring.no_cohort() returns uuid language sql immutable return '00000000-0000-0000-0000-000000000000'::uuid;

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
create table hairspring.tallies (
    trigger_id integer not null,
    stage hairspring.stage not null,
    runs bigint not null,
    primary key (trigger_id, stage)
) with (fillfactor = 50);

-- Writers only append here, so they never wait for one another. The clock folds these into the tallies.
create table hairspring.new_tallies (like hairspring.tallies)
with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create view hairspring.run_counts as select * from hairspring.tallies union all select * from hairspring.new_tallies;

-- Runs that have been asked to stop. Admission ends those that have not started, and mails the others.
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

-- Journal entries from outside, for runs that could not take them at once.
create table hairspring.mail (
    id bigint generated always as identity,
    run_id bigint not null,
    is_control boolean not null,
    entry bytea not null,
    primary key (run_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- How runs ended, in order, for pause_after_failures.
create table hairspring.verdicts (
    id bigint generated always as identity primary key,
    trigger_id integer not null,
    failed boolean[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create table hairspring.runners (
    id uuid primary key,
    expires_at timestamptz not null
) with (fillfactor = 10);

-- When the latest crash was first noticed, in seconds since 1970. Recovery puts an unlogged sequence back to 1.
create unlogged sequence hairspring.recovered_at;
select setval('hairspring.recovered_at', 2);

-- Since when leases could be renewed. The server's start time is not that: recovery comes after it and can outlast any
-- lease, and the crash of one backend does not move it at all.
create function hairspring.serving_since() returns timestamptz language sql as $$
    select greatest(pg_postmaster_start_time(), to_timestamp(
        case last_value when 1 then setval('hairspring.recovered_at', ceil(date_part('epoch', now()))::bigint) else last_value end))
    from hairspring.recovered_at
$$;

-- Tells admission that lanes have work from these ids on. A floor of 0 says that the trigger itself has changed,
-- and trigger 0 that the settings have.
create table hairspring.nudges (
    stage hairspring.stage not null,
    trigger_ids integer[] not null,
    floors bigint[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- Tells admission that these keys have gained or lost a run.
create table hairspring.key_nudges (
    id bigint generated always as identity primary key,
    trigger_ids integer[] not null,
    key_hashes bigint[] not null,
    oldest bigint  -- of the runs that came or went
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- Live and finished runs in one shape, for reading. Here `weight` leaves out an event that is stored apart.
create view hairspring.live_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       null::timestamptz as finished_at, due_at, key_hash, cohort, gives_up_at, firing, null::bytea as journal,
       weight - coalesce((select octet_length(event) from hairspring.bodies b where b.id = body_id), 0) as weight
from hairspring.live_runs;

create view hairspring.finished_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       finished_at, null::timestamptz as due_at, null::bigint as key_hash, null::uuid as cohort,
       null::timestamptz as gives_up_at, firing, journal,
       octet_length(firing) + octet_length(journal) as weight
from hairspring.finished_runs;
