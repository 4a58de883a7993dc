-- Runs, for reading.

-- Live and finished runs in one shape, for reading. Here `weight` leaves out an event that is stored apart.
create view fn.live_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       null::timestamptz as finished_at, due_at, key_hash, cohort, gives_up_at, firing, null::bytea as journal,
       weight - coalesce((select octet_length(event) from hairspring.bodies b where b.id = body_id), 0) as weight
from hairspring.live_runs;

create view fn.finished_runs_shown as
select id, trigger_id, version_id, stage, reason, key, event_id, body_id, created_at, started_at,
       finished_at, null::timestamptz as due_at, null::bigint as key_hash, null::uuid as cohort,
       null::timestamptz as gives_up_at, firing, journal,
       octet_length(firing) + octet_length(journal) as weight
from hairspring.finished_runs;
