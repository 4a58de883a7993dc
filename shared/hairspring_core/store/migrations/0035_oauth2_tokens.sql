-- What a connection's refresh token has led to, encrypted. connectors/shared_tokens.py says how.
create table hairspring.oauth2_tokens (
    id uuid primary key,
    holder uuid not null,  -- the last to take a turn at refreshing
    held_until timestamptz not null,
    sealed bytea
);
alter table hairspring.oauth2_tokens set (autovacuum_vacuum_cost_limit = 4000);

do $$
begin
    alter table hairspring.oauth2_tokens alter sealed set compression lz4;
exception when feature_not_supported then
    null;
end $$;
