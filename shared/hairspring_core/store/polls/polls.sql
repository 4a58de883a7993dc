-- Polls. Times are seconds since 1970.
--
-- A poll has two phases. It first fetches everything into staged_items, because only then is it known which item is
-- the oldest; a fetch that is cut short is thrown away. It then moves them to the inbox in steps, each of which commits
-- its items and the cursor together, and which any listener can take up. A position is a cursor value as bytes that
-- sort as the values do.

-- Extends the lease and locks the poll until the commit. False if another listener has taken it.
create function fn.hold_poll(poll integer, held_as bigint, lease float8) returns boolean language plpgsql as $$
begin
    update hairspring.polls set due_at = date_part('epoch', clock_timestamp()) + lease
    where trigger_id = poll and fence = held_as and held;
    return found;
end $$;

-- Removes some of what an unfinished fetch left, and of what will not be read again. Answers how many rows.
create function fn.clean_poll(poll integer, most integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
declare
    state hairspring.polls := (select p from hairspring.polls p where trigger_id = poll);
    abandoned integer;
    passed integer;
begin
    delete from hairspring.staged_items
    where ctid = any(array(select ctid from hairspring.staged_items where trigger_id = poll limit most));
    get diagnostics abandoned = row_count;
    if state.version_id is null then
        delete from hairspring.known_items
        where ctid = any(array(select ctid from hairspring.known_items where trigger_id = poll limit most));
    else
        delete from hairspring.known_items where ctid = any(array(
            select ctid from hairspring.known_items where trigger_id = poll and position < state.remember_from limit most));
    end if;
    get diagnostics passed = row_count;
    return abandoned + passed;
end $$;

-- Answers how many of the items were new.
create function fn.stage_items(
    poll integer, before bigint, identities bytea[], positions bytea[], cursors text[], event_ids text[], bodies bytea[],
    contents bytea[], may_change_for float8[]
) returns integer language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    added integer;
    moment float8 := date_part('epoch', clock_timestamp());
    last_poll float8 := (select polled_at from hairspring.polls where trigger_id = poll);
begin
    insert into hairspring.staged_items as s (trigger_id, ordinal, identity, position, cursor, event_id, body, content, compared_until)
    select poll, before + i.number, i.identity, i.position, i.cursor,
           i.event_id || case when k.identity is null then '' else '~' || (moment * 1000)::bigint end, i.body, i.content, moment + i.span
    from unnest(identities, positions, cursors, event_ids, bodies, contents, may_change_for)
             with ordinality i (identity, position, cursor, event_id, body, content, span, number)
    -- The offset keeps this one look-up for each item, however few rows the planner believes that the trigger has.
    left join lateral (select * from hairspring.known_items k where (k.trigger_id, k.identity) = (poll, i.identity) offset 0) k on true
    where k.identity is null or k.content <> i.content and last_poll <= k.compared_until
    on conflict (trigger_id, identity) do update set body = excluded.body, content = excluded.content where s.content <> excluded.content;
    get diagnostics added = row_count;
    return added;
end $$;

-- Moves the oldest staged items to the inbox. Answers `more`, `done`, `full`, or `changed` if the trigger is no longer
-- at this version. The caller holds the poll.
create function fn.deliver_items(poll integer, version bigint, most integer, max_bytes bigint, capacity bigint, mark_end boolean)
returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set plan_cache_mode = force_generic_plan as $$
declare
    state hairspring.polls := (select p from hairspring.polls p where trigger_id = poll);
    taken tid[];
    events fn.new_event[];
    newest record;
    more boolean;
begin
    if (select bytes from fn.inbox_usage) >= capacity then
        return 'full';
    end if;
    select array_agg(r.ctid order by r.position, r.ordinal),
           array_agg(('poll', r.event_id, null, 0, '{}', r.body, poll)::fn.new_event order by r.position, r.ordinal)
    into taken, events
    from (select *, sum(s.weight) over (order by s.position, s.ordinal) - s.weight as before
          from (select ctid, *, fn.event_weight(('poll', event_id, null, 0, '{}', body, poll)) as weight from hairspring.staged_items
                where trigger_id = poll and (position, ordinal) > (state.sent_position, state.sent_ordinal)
                order by position, ordinal limit most) s) r
    where r.before < max_bytes;
    select position, ordinal, cursor into newest from hairspring.staged_items where ctid = taken[cardinality(taken)];

    with sent as (delete from hairspring.staged_items where ctid = any(taken) returning identity, position, content, compared_until)
    insert into hairspring.known_items (trigger_id, identity, position, content, compared_until)
    select poll, identity, position, content, compared_until from sent where position >= state.remember_from
    on conflict (trigger_id, identity) do update set content = excluded.content;
    more := exists (select from hairspring.staged_items
                    where trigger_id = poll and (position, ordinal) > (newest.position, newest.ordinal)
                    order by position, ordinal offset 0);
    update hairspring.polls set staged = more, sent_position = newest.position, sent_ordinal = newest.ordinal where trigger_id = poll;
    update hairspring.polls set cursor = newest.cursor, cursor_position = newest.position
    where trigger_id = poll and newest.cursor is not null and (cursor_position is null or cursor_position < newest.position);

    if mark_end and not more then
        events := events || ('', '', null, 0, '{}', '', poll)::fn.new_event;
    end if;
    if not fn.accept_events(events, capacity) then
        raise sqlstate 'HS001' using message = 'full';
    end if;
    -- The evaluator would ignore items that were accepted while their trigger was disabled. Asked after they have been
    -- given their revision and time, so that no change can slip in between.
    perform from hairspring.trigger_versions
    where id = version and until_revision is null and coalesce(disable_at > date_part('epoch', clock_timestamp()), true);
    if not found then
        raise sqlstate 'HS001' using message = 'changed';
    end if;
    return case when more then 'more' else 'done' end;
exception when sqlstate 'HS001' then
    return sqlerrm;
end $$;
