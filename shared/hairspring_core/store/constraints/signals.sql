-- Sending signals. A sender only appends a row.

create function fn.find_signal(given text, out id integer, out trigger text, out signal text)
language plpgsql stable set enable_seqscan = off as $$
begin
    given := btrim(given, E' \t\r\n');
    if given ~* '^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$' then
        select s.id, (select t.name from hairspring.triggers t where t.id = s.trigger_id), s.name into id, trigger, signal
        from hairspring.signals s where s.guid = given::uuid;
    end if;
end $$;

-- Both names are null if there is no such signal.
create function fn.send_signal(given text, sender_id text, sent timestamptz default null, out trigger text, out signal text)
language plpgsql as $$
declare
    found_id integer;
begin
    select * into found_id, trigger, signal from fn.find_signal(given);
    if found_id is not null then
        insert into hairspring.sent_signals (signal_id, sent_at, identity)
        values (found_id, coalesce(sent, clock_timestamp()),
                encode(substr(sha256(convert_to(found_id || ' ' || nullif(sender_id, ''), 'UTF8')), 1, 16), 'hex')::uuid);
        perform fn.wake_listeners();
    end if;
end $$;

-- The one function that is meant for other roles. It takes effect when their transaction commits.
create or replace function hairspring.satisfy(guid text, id text default null) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if (select signal from fn.send_signal(guid, id)) is null then
        raise no_data_found using message = 'no external constraint has this GUID', hint = '`hairspring triggers show` prints it.';
    end if;
    return true;
end $$;
revoke execute on function hairspring.satisfy from public;
