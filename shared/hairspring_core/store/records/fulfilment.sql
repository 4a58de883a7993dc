-- Selecting and fulfilling records, and reporting their states.

create function fn.open_record_set(run bigint, owner integer, of_step text, its_channel text, is_once boolean, tests boolean)
returns bigint language plpgsql as $$
declare
    made bigint;
begin
    insert into hairspring.record_owners values (owner) on conflict do nothing;
    insert into hairspring.record_sets (run_id, trigger_id, step, channel, once, is_test)
    values (run, owner, of_step, its_channel, is_once, tests) returning id into made;
    insert into hairspring.record_counts select made, 0, 'targeted' where its_channel is not null and not tests;
    return made;
end $$;

-- Returns the ordinals of those whose record the set has already.
create function fn.add_members(of_set bigint, ordinals bigint[], records text[], contents bytea[]) returns bigint[]
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    added bigint[];
begin
    perform from hairspring.record_sets where id = of_set for key share;
    if not found then
        return '{}';
    end if;
    with inserted as (
        insert into hairspring.set_members select of_set, * from unnest(ordinals, records, contents)
        on conflict do nothing returning ordinal
    )
    select array(select ordinal from inserted) into added;
    return case when cardinality(added) = cardinality(ordinals) then '{}'
                else array(select unnest(ordinals) except select unnest(added) order by 1) end;
end $$;

create type fn.selection as (
    trigger_id integer, channel text, last_run bigint, states text[], not_states text[], reached_by timestamptz
);

-- Looks at the next `most` of a channel's fulfilments, and adds those that are wanted to the set. Returns where to go
-- on from, or nulls. A record that was fulfilled several times is added once, with its newest data.
create function fn.select_fulfilled(into_set bigint, wanted fn.selection, most integer,
                                            inout after_run bigint, inout after_id bigint)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    with page as materialized (
        select * from hairspring.fulfilments
        where trigger_id = wanted.trigger_id and channel = wanted.channel and id > 0
          and (run_id, id) > (after_run, after_id) and run_id <= wanted.last_run
        order by trigger_id, channel, run_id, id limit most
    ), added as (
        insert into hairspring.set_members
        select distinct on (p.record) into_set, p.id, p.record, p.data
        from page p, lateral (
            select bool_or(s.state = any(wanted.states) and s.reached_at <= wanted.reached_by) as reached,
                   bool_or(s.state = any(wanted.not_states)) as barred
            from hairspring.record_states s
            where s.record = p.record and s.trigger_id = p.trigger_id and s.channel = wanted.channel) s
        where (s.reached or 'targeted' = any(wanted.states) and p.targeted_at <= wanted.reached_by) and s.barred is not true
        order by p.record, p.id desc
        on conflict (record, set_id) where record is not null do update set data = excluded.data
    )
    select run_id, id into after_run, after_id from page order by run_id desc, id desc limit 1;
end $$;

create type fn.taken_record as (ordinal bigint, record text, data bytea, rounds integer, serial integer);

-- The next records for a step: of the audience `source`, or with `redoes` those of them that it failed or gave up. It
-- claims them if it fulfils. One that once_per_record leaves out comes with no data.
create function fn.take_records(of_set bigint, source bigint, after bigint, redoes boolean, most integer, max_bytes bigint)
returns fn.taken_record[]
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    own hairspring.record_sets;
    page fn.taken_record[];
