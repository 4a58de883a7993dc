alter table hairspring.polls add settling text;
alter table hairspring.staged_items add content bytea, add compared_until float8;
alter table hairspring.known_items add content bytea, add compared_until float8;

do $$
begin
    alter table hairspring.polls alter settling set compression lz4;
    alter table hairspring.staged_items alter content set compression lz4;
    alter table hairspring.known_items alter content set compression lz4;
exception when feature_not_supported then
    null;
end $$;
