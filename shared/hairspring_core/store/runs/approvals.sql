-- Approvals that are open. Whoever deletes one answers its attempt in the same transaction, so the first decision wins.

create type fn.new_approval as (run_id bigint, attempt_id text, step text, request text, due_at float8);

create function fn.open_approvals(wanted fn.new_approval[], recorded bigint[]) returns void language plpgsql as $$
begin
    insert into hairspring.approvals
    select run_id, attempt_id, step, request, to_timestamp(due_at) from unnest(wanted) where run_id = any(recorded)
    on conflict do nothing;
end $$;

create type fn.approval_ref as (run_id bigint, attempt_id text);

create function fn.shut_approvals(unwanted fn.approval_ref[], recorded bigint[]) returns void
language plpgsql set enable_seqscan = off as $$
begin
    delete from hairspring.approvals a using unnest(unwanted) u
    where u.run_id = any(recorded) and (a.run_id, a.attempt_id) = (u.run_id, u.attempt_id);
end $$;

create function fn.decide_approval(run bigint, attempt text, answer bytea) returns boolean language plpgsql as $$
begin
    delete from hairspring.approvals
    where run_id = run and attempt_id = attempt and (due_at is null or due_at > clock_timestamp());
    if not found then
        return false;
    end if;
    perform fn.send_entries(array[(run, false, answer)::fn.incoming_entry]);
    return true;
end $$;
