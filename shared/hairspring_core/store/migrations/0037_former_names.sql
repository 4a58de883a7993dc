alter table hairspring.triggers add former_names text[] collate "C" not null default '{}';
create index triggers_renamed on hairspring.triggers using gin (former_names) where former_names <> '{}';
do $$
begin
    alter table hairspring.triggers alter former_names set compression lz4;
exception when feature_not_supported then
    null;
end $$;
