-- Triggers that follow the runs of others.

-- Which triggers name which. Applying writes these rows, and checks a trigger together with all that it is linked to.
create table hairspring.links (
    trigger_id integer not null,
    upstream_id integer not null,
    activity text,  -- JSON; null where it only reads the other's records
    changed_at timestamptz not null default '-infinity',  -- when `activity` last did
    caught_up_at timestamptz not null default '-infinity',  -- the last moment whose latest upstream run has been looked at
    fired_through bigint not null default 0,  -- the newest upstream run that has been dealt with
    primary key (trigger_id, upstream_id)
);
create index links_by_upstream on hairspring.links (upstream_id);

create function hairspring.current_revision() returns bigint language plpgsql stable as $$
begin
    return (select revision from hairspring.installation);
end $$;

-- An upstream run has met a trigger's `start_when`. A row is written with the step's record, and may be repeated.
create table hairspring.activity (
    id bigint generated always as identity primary key,
    noticed_at timestamptz not null default clock_timestamp(),
    trigger_id integer not null,
    revision bigint not null default hairspring.current_revision(),  -- it is judged by the definitions of then
    upstream_id integer not null,
    run_id bigint not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

create type hairspring.new_activity as (run_id bigint, trigger_id integer, upstream_id integer);

create function hairspring.note_activity(met hairspring.new_activity[], recorded bigint[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.activity (run_id, trigger_id, upstream_id) select * from unnest(met) where run_id = any(recorded);
end $$;

-- These runs, live or finished, as far as they fit in `heaviest` bytes; the first always does. One that is gone has no firing.
create function hairspring.followed_runs(ids bigint[], heaviest bigint) returns table (id bigint, firing bytea, journal bytea)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return query
    select r.id, r.firing, coalesce(r.journal, hairspring.journal_of(r.id), '') from (
        select w.id, found.firing, found.journal, sum(found.weight) over (order by w.place) - found.weight as before
        from unnest(ids) with ordinality w(id, place) left join lateral (
            select l.firing, l.journal, l.weight from hairspring.live_runs_shown l where l.id = w.id
            union all
            select f.firing, f.journal, f.weight from hairspring.finished_runs_shown f
            where f.id = w.id and f.stage = any('{succeeded,failed,stopped}')
            limit 1) found on true) r
    where coalesce(r.before, 0) < heaviest;
end $$;