begin
    select * into own from hairspring.record_sets where id = of_set;
    page := array(
        select (ordinal, record, data, rounds, serial)::fn.taken_record from (
            select *, sum(octet_length(data)) over (order by ordinal) - octet_length(data) as ahead from (
                (select ordinal, record, data, 0 as rounds, 0 as serial from hairspring.set_members
                 where not redoes and set_id = source and ordinal > after and ordinal > 0 order by ordinal limit most)
                union all
                (select r.ordinal, r.record, (select data from hairspring.set_members where record = r.record collate "C" and set_id = source),
                        r.rounds, r.serial
                 from hairspring.record_results r
                 where redoes and r.set_id = of_set and r.ordinal > after and r.state in ('failed', 'stopped') order by r.ordinal limit most)
            ) found) weighed
        where ahead < max_bytes order by ordinal);
    if own.channel is null or cardinality(page) = 0 then
        return page;
    end if;
    if own.once then
        -- Runs of one step take turns, and each sees the others' claims and fulfilments in one snapshot.
        perform pg_advisory_xact_lock(hashtext('hairspring records'), hashtext(own.trigger_id || own.step));
        page := array(
            select (p.ordinal, p.record, case when coalesce(
                        (select true from hairspring.fulfilments f
                         where f.record = p.record collate "C" and f.trigger_id = own.trigger_id and f.step = own.step limit 1),
                        (select true from hairspring.record_claims c
                         where c.record = p.record collate "C" and c.trigger_id = own.trigger_id and c.step = own.step
                           and c.run_id <> own.run_id and (select true from hairspring.live_runs where id = c.run_id) limit 1)) is null
                    then p.data end, p.rounds, p.serial)::fn.taken_record
            from unnest(page) p order by p.ordinal);
    end if;
    insert into hairspring.record_claims
    select own.run_id, own.id, own.trigger_id, p.record, own.step, own.channel from unnest(page) p
    where p.data is not null and not own.is_test
      and (select true from hairspring.record_claims c
           where c.record = p.record collate "C" and c.trigger_id = own.trigger_id and c.set_id + 0 = own.id limit 1) is null;
    return page;
end $$;

-- `data` is given if the record was fulfilled.
create type fn.settled_record as (
    run_id bigint, set_id bigint, ordinal bigint, rounds integer, serial integer, state text, record text, entry bytea, data bytea
);

