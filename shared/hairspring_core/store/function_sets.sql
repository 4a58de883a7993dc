-- The sets of functions themselves.

-- Its presence says that the set is whole. Dropping the tables, as before a restore, takes it along with other parts.
create view fn.installed as select from hairspring.function_sets;

-- Drops the sets that no replica has used for a day, which leaves time to go back to the previous version.
create function fn.drop_unused_sets() returns void language plpgsql as $$
declare
    unused text;
begin
    if not pg_try_advisory_xact_lock(hashtext('hairspring'), hashtext('migrations')) then
        return;
    end if;
    delete from hairspring.function_sets
    where used_at < now() - interval '1 day' and migrated_at < (select max(migrated_at) from hairspring.function_sets);
    for unused in select nspname from pg_namespace where nspname ~ '^hairspring_functions_[0-9a-f]{12}$'
                  except select name from hairspring.function_sets loop
        execute format('drop schema %I cascade', unused);
    end loop;
end $$;
