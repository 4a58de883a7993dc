-- Removes old revisions and versions, and what is left of deleted triggers, once nothing can need them.

-- The oldest revision that an event or a notice of activity still to be evaluated can fall under.
create view fn.unread_revision as
select least(
    (select r.id from hairspring.revisions r
     where (r.mark_sequence <= e.sequence or r.mark_time <= e.sequence_time) and not exists (
         select from hairspring.stream_positions p
         where (r.stream_marks -> p.stream -> 0)::bigint > p.sequence
           and (r.stream_marks -> p.stream -> 1)::bigint > p.sequence_time)
     order by r.id desc limit 1),
    (select revision from hairspring.inbox where id > e.inbox_id order by id limit 1),
    (select revision from hairspring.set_aside_events order by id limit 1),
    (select revision from hairspring.activity order by id limit 1)) as oldest
from hairspring.evaluator e;

-- Moves the horizon by up to `batch` revisions, and removes those behind it. True if there may be more.
create function fn.prune_revisions(batch integer) returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    old bigint := (select revision from hairspring.horizon);
    -- The stream is trimmed once a minute, and an apply takes its marks a little before it commits.
    cutoff timestamptz := (select least(now(), watermark) - event_retention - interval '2 minutes'
                           from hairspring.evaluator, hairspring.installation);
    new bigint;
begin
    select max(id) into new from (select id, applied_at from hairspring.revisions where id > old order by id limit batch) r
    where applied_at < cutoff and id <= (select oldest from fn.unread_revision);
    if new is null then
        return false;
    end if;
    update hairspring.horizon set revision = new;
    -- The last to have named the webhooks speaks for those after it.
    delete from hairspring.revisions
    where id < new and id <> (select max(id) from hairspring.revisions where webhooks is not null and id <= new);
    return new - old = batch;
end $$;

