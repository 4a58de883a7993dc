-- What alerts ask to hear of, and what the alert service has yet to look at. Nothing is noted that no alert asks for.

-- Applying writes these two.
create table hairspring.alerts (
    name text collate "C" primary key,
    contacts text[] not null,
    wording text not null,  -- JSON: its subject and heading
    every interval not null
);

create table hairspring.watches (
    kind text collate "C" not null,
    is_test boolean not null,
    trigger text collate "C" not null,  -- empty for all
    alert text collate "C" not null references hairspring.alerts on delete cascade,
    primary key (kind, is_test, trigger, alert)
);
create index watches_by_alert on hairspring.watches (alert);

create function hairspring.watchers(of_kind text, in_test boolean, of_trigger integer) returns setof text
language plpgsql stable rows 1 set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select w.alert::text collate "default"
    from (select '' union all select name from hairspring.triggers where id = of_trigger) t (name), lateral (
        select alert from hairspring.watches where (kind, is_test, trigger) = (of_kind, in_test, t.name) offset 0) w;
end $$;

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

-- How many occurrences one message describes. It counts the rest.
create function hairspring.most_listed() returns integer language sql immutable return 20;

create function hairspring.notice_endings(endings hairspring.ending[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.notices (kind, trigger_id, is_test, run_id, key, detail, stands_for)
    select g.kind, g.trigger_id, g.is_test, e.run_id, e.key, coalesce(e.reason, ''),
           case when e.ordinality = hairspring.most_listed() then g.total - e.ordinality + 1 else 1 end
    from (select kind, trigger_id, is_test, count(*) as total, (array_agg(e order by run_id))[:hairspring.most_listed()] as listed
          from unnest(endings) e group by 1, 2, 3 having exists (select from hairspring.watchers(kind, is_test, trigger_id))) g,
         unnest(g.listed) with ordinality e;
end $$;

create type hairspring.new_notice as (
    run_id bigint, trigger_id integer, is_test boolean, kind text, step text, detail text, counts text
);

create function hairspring.raise_notices(raised hairspring.new_notice[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.notices (run_id, trigger_id, is_test, kind, step, detail, counts, key)
    select n.*, (select key from hairspring.live_runs where id = n.run_id
                 union all
                 select key from hairspring.finished_runs
                 where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = n.run_id limit 1)
    from unnest(raised) n
    where n.run_id = any(recorded) and exists (select from hairspring.watchers(n.kind, n.is_test, n.trigger_id));
end $$;

create function hairspring.notice_incidents() returns trigger language plpgsql as $$
begin
    insert into hairspring.notices (kind, trigger_id, detail)
    select kind, trigger_id, detail from raised where exists (select from hairspring.watchers(kind, false, trigger_id)) order by id;
    return null;
end $$;
create trigger incidents_are_noticed after insert on hairspring.incidents referencing new table as raised
for each statement execute function hairspring.notice_incidents();
