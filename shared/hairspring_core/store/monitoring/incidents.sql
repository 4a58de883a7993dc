-- False if the same incident was raised within the last day. The lock makes replicas that meet a fault together take turns.
create function fn.raise_incident_once(of_kind text, with_detail text, of_trigger integer) returns boolean
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtextextended('incident ' || with_detail, 0));
    insert into hairspring.incidents (kind, detail, trigger_id)
    select of_kind, with_detail, of_trigger
    where not exists (select from hairspring.incidents
                      where kind = of_kind and detail = with_detail and trigger_id is not distinct from of_trigger
                        and raised_at > now() - interval '1 day');
    return found;
end $$;

-- False if it has been reported since the write that was forgotten.
create function fn.report_going_back(with_detail text, forgotten timestamptz) returns boolean
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtextextended('incident database_went_back', 0));
    insert into hairspring.incidents (kind, detail) select 'database_went_back', with_detail
    where not exists (select from hairspring.incidents where kind = 'database_went_back' and raised_at > forgotten);
    return found;
end $$;
