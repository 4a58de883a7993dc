-- What an apply writes.

create type fn.alert as (name text, contacts text[], wording text, every interval);
create type fn.alert_subscription as (kind text, is_test boolean, trigger text, alert text);

create type fn.new_trigger as (
    name text, workflow text, source text, search_text text, calendar text, context text, cadence text,
    policy hairspring.policy, disable_at float8
);
