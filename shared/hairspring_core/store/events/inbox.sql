-- The inbox: accepting events, and reading them in order.

create view fn.inbox_usage as
select accepted_bytes - settled_bytes as bytes from hairspring.inbox_counter, hairspring.evaluator;

create type fn.new_event as (
    topic text, event_id text, webhook text, depth integer, headers bytea, body bytea, trigger_id integer
);

create function fn.event_weight(event fn.new_event) returns integer language sql immutable
return 256 + octet_length(event.headers) + octet_length(event.body);

-- Stores all of the events, or none if the inbox is already at its capacity.
create function fn.accept_events(events fn.new_event[], capacity bigint) returns boolean
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    -- The row lock also makes ids commit in order, and times and revisions rise with them. The evaluator relies on it.
    update hairspring.inbox_counter set accepted_bytes = accepted_bytes + (select sum(fn.event_weight(e)) from unnest(events) e)
    where accepted_bytes - (select settled_bytes from hairspring.evaluator) < capacity;
    if not found then
        return false;
    end if;
    insert into hairspring.inbox (revision, accepted_at, weight, depth, topic, event_id, webhook, trigger_id, headers, body)
    select (select revision from hairspring.installation), clock_timestamp(), fn.event_weight(e),
           e.depth, e.topic, e.event_id, e.webhook, e.trigger_id, e.headers, e.body
    from unnest(events) e;
    return true;
end $$;

-- The rows after `after` that were accepted by a time, or lie within `or_through`. The last may pass the weight.
create function fn.inbox_after(after bigint, accepted_by float8, or_through bigint, most integer, max_bytes bigint)
returns table (id bigint, revision bigint, accepted_at float8, weight integer, depth integer, topic text, event_id text,
               webhook text, trigger_id integer, headers bytea, body bytea)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select r.id, r.revision, date_part('epoch', r.accepted_at), r.weight, r.depth, r.topic, r.event_id, r.webhook,
           r.trigger_id, r.headers, r.body
    from (select *, sum(i.weight) over (order by i.id) - i.weight as before,
                 max(i.accepted_at) over (order by i.id) as latest  -- so that no row is passed over if the clock stepped back
          from (select * from hairspring.inbox i where i.id > after order by i.id limit most) i) r
    where r.before < max_bytes and (r.latest <= to_timestamp(accepted_by) or r.id <= or_through);
end $$;

create function fn.unsent_events(after bigint, most integer, max_bytes bigint)
returns table (id bigint, token text, generation integer, topic text, event_id text, body bytea, headers bytea, webhook text,
               depth integer, trigger_id integer, revision bigint, accepted_at float8)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select r.id, r.token::text, r.generation, r.topic, r.event_id, r.body, r.headers, r.webhook, r.depth, r.trigger_id,
           r.revision, date_part('epoch', r.accepted_at)
    from (select *, sum(i.weight) over (order by i.id) - i.weight as before
          from (select * from hairspring.inbox i where i.sent_sequence between 0 and 0 and i.id > after
                order by i.sent_sequence, i.id limit most) i) r
    where r.before < max_bytes order by r.id;
end $$;

-- A locked row is being settled, and so needs no mark.
create function fn.mark_sent(ids bigint[], sequences bigint[]) returns void
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
set plan_cache_mode = force_generic_plan as $$
begin
    update hairspring.inbox i set sent_sequence = s.sequence
    from (select s.sequence, (select ctid from hairspring.inbox where id = s.id for update skip locked) as row_id
          from unnest(ids, sequences) s(id, sequence) offset 0) s
    where i.ctid = s.row_id;
end $$;
