-- What has been applied. The gateway owns these tables.

create table hairspring.installation (
    only_row boolean primary key default true check (only_row),
    id uuid not null default gen_random_uuid(),
    revision bigint not null default 0,
    -- The settings that SQL needs, copied from their definition.
    timezone text not null default 'UTC',
    rates integer[],  -- starts per second, minute and hour
    run_retention interval not null default '30 days',
    event_retention interval not null default '7 days'
);
insert into hairspring.installation default values;

-- A revision governs the events that reach the stream after its mark.
create table hairspring.revisions (
    id bigint primary key,
    applied_at timestamptz not null default now(),
    mark_sequence bigint not null,
    mark_time bigint not null,  -- nanoseconds, by the clock of NATS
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

-- A deleted trigger keeps its row, so that its runs keep their name.
create table hairspring.triggers (
    id integer generated always as identity primary key,
    name text collate "C" not null,
    workflow text collate "C" not null,
    source text not null,
    search_text text not null,
    enabled boolean not null default true,
    paused boolean not null default false,
    rates integer[],
    deleted_at timestamptz,
    swept boolean not null default false  -- deleted, and its pending runs have been stopped
);
create unique index triggers_in_use on hairspring.triggers (name) where deleted_at is null;
create index triggers_by_name on hairspring.triggers (name);
create index triggers_by_workflow on hairspring.triggers (workflow) where deleted_at is null;
create index triggers_to_sweep on hairspring.triggers (id) where deleted_at is not null and not swept;

create type hairspring.new_trigger as (name text, workflow text, source text, search_text text, rates integer[]);

create table hairspring.workflow_versions (
    id bigint generated always as identity primary key,
    name text collate "C" not null,
    inputs text not null,
    spec text not null
);
create index workflow_versions_by_name on hairspring.workflow_versions (name, id);

-- All that a firing depends on, as it stood for a span of revisions. A run keeps the version that created it.
create table hairspring.trigger_versions (
    id bigint generated always as identity primary key,
    trigger_id integer not null references hairspring.triggers,
    workflow_version_id bigint not null references hairspring.workflow_versions,
    spec text not null,
    timezone text not null,
    enabled boolean not null,
    from_revision bigint not null,
    until_revision bigint check (until_revision > from_revision)
);
create unique index trigger_versions_current on hairspring.trigger_versions (trigger_id) where until_revision is null;
create index trigger_versions_ended on hairspring.trigger_versions (until_revision) where until_revision is not null;
