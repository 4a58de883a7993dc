-- What alerts ask to hear of, and what the alert service has yet to look at. Nothing is noted that no alert asks for.

create function fn.subscribed_alerts(of_kind text, in_test boolean, of_trigger integer) returns setof text
language plpgsql stable rows 1 set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select w.alert::text collate "default"
    from (select '' union all select name from hairspring.triggers where id = of_trigger) t (name), lateral (
        select alert from hairspring.alert_subscriptions where (kind, is_test, trigger) = (of_kind, in_test, t.name) offset 0) w;
end $$;

-- How many occurrences one message describes. It counts the rest.
create function fn.most_listed() returns integer language sql immutable return 20;

create function fn.notice_endings(endings fn.ending[]) returns void
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into hairspring.notices (kind, trigger_id, is_test, run_id, key, detail, stands_for)
    select g.kind, g.trigger_id, g.is_test, e.run_id, e.key, coalesce(e.reason, ''),
           case when e.ordinality = fn.most_listed() then g.total - e.ordinality + 1 else 1 end
    from (select kind, trigger_id, is_test, count(*) as total, (array_agg(e order by run_id))[:fn.most_listed()] as listed
          from unnest(endings) e group by 1, 2, 3 having exists (select from fn.subscribed_alerts(kind, is_test, trigger_id))) g,
         unnest(g.listed) with ordinality e;
end $$;

create type fn.new_notice as (
    run_id bigint, trigger_id integer, is_test boolean, kind text, step text, detail text, counts text
);

create function fn.raise_notices(raised fn.new_notice[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.notices (run_id, trigger_id, is_test, kind, step, detail, counts, key)
    select n.*, (select key from hairspring.live_runs where id = n.run_id
                 union all
                 select key from hairspring.finished_runs
                 where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = n.run_id limit 1)
    from unnest(raised) n
    where n.run_id = any(recorded) and exists (select from fn.subscribed_alerts(n.kind, n.is_test, n.trigger_id));
end $$;

create or replace function hairspring.notice_incidents() returns trigger language plpgsql as $$
begin
    insert into hairspring.notices (kind, trigger_id, detail)
    select kind, trigger_id, detail from raised where exists (select from fn.subscribed_alerts(kind, false, trigger_id)) order by id;
    return null;
end $$;
create or replace trigger incidents_are_noticed after insert on hairspring.incidents referencing new table as raised
for each statement execute function hairspring.notice_incidents();
