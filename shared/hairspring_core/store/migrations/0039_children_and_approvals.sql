create table hairspring.children (
    run_id bigint primary key,
    parent_id bigint not null,
    attempt_id text not null
) with (autovacuum_vacuum_cost_limit = 4000);

create table hairspring.approvals (
    run_id bigint not null,
    attempt_id text not null,
    step text not null,
    request text not null,
    due_at timestamptz,
    primary key (run_id, attempt_id)
) with (autovacuum_vacuum_cost_limit = 4000);

do $$
begin
    alter table hairspring.children alter attempt_id set compression lz4;
    alter table hairspring.approvals alter attempt_id set compression lz4, alter step set compression lz4, alter request set compression lz4;
exception when feature_not_supported then
    null;
end $$;
