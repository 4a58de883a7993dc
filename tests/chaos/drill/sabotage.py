"""SQL that breaks a guarantee in the drill's own database, to show that the checker notices."""

SABOTAGE = {
    "dedupe": """
        create or replace function hairspring.find_sightings(fingerprints bytea[])
        returns table (fingerprint bytea, run_id bigint, expires_at float8)
        language sql as 'select null::bytea, 0::bigint, 0::float8 where false'""",
    "rate": """
        create or replace function hairspring.allowance(of_scope bigint, rates integer[], moment timestamptz)
        returns hairspring.allowance language sql as 'select 1000, null::timestamptz'""",
    "cap": "update hairspring.triggers set policy.total = 100 where name = 'capped'",
    "key": "update hairspring.triggers set policy.per_key = 100 where name = 'ordered'",
}
