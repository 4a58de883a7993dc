-- Storage settings for every table. A later migration must give them to its own.

-- The default compression spends more on a large event than all else together. A server without LZ4 keeps it.
do $$
declare
    payload record;
begin
    for payload in
        select attrelid::regclass as relation, attname from pg_attribute join pg_class on pg_class.oid = attrelid
        where relnamespace = 'hairspring'::regnamespace and relkind in ('r', 'p') and attstorage = 'x'
    loop
        execute format('alter table %s alter column %I set compression lz4', payload.relation, payload.attname);
    end loop;
exception when feature_not_supported then
    null;
end $$;

-- By default all vacuums on a server share one small allowance of work. At a few thousand runs a second they then fall
-- behind for good: each pass takes longer, and so leaves more for the next. A table with its own allowance does not share.
do $$
declare
    relation regclass;
begin
    for relation in select oid from pg_class where relnamespace = 'hairspring'::regnamespace and relkind = 'r' loop
        execute format('alter table %s set (autovacuum_vacuum_cost_limit = 4000)', relation);
    end loop;
end $$;

select hairspring.open_partitions();
