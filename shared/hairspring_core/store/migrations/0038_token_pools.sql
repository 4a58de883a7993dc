alter table hairspring.tokens add pools text[] check (pools is null or role = 'worker');
do $$
begin
    alter table hairspring.tokens alter pools set compression lz4;
exception when feature_not_supported then
    null;
end $$;
