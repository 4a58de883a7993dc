-- Triggers, for reading.

-- Triggers in use, each with the state that users see.
create view fn.trigger_states as
select t.*, case
    when not t.enabled or t.disable_at <= date_part('epoch', now()) and not t.overridden then 'disabled'
    when t.paused or exists (select from hairspring.failure_counts f where f.trigger_id = t.id and f.paused) then 'paused'
    when t.source = 'schedule' and (t.disable_at is null or t.overridden)
         and exists (select from hairspring.schedules s where s.trigger_id = t.id and s.next_at is null) then 'completed'
    else 'enabled' end as state
from hairspring.triggers t where t.deleted_at is null;
