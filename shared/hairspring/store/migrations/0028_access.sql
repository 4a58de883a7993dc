-- Tokens, sign-ins and the audit log. The gateway owns these tables. No secret is stored: only SHA-256 digests.

-- Every change to a token takes the next number under this row's lock, so the numbers commit in order, and a gateway
-- keeps its copy current by reading those above the last that it saw.
create table hairspring.token_changes (
    only_row boolean primary key default true check (only_row),
    last bigint not null default 0
);
insert into hairspring.token_changes default values;

create table hairspring.tokens (
    name text collate "C" primary key,
    digest bytea not null unique,
    role text not null check (role in ('admin', 'operator', 'viewer', 'publisher', 'scheduler', 'worker')),
    topics text[] check (topics is null or role = 'publisher'),
    workflows text[] check ((workflows is not null) = (role = 'scheduler')),
    owner text check ((owner is not null) = (role = 'scheduler')),
    created_by text not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    change bigint not null unique
);

-- A session's cookie, or the one-time code of a link that signs in.
create table hairspring.passes (
    digest bytea primary key,
    kind text not null check (kind in ('session', 'code')),
    token text collate "C" not null,
    proof bytea not null,  -- of the secret with its token's digest, so that it ends when that name gets another token
    expires_at timestamptz not null
);
create index passes_by_token on hairspring.passes (token, kind, expires_at);

-- A row is written before the request is carried out, and its status afterwards.
create table hairspring.audit (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    actor text collate "C" not null,
    role text not null,
    via text not null,
    address text,
    action text collate "C" not null,
    targets text[] not null,
    count integer not null,
    detail text,
    status smallint
);
create index audit_by_actor on hairspring.audit (actor, id) where actor is not null;
create index audit_by_action on hairspring.audit (action, id) where action is not null;
create index audit_by_target on hairspring.audit using gin (targets);
create index audit_by_age on hairspring.audit (at);
