"""SQL that breaks a guarantee in the drill's own database, to show that the checker notices."""

SABOTAGE = {
    "dedupe": "create rule forget as on insert to hairspring.seen_ids do instead nothing",
    "rate": """
        create or replace function fn.rate_allowance(of_scope bigint, rates integer[], moment timestamptz)
        returns fn.allowance language sql as 'select 1000, null::timestamptz'""",
    "cap": "update hairspring.triggers set policy.total = 100 where name = 'capped'",
    "key": "update hairspring.triggers set policy.per_key = 100 where name = 'ordered'",
}
