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
alter table hairspring.set_aside_events set (autovacuum_vacuum_cost_limit = 4000);

alter table hairspring.replays add set_aside boolean not null default false;
alter table hairspring.waits add earlier_steps text[] not null default '{}';
alter table hairspring.evaluator add nats_ahead float8 not null default 0;

do $$
begin
    alter table hairspring.set_aside_events alter event set compression lz4;
    alter table hairspring.waits alter earlier_steps set compression lz4;
exception when feature_not_supported then
    null;
end $$;
