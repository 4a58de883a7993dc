-- What the alert service has yet to look at.

create table hairspring.notices (
    id bigint generated always as identity primary key,
    raised_at timestamptz not null default now(),
    kind text not null,
    trigger_id integer,
    run_id bigint,
    is_test boolean not null default false,
    step text,
    detail text not null,
    counts text  -- JSON
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create type hairspring.new_notice as (
    run_id bigint, trigger_id integer, is_test boolean, kind text, step text, detail text, counts text
);

create function hairspring.raise_notices(raised hairspring.new_notice[], recorded bigint[]) returns void language plpgsql as $$
begin
    insert into hairspring.notices (run_id, trigger_id, is_test, kind, step, detail, counts)
    select * from unnest(raised) where run_id = any(recorded);
end $$;
