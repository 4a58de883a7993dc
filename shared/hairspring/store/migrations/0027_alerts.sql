-- Messages to contacts. The alert service owns these tables.
--
-- A thread is one alert's messages to one contact about one kind of event in one mode. At most one of them is
-- `collecting`: what happens is added to it until its first attempt seals it, so every attempt sends the same. It is
-- not sealed before the thread's last message is settled and `every` old. So a storm costs a row a minute, and an
-- outage of the contact two rows.

create type hairspring.message_state as enum ('collecting', 'pending', 'sending', 'sent', 'failed');

create table hairspring.messages (
    id bigint generated always as identity primary key,
    delivery_id uuid not null default gen_random_uuid(),
    created_at timestamptz not null default now(),
    contact text collate "C" not null,
    alert text collate "C",  -- null for a notify step's
    kind text collate "C" not null,
    is_test boolean not null default false,
    wording text not null,  -- JSON
    total bigint not null default 1,
    items jsonb not null,  -- the first few
    by_trigger jsonb not null,  -- counts for the first hundred triggers
    every interval,
    quiet_until timestamptz,  -- the thread's next message is sealed no sooner; while this one collects, it is the next
    state hairspring.message_state not null,
    due_at timestamptz,  -- null once settled; while it is sending, the end of the lease
    fence integer not null default 0,  -- rises with every claim
    attempts integer not null default 0,
    trying_since timestamptz,
    settled_at timestamptz,
    error text
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create unique index messages_collecting on hairspring.messages (alert, contact, kind, is_test) where state = 'collecting';
create index messages_by_thread on hairspring.messages (alert, contact, kind, is_test, id) where every is not null;
create index messages_due on hairspring.messages (contact, due_at, id) where due_at is not null;
create index messages_of_alerts on hairspring.messages (contact, created_at) where alert is not null and settled_at is null;
create index messages_by_state on hairspring.messages (state, id) where state is not null;
create index messages_by_contact on hairspring.messages (contact, id) where contact is not null;
create index messages_settled on hairspring.messages (state, settled_at) where settled_at is not null;

-- Whoever holds this sees no message sealed or settled.
create function hairspring.lock_messages() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('messages'));

create type hairspring.notification as (
    run_id bigint, trigger_id integer, key text, step text, contacts text[], wording text
);