-- What a poll counts from the first version that had it. The replacement gets past JSON's refusal of NUL.
create function fn.poll_anchors(spec text) returns jsonb language sql immutable
return (select jsonb_build_array(poll is null, poll #> '{cursor,since}', poll -> 'schedule')
        from (select replace(spec, '\u0000', '\u0001')::jsonb -> 'poll' as poll) p);

-- Whether a schedule's cursor or a poll still reads this version.
create function fn.is_followed(v hairspring.trigger_versions) returns boolean
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return exists (select from hairspring.schedules where trigger_id = v.trigger_id and version_id <= v.id)
        or exists (select from hairspring.polls where trigger_id = v.trigger_id and version_id = v.id)
        or exists (select from hairspring.triggers where id = v.trigger_id and source = 'poll' and deleted_at is null)
           and fn.poll_anchors(v.spec) is distinct from (
               select fn.poll_anchors(spec) from hairspring.trigger_versions
               where trigger_id = v.trigger_id and id < v.id order by id desc limit 1);
end $$;

-- Whether a deleted trigger still has rows that their own duties remove, or that show its name.
create function fn.has_rows_left(gone integer) returns boolean
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return not (select swept from hairspring.triggers where id = gone)
        or exists (select from hairspring.polls where trigger_id = gone)
        or exists (select from hairspring.record_owners where trigger_id = gone)
        or exists (select from hairspring.requeues where trigger_id = gone)
        or exists (select from hairspring.drops where trigger_id = gone)
        or exists (select from hairspring.incidents where trigger_id = gone);
end $$;

-- Of a trigger's runs up to an id, the versions that the oldest few in each stage have, and the id through which that is
-- all of them. No index leads from a version to its runs, since every run would pay for it.
create function fn.versions_in_use(of_trigger integer, last_id bigint, out versions bigint[], out through bigint)
language plpgsql stable
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
declare
    most constant integer := 500;
begin
    -- One statement, so that a run that ends or is retried meanwhile is seen on one side or the other.
    with seen as materialized (
        select s, r.* from unnest(enum_range(null, 'resumable'::hairspring.stage)) s, lateral (
            select id, version_id from hairspring.live_runs
            where stage = s and trigger_id between of_trigger and of_trigger and id <= last_id order by trigger_id, id limit most) r
        union all
        select s, r.* from unnest(enum_range('succeeded'::hairspring.stage, null)) s, lateral (
            select id, version_id from hairspring.finished_runs
            where stage = s and trigger_id between of_trigger and of_trigger and id <= last_id order by trigger_id, id limit most) r
    )
    select array(select distinct version_id from seen),
           coalesce((select min(id) from (select max(id) as id from seen group by s having count(*) = most) cut), last_id)
    into versions, through;
end $$;

-- Looks at up to `batch` versions that ended before the horizon, and removes those that nothing needs. A deleted trigger
-- goes with its last. True if there may be more.
create function fn.prune_versions(batch integer) returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off as $$
declare
    again timestamptz := (select now() - least(run_retention, interval '1 day') from hairspring.installation);
    due bigint[] := array(
        (select id from hairspring.trigger_versions
         where checked_at = '-infinity' and until_revision <= (select revision from hairspring.horizon) order by until_revision limit batch)
        union all
        (select id from hairspring.trigger_versions
         where checked_at > '-infinity' and checked_at < again and until_revision is not null order by checked_at limit batch)
        limit batch);
    deleted integer[];
    held integer[];
    gone integer[];
begin
    if cardinality(due) = 0 then
        return false;
    end if;
    deleted := array(select id from hairspring.triggers
                     where id = any(array(select trigger_id from hairspring.trigger_versions where id = any(due))) and deleted_at is not null);
    -- Events that were evaluated long after the deletion may have left state behind the sweep.
    update hairspring.triggers t set swept = false
    where id = any(deleted) and swept
      and (exists (select from hairspring.key_states where trigger_id = t.id offset 0)
           or exists (select from hairspring.windows where trigger_id = t.id offset 0)
           or exists (select from hairspring.held_events where trigger_id = t.id offset 0));
    -- Folding counts that were left would bring back the rows that go with their trigger.
    held := array(select id from unnest(deleted) id where fn.has_rows_left(id)
                  union select trigger_id from hairspring.new_finished_counts where trigger_id = any(deleted)
                  union select id from hairspring.run_count_changes, unnest(trigger_ids) id where id = any(deleted)
                  union select trigger_id from hairspring.run_outcomes where trigger_id = any(deleted));

    with bounded as materialized (
        select v.id, v.trigger_id,
               case when not fn.is_followed(v) then coalesce(v.last_run_id, (select last_run_id from hairspring.evaluator)) end as last_run_id
        from hairspring.trigger_versions v where id = any(due)
    ), judged as materialized (
        select b.id, b.last_run_id, coalesce(b.last_run_id > used.through or b.id = any(used.versions), true) as needed
        from (select trigger_id, max(last_run_id) as last_id, array_agg(id) as ids, array_agg(last_run_id) as bounds from bounded group by 1) t,
             fn.versions_in_use(t.trigger_id, case when t.trigger_id <> all(held) then t.last_id end) used,
             unnest(t.ids, t.bounds) b (id, last_run_id)
    ), kept as (
        update hairspring.trigger_versions v set checked_at = now(), last_run_id = j.last_run_id
        from judged j where v.id = j.id and (j.needed or j.last_run_id is null)
    )
    delete from hairspring.trigger_versions where id = any(array(select id from judged where not needed and last_run_id is not null));

    gone := array(select id from unnest(deleted) d (id) where not exists (select from hairspring.trigger_versions where trigger_id = d.id offset 0));
    if cardinality(gone) > 0 then
        delete from hairspring.finished_counts where trigger_id = any(gone);
        delete from hairspring.live_counts where trigger_id = any(gone);
        delete from hairspring.queue_time_alerts where trigger_id = any(gone);
        delete from hairspring.triggers where id = any(gone);
        perform fn.lock_admission();  -- these two are its own
        delete from hairspring.lanes where trigger_id = any(gone);
        delete from hairspring.failure_counts where trigger_id = any(gone);
    end if;
    return cardinality(due) = batch;
end $$;

-- One bounded step of it all. True if there may be more.
create function fn.prune(batch integer) returns boolean language plpgsql as $$
begin
    perform from hairspring.horizon for update skip locked;
    if not found then
        return false;
    end if;
    if fn.prune_revisions(batch) or fn.prune_versions(batch) then
        return true;
    end if;
    -- An apply takes the newest version of a name that is defined, so no other can come into use again.
    delete from hairspring.workflow_versions where id = any(array(
        select id from hairspring.workflow_versions w
        where not exists (select from hairspring.trigger_versions where workflow_version_id = w.id offset 0)
          and (exists (select from hairspring.workflow_versions where name = w.name and id > w.id)
               or not exists (select from hairspring.definitions where section = 'workflows' and name = w.name))
        limit batch));
    if found then return true; end if;
    delete from hairspring.calendar_versions where id = any(array(
        select id from hairspring.calendar_versions c
        where not exists (select from hairspring.trigger_versions where calendar_version_id = c.id offset 0)
          and (exists (select from hairspring.calendar_versions where name = c.name and id > c.id)
               or not exists (select from hairspring.definitions where section = 'calendars' and name = c.name))
        limit batch));
    return found;
end $$;
