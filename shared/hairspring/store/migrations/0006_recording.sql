-- What a runner writes.

create type hairspring.emission as (run_id bigint, event hairspring.new_event);

create function hairspring.emit_events(emissions hairspring.emission[], recorded bigint[]) returns void language plpgsql as $$
declare
    events hairspring.new_event[] := array(select e.event from unnest(emissions) e where e.run_id = any(recorded));
begin
    if cardinality(events) > 0 then
        perform hairspring.accept_events(events, 9223372036854775807);
    end if;
end $$;

create type hairspring.new_deadline as (run_id bigint, seconds float8, kills boolean);

create function hairspring.set_deadlines(wanted hairspring.new_deadline[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    insert into hairspring.deadlines
    select d.run_id, r.started_at + d.seconds * interval '1 second', d.kills
    from unnest(wanted) d, lateral (select started_at from hairspring.live_runs where id = d.run_id offset 0) r
    where d.run_id = any(recorded);
end $$;

-- A runner's results, and the mail that it has read into them. A run that has other mail stays with the runner, which
-- must read that before the run may end, sleep or take another step. `recorded` is the runs whose fence held; `going_on`
-- those that are still the runner's; `made_room` says that a waiting run may now be able to start.
create function hairspring.record_moves(moves hairspring.move[], read_mail bigint[],
                                        out recorded bigint[], out going_on bigint[], out with_mail bigint[], out made_room boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    places hairspring.place[];
begin
    if exists (select from hairspring.stops where not sent) then
        perform hairspring.send_stops(array(select id from unnest(moves)));
    end if;
    with_mail := '{}';
    if exists (select from hairspring.mail) then
        with_mail := array(
            select distinct run_id from hairspring.mail where run_id = any(array(select id from unnest(moves))) and id <> all(read_mail));
        moves := array(
            select case when m.id = any(with_mail) and m.stage <> 'resumable'
                        then (m.id, m.fence, 'running', null, null, m.entries)::hairspring.move else m end
            from unnest(moves) m);
    end if;
    with moved as (
        update hairspring.live_runs r
        set stage = m.stage, fence = r.fence + 1, reason = m.reason, due_at = to_timestamp(m.due_at),
            runner_id = case when m.stage = 'running' then r.runner_id end,
            journaled = r.journaled or m.entries <> '', weight = r.weight + octet_length(m.entries)
        from (select m.*, (select ctid from hairspring.live_runs where id = m.id) as place from unnest(moves) m
              where m.stage < 'succeeded' offset 0) m
        where r.ctid = m.place and r.fence = m.fence
        returning r.id, r.trigger_id, r.stage, r.fence, m.entries
    ), noted as (
        insert into hairspring.journals select id, fence, entries from moved where entries <> ''
    )
    select array_agg((id, trigger_id, stage, null)::hairspring.place) filter (where stage = 'resumable'),
           array_agg(id), coalesce(array_agg(id) filter (where stage = 'running'), '{}')
    into places, recorded, going_on from moved;
    if places is not null then
        perform hairspring.nudge(places);
    end if;
    recorded := recorded || hairspring.end_runs(moves);
    if cardinality(read_mail) > 0 then
        -- With both lists on the index, it would be searched for every pair.
        delete from hairspring.mail where run_id = any(recorded) and id + 0 = any(read_mail);
    end if;
    made_room := exists (select from hairspring.mail) or exists (select from hairspring.nudges) or exists (select from hairspring.key_nudges)
                 or exists (select from hairspring.verdicts) or (select concurrency is not null from hairspring.installation);
end $$;

-- Hands back the runs of runners that are gone, and those of this runner that it does not know it holds.
create function hairspring.release_runs(runner uuid, held bigint[]) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    places hairspring.place[];
begin
    with released as (
        update hairspring.live_runs set stage = 'resumable', runner_id = null, fence = fence + 1
        where id = any(array(
            select r.id from hairspring.live_runs r
            where r.stage = 'running' and r.trigger_id > 0
              and case when runner is null then not exists (select from hairspring.runners where id = r.runner_id)
                       else r.runner_id = runner and r.id <> all(held) end
            for update skip locked))
        returning id, trigger_id, stage
    )
    select array(select (id, trigger_id, stage, null)::hairspring.place from released) into places;
    perform hairspring.nudge(places);
    return cardinality(places);
end $$;
