-- Reading what the gates remember.

create function fn.find_seen_ids(fingerprints bytea[]) returns table (fingerprint bytea, run_id bigint, expires_at float8)
language plpgsql stable
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select uuid_send(s.fingerprint), s.run_id, date_part('epoch', s.expires_at)
    from hairspring.seen_ids s
    where s.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(fingerprints) f));
end $$;

create function fn.find_states(of_keys bytea[], of_windows bytea[]) returns table (is_window boolean, fingerprint bytea, state bytea)
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query
    select false, uuid_send(m.fingerprint), m.state from hairspring.key_states m
    where m.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(of_keys) f))
    union all
    select true, uuid_send(w.fingerprint), w.state from hairspring.windows w
    where w.fingerprint = any(array(select encode(f, 'hex')::uuid from unnest(of_windows) f));
end $$;
