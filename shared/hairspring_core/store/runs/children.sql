-- Child runs. A child's end answers the attempt that waits for it, which then reads the child's result.

create function fn.empty_answer(run bigint, attempt text) returns fn.incoming_entry language sql stable
return (run, false, convert_to(json_build_object('state', 'answer', 'ticket', attempt)::text || E'\n', 'UTF8'))::fn.incoming_entry;

create function fn.answer_parents(ended bigint[]) returns void
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    answers fn.incoming_entry[];
begin
    with gone as (delete from hairspring.children where run_id = any(ended) returning parent_id, attempt_id)
    select array_agg(fn.empty_answer(parent_id, attempt_id)) into answers from gone;
    if answers is not null then
        perform fn.send_entries(answers);
    end if;
end $$;

create type fn.awaited_child as (parent_id bigint, attempt_id text, run_id bigint);

-- The lock keeps a child from ending between the look at it and the commit of its link.
create function fn.await_children(links fn.awaited_child[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    wanted bigint[] := array(select run_id from unnest(links) where parent_id = any(recorded));
    live bigint[] := array(select id from hairspring.live_runs where id = any(wanted) order by id for key share);
begin
    insert into hairspring.children select run_id, parent_id, attempt_id from unnest(links) where parent_id = any(recorded)
    on conflict (run_id) do update set parent_id = excluded.parent_id, attempt_id = excluded.attempt_id;
    perform fn.answer_parents(array(select unnest(wanted) except select unnest(live)));
end $$;

create type fn.child_stop as (parent_id bigint, run_id bigint, kill boolean);

create function fn.stop_children(stops fn.child_stop[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
declare
    s fn.child_stop;
begin
    for s in select * from unnest(stops) u where u.parent_id = any(recorded) order by u.run_id loop
        perform fn.request_stops(array(select id from hairspring.live_runs where id = s.run_id),
                                 format('its parent, run %s, no longer waits for it', s.parent_id), s.kill);
    end loop;
end $$;
