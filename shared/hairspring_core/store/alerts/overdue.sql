-- Triggers that have silently stopped.

-- Triggers for which something should have been done by now. `since` is null where only watching can tell how long.
create view fn.late_triggers as
select trigger_id, case when error is null then next_at end as since,
       coalesce('Its schedule is stuck: ' || error, 'Its schedule has not been acted on. Check the clock, the trigger-evaluator and NATS') as cause
from (select trigger_id, next_at, error from hairspring.schedules where next_at < date_part('epoch', now())
      union select trigger_id, next_at, error from hairspring.schedules where error is not null) s
union all
select t.id, greatest(p.due_at, v.created_at), 'Its poll has not been made. Check the constraint-listener'
from hairspring.triggers t
join hairspring.trigger_versions v on v.trigger_id = t.id and v.until_revision is null
left join hairspring.polls p on p.trigger_id = t.id and p.version_id = v.id
where t.source = 'poll' and t.deleted_at is null and (p.trigger_id is null or p.due_at < date_part('epoch', now()))
union all
-- An idle evaluator moves its watermark every five seconds.
select t.id, greatest((select date_part('epoch', watermark) + 5 from hairspring.evaluator), date_part('epoch', t.enabled_at)),
       'What would fire it is not being evaluated. Check the trigger-evaluator and NATS'
from hairspring.triggers t
where (select watermark from hairspring.evaluator) < now() - interval '6 seconds' and t.source not in ('schedule', 'manual')
union all
select w.trigger_id, (select date_part('epoch', settled_at) + 5 from hairspring.listener_heartbeat),
       'What its runs wait for is not being checked. Check the constraint-listener'
from (select trigger_id from hairspring.constraint_sets s
      where exists (select from hairspring.live_runs where stage = 'constrained' and trigger_id = s.trigger_id offset 0)
      union select (select trigger_id from hairspring.live_runs where id = run_id) from hairspring.count_waits) w
where (select settled_at from hairspring.listener_heartbeat) < now() - interval '6 seconds'
union all
-- Timers that an event could cancel go by the watermark. The longest overdue stand for a backlog.
select r.trigger_id, min(date_part('epoch', r.due_at)), 'A delay or wait of its runs is over, and they have not been woken. Check the clock'
from (values (false, now()), (true, (select watermark from hairspring.evaluator))) g (guarded, moment), lateral (
    select trigger_id, due_at from hairspring.live_runs where guarded = g.guarded and due_at < g.moment order by due_at limit 10000) r
group by r.trigger_id
union all
select t.id, null, 'Its runs cannot start, since no workflow-runner is running'
from hairspring.triggers t
where not exists (select from hairspring.runners where expires_at > now()) and (t.policy).calendar is null
  and exists (select from hairspring.live_runs where stage in ('ready', 'resumable') and trigger_id = t.id offset 0)
  and not exists (select from hairspring.lanes where trigger_id = t.id and held_by = 'maintenance');

-- Raises trigger_overdue, once an episode. It waits `recheck` first, so that services that have just come back can catch up.
create function fn.raise_overdue(grace float8, recheck float8) returns void
language plpgsql set enable_seqscan = off as $$
begin
    if not pg_try_advisory_xact_lock(hashtext('hairspring'), hashtext('overdue')) then
        return;
    end if;
    with late as materialized (
        select distinct on (l.trigger_id) l.* from fn.late_triggers l
        where (select state from fn.trigger_states where id = l.trigger_id) = 'enabled' order by l.trigger_id, l.since
    ), ended as (
        delete from hairspring.overdue where trigger_id in (select trigger_id from hairspring.overdue except select trigger_id from late)
    ), begun as (
        insert into hairspring.overdue as o
        select trigger_id, now() + case when since is null then grace else recheck * 0.9 end * interval '1 second'
        from late where since is null or since < date_part('epoch', now()) - grace
        on conflict (trigger_id) do update set raise_at = null where o.raise_at <= now()
        returning trigger_id, raise_at
    )
    insert into hairspring.incidents (kind, trigger_id, detail)
    select 'trigger_overdue', trigger_id,
           concat(to_char(to_timestamp(min(since)) at time zone 'UTC', '"Overdue since "YYYY-MM-DD"T"HH24:MI:SS"Z. "'), min(cause), '.')
    from (select trigger_id, since, cause from late union all select trigger_id, null, null from begun where raise_at is null) both_
    group by trigger_id having count(*) = 2 order by trigger_id;
end $$;
