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

-- False if one of its kind has been raised since then.
create function fn.raise_incident_since(of_kind text, with_detail text, since timestamptz) returns boolean
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtextextended('incident ' || of_kind, 0));
    insert into hairspring.incidents (kind, detail) select of_kind, with_detail
    where not exists (select from hairspring.incidents where kind = of_kind and raised_at > since);
    return found;
end $$;