create function fn.settle_records(settled fn.settled_record[], recorded bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    own hairspring.record_sets;
    fulfilled bigint;
begin
    insert into hairspring.record_results
    select set_id, ordinal, rounds, serial, state, record, entry from unnest(settled) where run_id = any(recorded)
    on conflict (set_id, ordinal) do update
    set rounds = excluded.rounds, serial = excluded.serial, state = excluded.state, entry = excluded.entry;
    for own in
        select * from hairspring.record_sets
        where id = any(array(select distinct set_id from unnest(settled) where run_id = any(recorded))) and channel is not null and not is_test
    loop
        delete from hairspring.record_claims where ctid = any(array(
            select c.ctid from unnest(settled) s, lateral (
                select ctid from hairspring.record_claims
                where record = s.record collate "C" and trigger_id = own.trigger_id and set_id + 0 = own.id offset 0) c
            where s.set_id = own.id));
        insert into hairspring.fulfilments (run_id, set_id, trigger_id, record, step, channel, data)
        select own.run_id, own.id, own.trigger_id, record, own.step, own.channel, data from unnest(settled)
        where set_id = own.id and data is not null;
        get diagnostics fulfilled = row_count;
        update hairspring.record_counts set records = records + fulfilled where set_id = own.id and state = 'targeted';
    end loop;
end $$;

create type fn.ended_record_step as (run_id bigint, step text, set_id bigint);

-- Gives up what the steps had claimed and not begun, and discards the sets of their other tries.
create function fn.wind_up_records(steps fn.ended_record_step[], recorded bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
declare
    sets bigint[];
begin
    with wound as (
        update hairspring.record_sets r
        set ended = true, discarded = r.discarded or s.is_other, check_at = case when s.is_other then '-infinity' else r.check_at end
        from (select t.id, t.id is distinct from e.set_id as is_other from unnest(steps) e, lateral (
                  select id from hairspring.record_sets where run_id = e.run_id and step = e.step offset 0) t
              where e.run_id = any(recorded) offset 0) s
        where r.id = s.id returning r.id
    )
    select array(select id from wound) into sets;
    delete from hairspring.record_claims where set_id = any(sets) and set_id > 0;
    delete from hairspring.record_waits where ctid = any(array(
        select (select ctid from hairspring.record_waits where run_id = e.run_id and step = e.step)
        from unnest(steps) e where e.run_id = any(recorded)));
end $$;

create type fn.record_wait as (run_id bigint, trigger_name text, channel text, step text);

create function fn.await_records(waits fn.record_wait[], recorded bigint[]) returns void language sql
begin atomic
    insert into hairspring.record_waits select * from unnest(waits) where run_id = any(recorded) on conflict do nothing;
end;

-- Resumes the runs whose trigger has records by now, or is gone. It waits for the step that brings the first ones to end,
-- or a run would get only a few of them.
create function fn.end_record_waits(entry bytea) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    incoming fn.incoming_entry[];
begin
    with recursive awaited as (
        (select trigger_name, channel from hairspring.record_waits order by 1, 2 limit 1)
        union all
        select w.* from awaited a, lateral (
            select trigger_name, channel from hairspring.record_waits
            where (trigger_name, channel) > (a.trigger_name, a.channel) order by 1, 2 limit 1) w
    ), ready as materialized (
        select w.* from awaited w, lateral (
            select set_id from hairspring.fulfilments
            where trigger_id = (select id from hairspring.triggers where name = w.trigger_name and deleted_at is null)
              and channel = w.channel and id > 0
            order by trigger_id, channel, run_id, id limit 1) f
        where (select ended from hairspring.record_sets where id = f.set_id) is not false
        union all
        select * from awaited w where (select id from hairspring.triggers where name = w.trigger_name and deleted_at is null) is null
    ), over as (
        delete from hairspring.record_waits where ctid = any(array(
            select w.ctid from ready r, lateral (
                select ctid from hairspring.record_waits where trigger_name = r.trigger_name and channel = r.channel
                limit 1000 for update skip locked) w
            limit 1000))
        returning run_id
    )
    select array(select (run_id, true, entry)::fn.incoming_entry from over) into incoming;
    perform fn.send_entries(incoming);
    return cardinality(incoming);
end $$;

create type fn.state_report as (trigger_name text, channel text, record text, state text);

-- Stores the states that are new. Returns how many were, and the ordinals, from 1, of the reports whose trigger or
-- record is unknown. A claim is enough, since a report can overtake the result of the call that caused it.
create function fn.report_states(reports fn.state_report[], out stored bigint, out no_trigger bigint[], out no_record bigint[])
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    with placed as materialized (
        select r.*, t.id as trigger_id, coalesce(
                   (select set_id from hairspring.fulfilments f
                    where f.record = r.record collate "C" and f.trigger_id = t.id and f.channel = r.channel collate "C"
                    order by f.run_id desc, f.id limit 1),
                   (select set_id from hairspring.record_claims c
                    where c.record = r.record collate "C" and c.trigger_id = t.id and c.channel = r.channel limit 1)) as set_id
        from unnest(reports) with ordinality r left join lateral (
            select id from hairspring.triggers where name = r.trigger_name collate "C" and deleted_at is null offset 0) t on true
    ), added as (
        insert into hairspring.record_states (set_id, trigger_id, record, channel, state)
        select set_id, trigger_id, record, channel, state from placed where set_id is not null and state <> 'targeted'
        order by set_id, record, state
        on conflict do nothing returning set_id, state
    ), counted as (
        insert into hairspring.record_counts as c
        select set_id, records, state from (select set_id, count(*) as records, state from added group by set_id, state) a
        where (select true from hairspring.record_sets where id = a.set_id for key share) order by set_id, state
        on conflict (set_id, state) do update set records = c.records + excluded.records
    )
    select (select count(*) from added), array(select ordinality from placed where trigger_id is null),
           array(select ordinality from placed where trigger_id is not null and set_id is null)
    into stored, no_trigger, no_record;
end $$;
