-- What lets `why` find an event's runs with no index on their event ids.
--
-- A run's id is the time at which its event was evaluated. That is within seconds of the event's arrival, except in a
-- backlog or after an outage; so the commits that were late, and only those, are noted here.
create table hairspring.late_commits (
    arrived_through float8 not null,
    arrived_after float8 not null,
    after_run_id bigint not null,
    through_run_id bigint not null
);
create index late_commits_by_arrival on hairspring.late_commits (arrived_through);

create function hairspring.note_late_commit() returns trigger
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.late_commits
    values (date_part('epoch', new.watermark), date_part('epoch', old.watermark), old.last_run_id, new.last_run_id);
    return null;
end $$;

-- An idle evaluator moves its watermark every five seconds. gateway/answers/traces.py relies on the ten.
create trigger note_late_commit after update of watermark on hairspring.evaluator for each row
when (new.watermark > old.watermark
      and (new.watermark < now() - interval '1 second' or old.watermark < now() - interval '10 seconds'))
execute function hairspring.note_late_commit();
