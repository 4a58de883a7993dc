-- Admission's tables hold a few rows each, which come and go all the time. While some transaction holds an old snapshot,
-- no vacuum can remove the dead ones, and every call would have to step over them all. So the tables are written afresh.
--
-- TRUNCATE leaves an older snapshot an empty table. Admission reads them only under its lock, which this holds, and a
-- backup locks them against it. Between a backup's snapshot and its locks, the check for pg_dump protects it.
create function fn.renew_admission_tables(most_pages integer) returns void language plpgsql as $$
declare
    relation regclass;
    rows jsonb;
    few boolean;
begin
    if not exists (select from pg_stat_activity where greatest(age(backend_xmin), age(backend_xid)) > 500
                   union all select from pg_replication_slots where age(xmin) > 500) then
        return;
    end if;
    foreach relation in array '{hairspring.lane_wakeups, hairspring.key_wakeups, hairspring.lanes, hairspring.run_outcomes, hairspring.key_timers}'::regclass[]
    loop
        continue when pg_relation_size(relation) <= most_pages * 8192;
        begin
            perform fn.lock_admission();
            execute format('lock table %s nowait', relation);
            execute format('select count(*) < pg_relation_size($1) / 8192 * 10 from %s', relation) into few using relation;
            perform pg_stat_clear_snapshot();
            if not few or exists (select from pg_stat_activity where datname = current_database() and application_name = 'pg_dump') then
                raise lock_not_available;
            end if;
            execute format('select jsonb_agg(r) from %s r', relation) into rows;
            execute format('truncate %s', relation);
            execute format('insert into %1$s overriding system value select * from jsonb_populate_recordset(null::%1$s, $1)', relation)
            using coalesce(rows, '[]');
        exception when lock_not_available or insufficient_privilege then
            null;  -- the next pass tries again
        end;
    end loop;
end $$;
