-- Messages to contacts.
--
-- A thread is one alert's messages to one contact about one kind of event in one mode. At most one of them is
-- `collecting`: what happens is added to it until its first attempt seals it, so every attempt sends the same. It is
-- not sealed before the thread's last message is settled and `every` old. So a storm costs a row a minute, and an
-- outage of the contact two rows.

-- Whoever holds this sees no message sealed or settled.
create function fn.lock_messages() returns void language sql
return pg_advisory_xact_lock(hashtext('hairspring'), hashtext('messages'));

create type fn.notification as (
    run_id bigint, trigger_id integer, key text, step text, contacts text[], wording text
);

create function fn.notify_contacts(wanted fn.notification[], recorded bigint[]) returns void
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
create function fn.add_counts(known jsonb, more jsonb) returns jsonb language sql immutable
return (select coalesce(jsonb_object_agg(key, total), '{}') from (
    select key, sum(value::bigint) as total from (select * from jsonb_each(known) union all select * from jsonb_each(more)) both_
    group by key order by known ? key desc, total desc, key limit 100) kept);

-- Adds notices to the messages that are collecting, and answers how many it took.
create function fn.gather_notices(batch integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    taken hairspring.notices[];
begin
    if not exists (select from hairspring.notices) then
        return 0;
    end if;
    perform fn.lock_messages();
    with gone as (
        delete from hairspring.notices n where ctid = any(array(select ctid from hairspring.notices order by id limit batch)) returning n)
    select coalesce(array_agg(n), '{}') into taken from gone;

    with alike as materialized (
        select kind, is_test, trigger_id, (select name from hairspring.triggers where id = trigger_id) as trigger,
               sum(stands_for) as total, (array_agg(n order by id))[:fn.most_listed()] as listed
        from unnest(taken) n group by 1, 2, 3
    ), news as materialized (
        select w.alert, g.kind, g.is_test, sum(g.total) as total,
               fn.add_counts('{}', jsonb_object_agg(g.trigger, g.total) filter (where g.trigger is not null)) as by_trigger,
               (jsonb_agg((select jsonb_agg(jsonb_build_object(
                               'trigger', g.trigger, 'run_id', n.run_id::text, 'key', n.key, 'step', n.step,
                               'detail', left(n.detail, 2000), 'counts', n.counts, 'at', n.raised_at))
                           from unnest(g.listed) n) order by g.listed[1].id)) as lists
        from alike g, fn.subscribed_alerts(g.kind, g.is_test, g.trigger_id) w (alert) group by 1, 2, 3
    )
    insert into hairspring.messages as m (contact, alert, kind, is_test, wording, every, total, items, by_trigger, state, quiet_until, due_at)
    select c.contact, a.name, n.kind, n.is_test, a.wording, a.every, n.total,
           jsonb_path_query_array(jsonb_path_query_array(n.lists, '$[*][*]'), '$[0 to $n - 1]', jsonb_build_object('n', fn.most_listed())),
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
        by_trigger = fn.add_counts(m.by_trigger, excluded.by_trigger),
        items = case when jsonb_array_length(m.items) = fn.most_listed() then m.items
                     else jsonb_path_query_array(m.items || excluded.items, '$[0 to $n - 1]', jsonb_build_object('n', fn.most_listed())) end;
    return cardinality(taken);
end $$;

-- The first message of each contact that has any to send. It steps from contact to contact, over any backlog.
create view fn.next_messages as
with recursive next as (
    (select contact, due_at, id from hairspring.messages where due_at is not null order by contact, due_at, id limit 1)
    union all
    select m.* from next, lateral (
        select contact, due_at, id from hairspring.messages where due_at is not null and contact > next.contact
        order by contact, due_at, id limit 1) m
)
select * from next;

create function fn.next_message_in(busy text[]) returns float8
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select date_part('epoch', min(due_at) - now()) from fn.next_messages where contact <> all(busy) and isfinite(due_at));
end $$;

-- A contact has few unsettled alerts, and may have any number of notify steps' messages.
create function fn.due_alert(of_contact text) returns bigint
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select id from hairspring.messages
            where contact = of_contact collate "C" and alert is not null and settled_at is null and due_at <= now() order by created_at limit 1);
end $$;

-- Takes one due message for each contact but the busy ones: an alert, if it has any.
create function fn.claim_messages(busy text[], most integer, lease interval) returns setof hairspring.messages
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    perform fn.lock_messages();
    return query
    update hairspring.messages
    set state = 'sending', due_at = clock_timestamp() + lease, fence = fence + 1, attempts = attempts + 1,
        trying_since = coalesce(trying_since, now()),
        quiet_until = case when state = 'collecting' then clock_timestamp() + every else quiet_until end
    where id = any(array(select coalesce(fn.due_alert(contact), id) from fn.next_messages
                         where due_at <= now() and contact <> all(busy) order by due_at limit most))
      and coalesce(due_at <= now(), false)  -- its lease may have been renewed meanwhile; coalesce keeps this off messages_due
    returning *;
end $$;

-- What came of an attempt. With a fault and no `retry_in` the message has failed. A success counts even if it is late.
create function fn.settle_message(message bigint, held_as integer, fault text, retry_in interval) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    settled hairspring.messages;
begin
    perform fn.lock_messages();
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
