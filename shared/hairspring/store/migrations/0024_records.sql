-- Audiences, what became of each of their records, and what a trigger remembers of those that it has fulfilled.
-- The runner writes all but `record_states`, which the gateway does, and the clock removes.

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
    place bigint not null,
    record text collate "C" not null,
    data bytea not null
);
create index set_members_in_order on hairspring.set_members (set_id, place) where place > 0;
create unique index set_members_once on hairspring.set_members (record, set_id) where record is not null;

create table hairspring.record_results (
    set_id bigint not null,
    place bigint not null,
    rounds integer not null,  -- these two carry its idempotency key and its tickets over to a retry
    serial integer not null,
    state text not null,
    record text not null,
    entry bytea not null,  -- as in a journal
    primary key (set_id, place)
);
create index record_results_owed on hairspring.record_results (set_id, place) where state in ('failed', 'stopped');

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