create function hairspring.notify_contacts(wanted hairspring.notification[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.messages (contact, kind, wording, items, by_trigger, state, due_at)
    select contact, 'notify', n.wording,
           jsonb_build_array(jsonb_build_object('trigger', t.name, 'run_id', n.run_id::text, 'key', n.key, 'step', n.step, 'at', now())),
           jsonb_build_object(t.name, 1), 'pending', now()
    from unnest(wanted) n, lateral (select name from hairspring.triggers where id = n.trigger_id offset 0) t, unnest(n.contacts) contact
    where n.run_id = any(recorded);
end $$;

-- A trigger that is left out stays out, so that the counts of the others are whole.
create function hairspring.add_counts(known jsonb, more jsonb) returns jsonb language sql immutable
return (select coalesce(jsonb_object_agg(key, total), '{}') from (
    select key, sum(value::bigint) as total from (select * from jsonb_each(known) union all select * from jsonb_each(more)) both_
    group by key order by known ? key desc, total desc, key limit 100) kept);

-- Adds notices to the messages that are collecting, and answers how many it took.
create function hairspring.gather_notices(batch integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    taken hairspring.notices[];
begin
    if not exists (select from hairspring.notices) then
        return 0;
    end if;
    perform hairspring.lock_messages();
    with gone as (
        delete from hairspring.notices n where ctid = any(array(select ctid from hairspring.notices order by id limit batch)) returning n)
    select coalesce(array_agg(n), '{}') into taken from gone;

    with alike as materialized (
        select kind, is_test, trigger_id, (select name from hairspring.triggers where id = trigger_id) as trigger,
               sum(stands_for) as total, (array_agg(n order by id))[:hairspring.most_listed()] as listed
        from unnest(taken) n group by 1, 2, 3
    ), news as materialized (
        select w.alert, g.kind, g.is_test, sum(g.total) as total,
               hairspring.add_counts('{}', jsonb_object_agg(g.trigger, g.total) filter (where g.trigger is not null)) as by_trigger,
               (jsonb_agg((select jsonb_agg(jsonb_build_object(
                               'trigger', g.trigger, 'run_id', n.run_id::text, 'key', n.key, 'step', n.step,
                               'detail', left(n.detail, 2000), 'counts', n.counts, 'at', n.raised_at))
                           from unnest(g.listed) n) order by g.listed[1].id)) as lists
        from alike g, hairspring.watchers(g.kind, g.is_test, g.trigger_id) w (alert) group by 1, 2, 3
    )
    insert into hairspring.messages as m (contact, alert, kind, is_test, wording, every, total, items, by_trigger, state, quiet_until, due_at)
    select c.contact, a.name, n.kind, n.is_test, a.wording, a.every, n.total,
           jsonb_path_query_array(jsonb_path_query_array(n.lists, '$[*][*]'), '$[0 to $n - 1]', jsonb_build_object('n', hairspring.most_listed())),
           n.by_trigger, 'collecting', greatest(now(), last.quiet_until),
           case when last.due_at is null then greatest(now(), last.quiet_until) else 'infinity' end
    from news n
    cross join lateral (select * from hairspring.alerts where name = n.alert collate "C" offset 0) a
    cross join unnest(a.contacts) c (contact)
    left join lateral (
        select quiet_until, due_at from hairspring.messages
        where (alert, contact, kind, is_test) = (a.name, c.contact, n.kind, n.is_test) and every is not null
        order by id desc limit 1) last on true
    on conflict (alert, contact, kind, is_test) where state = 'collecting' do update
    set total = m.total + excluded.total, wording = excluded.wording, every = excluded.every,
        by_trigger = hairspring.add_counts(m.by_trigger, excluded.by_trigger),
        items = case when jsonb_array_length(m.items) = hairspring.most_listed() then m.items
                     else jsonb_path_query_array(m.items || excluded.items, '$[0 to $n - 1]', jsonb_build_object('n', hairspring.most_listed())) end;
    return cardinality(taken);
end $$;

-- The first message of each contact that has any to send. It steps from contact to contact, over any backlog.
create view hairspring.next_messages as
with recursive next as (
    (select contact, due_at, id from hairspring.messages where due_at is not null order by contact, due_at, id limit 1)
    union all
    select m.* from next, lateral (
        select contact, due_at, id from hairspring.messages where due_at is not null and contact > next.contact
        order by contact, due_at, id limit 1) m
)
select * from next;

create function hairspring.next_message_in(busy text[]) returns float8
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select date_part('epoch', min(due_at) - now()) from hairspring.next_messages where contact <> all(busy) and isfinite(due_at));
end $$;

-- A contact has few unsettled alerts, and may have any number of notify steps' messages.
create function hairspring.due_alert(of_contact text) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select id from hairspring.messages
            where contact = of_contact collate "C" and alert is not null and settled_at is null and due_at <= now() order by created_at limit 1);
end $$;

-- Takes one due message for each contact but the busy ones: an alert, if it has any.
create function hairspring.claim_messages(busy text[], most integer, lease interval) returns setof hairspring.messages
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    perform hairspring.lock_messages();
    return query
    update hairspring.messages
    set state = 'sending', due_at = clock_timestamp() + lease, fence = fence + 1, attempts = attempts + 1,
        trying_since = coalesce(trying_since, now()),
        quiet_until = case when state = 'collecting' then clock_timestamp() + every else quiet_until end
    where id = any(array(select coalesce(hairspring.due_alert(contact), id) from hairspring.next_messages
                         where due_at <= now() and contact <> all(busy) order by due_at limit most))
      and coalesce(due_at <= now(), false)  -- its lease may have been renewed meanwhile; coalesce keeps this off messages_due
    returning *;
end $$;

-- What came of an attempt. With a fault and no `retry_in` the message has failed. A success counts even if it is late.
create function hairspring.settle_message(message bigint, held_as integer, fault text, retry_in interval) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    settled hairspring.messages;
begin
    perform hairspring.lock_messages();
    update hairspring.messages
    set state = case when fault is null then 'sent' when retry_in is null then 'failed' else 'pending' end::hairspring.message_state,
        due_at = now() + retry_in, settled_at = case when retry_in is null then now() end, error = fault
    where id = message and (fault is null or (fence = held_as and state = 'sending'))
    returning * into settled;
    if settled.alert is not null and retry_in is null then
        update hairspring.messages set due_at = quiet_until
        where (alert, contact, kind, is_test) = (settled.alert, settled.contact, settled.kind, settled.is_test) and state = 'collecting';
    end if;
    -- A contact that is down gets few attempts, so most of a long backlog is given up without one.
    if retry_in is not null then
        update hairspring.messages set state = 'failed', due_at = null, settled_at = now(), error = 'not tried, after a day behind: ' || fault
        where id = any(array(
            select id from hairspring.messages
            where contact = settled.contact and due_at < now() - interval '1 day' and alert is null order by due_at limit 5000));
    end if;
end $$;

-- A listener that is at work moves this every five seconds.
create table hairspring.constraints_watch (
    only_row boolean primary key default true check (only_row),
    settled_at timestamptz not null default now()
) with (fillfactor = 10);
insert into hairspring.constraints_watch default values;

-- Triggers for which something should have been done by now. `since` is null where only watching can tell how long.
create view hairspring.late_triggers as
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
select w.trigger_id, (select date_part('epoch', settled_at) + 5 from hairspring.constraints_watch),
       'What its runs wait for is not being checked. Check the constraint-listener'
from (select trigger_id from hairspring.constraint_sets s
      where exists (select from hairspring.live_runs where stage = 'constrained' and trigger_id = s.trigger_id offset 0)
      union select (select trigger_id from hairspring.live_runs where id = run_id) from hairspring.count_waits) w
where (select settled_at from hairspring.constraints_watch) < now() - interval '6 seconds'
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

-- An episode: from when a trigger is first seen overdue until it is no longer late at all.
create table hairspring.overdue (
    trigger_id integer primary key,
    raise_at timestamptz  -- null once raised
);

-- Raises trigger_overdue, once an episode. It waits `recheck` first, so that services that have just come back can catch up.
create function hairspring.watch_triggers(grace float8, recheck float8) returns void
language plpgsql set enable_seqscan = off as $$
begin
    if not pg_try_advisory_xact_lock(hashtext('hairspring'), hashtext('overdue')) then
        return;
    end if;
    with late as materialized (
        select distinct on (l.trigger_id) l.* from hairspring.late_triggers l
        where (select state from hairspring.trigger_states where id = l.trigger_id) = 'enabled' order by l.trigger_id, l.since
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
