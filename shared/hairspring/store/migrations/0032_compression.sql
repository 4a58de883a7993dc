-- The default compression spends more on a large event than all else together. A server without LZ4 keeps it.
do $$
declare
    payload record;
begin
    for payload in
        select attrelid::regclass as relation, attname from pg_attribute join pg_class on pg_class.oid = attrelid
        where relnamespace = 'hairspring'::regnamespace and relkind in ('r', 'p') and atttypid = 'bytea'::regtype
    loop
        execute format('alter table %s alter column %I set compression lz4', payload.relation, payload.attname);
    end loop;
exception when feature_not_supported then
    null;
end $$;

select hairspring.open_partitions();
