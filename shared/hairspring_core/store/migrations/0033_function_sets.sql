-- From release 1, which kept its functions among the tables. The services are stopped for this one.

-- hairspring.satisfy stays, with the grants that users gave it.
do $$
declare
    statement text;
begin
    foreach statement in array array(
        select format('drop view if exists hairspring.%I cascade', relname) from pg_class
        where relnamespace = 'hairspring'::regnamespace and relkind = 'v'
        union all
        select format('drop function if exists hairspring.%I cascade', proname) from pg_proc
        where pronamespace = 'hairspring'::regnamespace and proname <> 'satisfy'
        union all
        select format('drop type if exists hairspring.%I cascade', relname) from pg_class
        where relnamespace = 'hairspring'::regnamespace and relkind = 'c' and relname <> 'policy')
    loop
        execute statement;
    end loop;
end $$;
alter table hairspring.count_waits alter cohort set default '00000000-0000-0000-0000-000000000000';

-- Plain names. A table's constraints, indexes and sequences are named after it, and follow.
do $$
declare
    old text;
    new text;
    relation text;
    part record;
begin
    for old, new in values
        ('intake', 'inbox_counter'), ('sightings', 'seen_ids'), ('marks', 'key_states'), ('tallies', 'finished_counts'),
        ('new_tallies', 'new_finished_counts'), ('live_tallies', 'live_counts'), ('flows', 'run_count_changes'),
        ('mail', 'incoming_entries'), ('verdicts', 'run_outcomes'), ('failures', 'failure_counts'),
        ('nudges', 'lane_wakeups'), ('key_nudges', 'key_wakeups'), ('queue_watch', 'queue_time_scan'),
        ('queue_alerts', 'queue_time_alerts'), ('streaks', 'fired_ranges'), ('starts', 'rate_log'),
        ('takings', 'taken_arrivals'), ('watches', 'alert_subscriptions'), ('links', 'trigger_links'),
        ('controls', 'control_requests'), ('needs', 'cohort_checks'), ('passes', 'sessions'),
        ('constraints_watch', 'listener_heartbeat')
    loop
        for part in select conname from pg_constraint where conrelid = to_regclass('hairspring.' || old) loop
            execute format('alter table hairspring.%I rename constraint %I to %I',
                           old, part.conname, regexp_replace(part.conname, '^(tallies|' || old || ')', new));
        end loop;
        for part in select relname from pg_class where relnamespace = 'hairspring'::regnamespace and relkind in ('r', 'i', 'S')
                                                   and (relname = old or relkind <> 'r' and starts_with(relname, old || '_')) loop
            execute format('alter table hairspring.%I rename to %I', part.relname, regexp_replace(part.relname, '^' || old, new));
        end loop;
    end loop;
    for relation, old, new in values
        ('installation', 'outlook_revision', 'closures_revision'), ('evaluator', 'holder', 'replica_id'),
        ('schedules', 'streak_first', 'range_first'), ('schedules', 'streak_last', 'range_last'),
        ('schedules', 'streak_gap', 'range_gap'), ('tasks', 'ticket', 'attempt_id'), ('waits', 'ticket', 'attempt_id'),
        ('abandoned_waits', 'ticket', 'attempt_id'), ('count_waits', 'ticket', 'attempt_id'),
        ('cohort_checks', 'place', 'ordinal'), ('set_members', 'place', 'ordinal'),
        ('record_results', 'place', 'ordinal')
    loop
        execute format('alter table hairspring.%I rename %I to %I', relation, old, new);
        -- From PostgreSQL 18 on, `not null` is a named constraint.
        for part in select conname from pg_constraint
                    where conrelid = to_regclass('hairspring.' || relation) and conname = format('%s_%s_not_null', relation, old) loop
            execute format('alter table hairspring.%I rename constraint %I to %I', relation, part.conname, format('%s_%s_not_null', relation, new));
        end loop;
    end loop;
end $$;

-- A replica of release 1 that starts by mistake misses these rows, and so stays unready.
delete from hairspring.migrations;
alter table hairspring.migrations add checksum text not null;

create table hairspring.function_sets (name text primary key, migrated_at timestamptz not null, used_at timestamptz not null)
with (autovacuum_vacuum_cost_limit = 4000);
do $$
begin
    alter table hairspring.migrations alter checksum set compression lz4;
    alter table hairspring.function_sets alter name set compression lz4;
exception when feature_not_supported then
    null;
end $$;

-- Release 1 could leave these behind when it pruned a deleted trigger.
delete from hairspring.live_counts c where not exists (select from hairspring.triggers where id = c.trigger_id);
