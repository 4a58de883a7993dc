-- Where each schedule has got to. Applying adds a row or marks it due; after that only the evaluator moves it.
-- Times are seconds since 1970.

create table hairspring.schedules (
    trigger_id integer primary key,
    step bigint not null default 0,  -- rises with every change, so that a late or repeated tick is refused
    version_id bigint not null,  -- the version that the cursor is in
    through float8 not null,  -- every firing up to this nominal time has been run or counted as missed
    restarted_at float8,
    spent bigint not null default 0,  -- firings that count towards end_after
    missed bigint not null default 0,
    next_at float8,  -- when the clock should look again; null once there is nothing more
    -- The open streak, in milliseconds.
    streak_first bigint,
    streak_last bigint,
    streak_gap bigint,
    error text
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.1, autovacuum_vacuum_threshold = 1000);
create index schedules_due on hairspring.schedules (next_at) where next_at is not null;

-- The nominal times that have made a run, as evenly spaced streaks. These outlive the runs, for backfill's sake.
create table hairspring.streaks (
    trigger_id integer not null,
    first bigint not null,
    last bigint not null,
    gap bigint not null
);
create index streaks_by_trigger on hairspring.streaks (trigger_id, last);

create type hairspring.advance as (
    trigger_id integer, version_id bigint, through float8, restarted_at float8, spent bigint, missed bigint, next_at float8,
    streak_first bigint, streak_last bigint, streak_gap bigint, error text
);
