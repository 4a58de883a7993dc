-- What has been applied. The gateway owns these tables.

create table hairspring.installation (
    only_row boolean primary key default true check (only_row),
    id uuid not null default gen_random_uuid(),
    revision bigint not null default 0,
    outlook_revision bigint not null default 0,  -- the last that changed the settings, a calendar or a link between triggers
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

create table hairspring.definitions (
    section text not null,
    name text collate "C" not null,
    owner text not null,
    spec text not null,  -- JSON; jsonb would refuse \u0000 and reorder keys
    primary key (section, name)
);

create type hairspring.overflow as enum ('wait', 'skip', 'keep_latest', 'replace');

-- What admission needs to know of a trigger. store/rows.py has the same fields.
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
    swept boolean not null default false  -- deleted, and its pending runs have been stopped
);
create unique index triggers_in_use on hairspring.triggers (name) where deleted_at is null;
create index triggers_by_name on hairspring.triggers (name);
create index triggers_by_group on hairspring.triggers (((policy).shared_as)) where (policy).shared_as is not null;
create index triggers_to_sweep on hairspring.triggers (id) where deleted_at is not null and not swept;

create type hairspring.new_trigger as (
    name text, workflow text, source text, search_text text, calendar text, context text, cadence text,
    policy hairspring.policy, disable_at float8
);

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
    until_revision bigint check (until_revision > from_revision)
);
create unique index trigger_versions_current on hairspring.trigger_versions (trigger_id) where until_revision is null;
create index trigger_versions_by_trigger on hairspring.trigger_versions (trigger_id, id) where trigger_id is not null;
create index trigger_versions_ended on hairspring.trigger_versions (until_revision) where until_revision is not null;
