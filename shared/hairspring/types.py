"""The client's results, which are the API's JSON as plain dictionaries."""

# Generated from the API's types by `./dev proto`. Do not edit.

from typing import Any, Literal, NotRequired, TypedDict

type Action = Literal["pause", "resume", "stop", "kill", "retry", "rollback", "release"]
type Ending = Literal["succeeded", "failed", "stopped", "expired", "skipped"]
type Mode = Literal["production", "test"]
type Role = Literal["admin", "operator", "viewer", "publisher", "scheduler", "worker"]
type State = Literal["pending", "running", "paused", "succeeded", "failed", "stopped", "expired", "skipped"]


class Accepted(TypedDict):
    """The event is on disk."""

    id: str


class Receipt(TypedDict):
    """The events are on disk. One event has `id`; a batch has `ids`, in its order."""

    id: NotRequired[str | None]
    ids: NotRequired[list[str] | None]


class Change(TypedDict):
    section: str
    name: str
    change: Literal["created", "deleted", "renamed", "updated"]
    was: NotRequired[str | None]


class Simulated(TypedDict):
    """What one definition of a trigger makes of the retained events, starting with no memory of earlier ones."""

    firings: int
    failures: int
    error: str | None
    dropped: dict[str, int]
    cancellations: int
    held: int


class Example(TypedDict):
    """A firing, by its event; where a window gathered several, the last."""

    event_id: str
    topic: str
    time: str


class Difference(TypedDict):
    count: int
    examples: list[Example]


class PlannedSchedule(TypedDict):
    in_words: str
    firings: list[str]


class TriggerPlan(TypedDict):
    """`applied` and `edited` are null for a side that has no event source, and likewise the schedules."""

    name: str
    change: Literal["created", "deleted", "unchanged", "updated"]
    source: str
    state: Literal["completed", "disabled", "enabled", "paused"] | None
    applied: Simulated | None
    edited: Simulated | None
    runs: int | None
    gained: Difference | None
    lost: Difference | None
    altered: Difference | None
    applied_schedule: PlannedSchedule | None
    edited_schedule: PlannedSchedule | None


class Plan(TypedDict):
    """`triggers` has the first `limit` of those `compared`, beginning with those that are `differing`."""

    since: str
    through: str
    is_complete: bool
    events: int
    changes: list[Change]
    compared: int
    differing: int
    triggers: list[TriggerPlan]
    notes: list[str]


class ConstraintView(TypedDict):
    """One of a trigger's constraints, in the order of its definition. From `guid` on, the fields are a signal's."""

    kind: Literal["count", "external"]
    name: str | None
    description: str
    stop_checking: str | None
    guid: str | None
    nats_prefix: str | None
    kept: int
    kept_until: str | None
    last_signal_at: str | None


class TriggerView(TypedDict):
    name: str
    state: Literal["completed", "disabled", "enabled", "paused"]
    source: str
    workflow: str
    owner: str
    schedule: str | None
    next_fire_at: str | None
    last_fired_for: str | None
    disable_at: str | None
    missed: int
    error: str | None
    cursor: str | int | float | None
    last_polled_at: str | None
    next_poll_at: str | None
    replaying: bool
    constraints: list[ConstraintView]
    runs: dict[State, int]
    definition: dict[str, Any]


class RunBrief(TypedDict):
    id: str
    state: State
    reason: str | None
    event_id: str | None
    created_at: str


class Drop(TypedDict):
    """An event that matched the trigger, and why it made no run."""

    event_id: str
    topic: str
    reason: str
    detail: str
    dropped_at: str


class Incident(TypedDict):
    """Something that an operator must know of, such as events_lost."""

    kind: str
    trigger: str | None
    detail: str
    raised_at: str


class EventView(TypedDict):
    """`has_data` is false, and `data` null, where the event is too large to list, or its data was not retained."""

    id: str
    topic: str
    time: str
    arrived_at: str
    webhook: str | None
    stream: str | None
    size: int
    headers: dict[str, str]
    has_data: bool
    data: Any
    cursor: str | None
    query: dict[str, Any] | None


class Finding(TypedDict):
    """One test, and what it met."""

    path: str
    test: Any
    found: Any
    passed: bool
    excused: bool


class Verdict(TypedDict):
    """What one trigger made of an event, through its source, its cancel_on or a wait_for of its workflow."""

    trigger: str
    through: Literal["cancel_on", "source", "wait_for"]
    outcome: Literal[
        "awaited",
        "cancelled",
        "disabled",
        "duplicate",
        "error",
        "fired",
        "held",
        "passed_over",
        "pending",
        "stale",
        "suppressed",
        "too_early",
        "unchanged",
        "unknown",
        "unmatched",
        "unverified",
    ]
    detail: str
    tests: list[Finding]
    key: str | None
    runs: list[RunBrief]
    until: str | None
    changed_since: bool


class EventAnswer(TypedDict):
    """`outcomes` counts every verdict, and `verdicts` has the first `limit` of them."""

    summary: str
    event: EventView
    outcomes: dict[
        Literal[
            "awaited",
            "cancelled",
            "disabled",
            "duplicate",
            "error",
            "fired",
            "held",
            "passed_over",
            "pending",
            "stale",
            "suppressed",
            "too_early",
            "unchanged",
            "unknown",
            "unmatched",
            "unverified",
        ],
        int,
    ]
    verdicts: list[Verdict]
    near_topics: list[str]


class TriggerAnswer(TypedDict):
    summary: str
    notes: list[str]
    trigger: TriggerView
    recent_runs: list[RunBrief]
    failed_runs: list[RunBrief]
    drops: list[Drop]
    incidents: list[Incident]
    open_windows: int
    next_window_at: str | None
    latest_event: EventAnswer | None


class StepBrief(TypedDict):
    step: str
    kind: str
    error: str | None


class RunAnswer(TypedDict):
    summary: str
    run: RunBrief
    trigger: str
    cause: str
    topic: str | None
    until: str | None
    expires_at: str | None
    stops_at: str | None
    waiting_steps: list[StepBrief]
    failed_steps: list[StepBrief]
    ahead: list[RunBrief]


class Why(TypedDict):
    """Each thing that the subject names. One call searches the events for a second or so.

    `next` continues the search, for the event or for an earlier one with the same id, among `unsearched` messages."""

    subject: str
    trigger: TriggerAnswer | None
    run: RunAnswer | None
    event: EventAnswer | None
    retained: int
    unsearched: int
    next: str | None
    other_topics: list[str]


class EventPage(TypedDict):
    """A search is bounded in time, so a page can be short or empty and still have a `next`.

    Pass `latest` as `after` to get only what has come since."""

    items: list[EventView]
    next: str | None
    latest: str


class Signalled(TypedDict):
    """The signal is on disk."""

    trigger: str
    constraint: str


class Session(TypedDict):
    """Writes under the cookie send `csrf` as X-CSRF-Token. It is null for a caller with a bearer token."""

    name: str
    role: Role
    csrf: str | None
    may: list[Literal["act", "administer", "define", "read"]]


class SignedOut(TypedDict):
    pass


class SignInCode(TypedDict):
    """It works once. `path`, after the gateway's address, makes a link that signs in."""

    code: str
    path: str
    expires_at: str


class TokenView(TypedDict):
    name: str
    role: Role
    state: Literal["active", "expired", "revoked"]
    topics: list[str] | None
    workflows: list[str] | None
    pools: list[str] | None
    owner: str | None
    created_by: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None


class CreatedToken(TypedDict):
    """`token` is shown this once."""

    name: str
    role: Role
    state: Literal["active", "expired", "revoked"]
    topics: list[str] | None
    workflows: list[str] | None
    pools: list[str] | None
    owner: str | None
    created_by: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None
    token: str


class AuditEntry(TypedDict):
    """`targets` holds the first 100 of `count`. `status` is the reply's, and null until there has been one."""

    id: str
    at: str
    actor: str
    role: Role
    via: Literal["code", "session", "token"]
    address: str | None
    action: str
    targets: list[str]
    count: int
    detail: str | None
    status: int | None


class Rates(TypedDict):
    """No sliding window of a second, a minute or an hour holds more starts than its limit."""

    per_second: NotRequired[int | None]
    per_minute: NotRequired[int | None]
    per_hour: NotRequired[int | None]


class Daily(TypedDict):
    """Every `interval` days, where that is one of the `weekdays`."""

    at: str | list[str]
    interval: NotRequired[int]
    weekdays: NotRequired[
        Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]
        | list[Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]]
        | None
    ]


class Weekly(TypedDict):
    """Weeks start on Monday."""

    at: str | list[str]
    weekdays: (
        Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]
        | list[Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]]
    )
    interval: NotRequired[int]


class Monthly(TypedDict):
    """On a `day`, or on the `nth` `of` some kind of day."""

    at: str | list[str]
    interval: NotRequired[int]
    day: NotRequired[int | None]
    nth: NotRequired[Literal["first", "fourth", "last", "second", "third"] | None]
    of: NotRequired[
        Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed", "weekday", "weekend_day", "working_day"]
        | list[Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]]
        | None
    ]
    offset_days: NotRequired[int]


class Schedule(TypedDict):
    """One form, and the bounds and policies that go with it."""

    at: NotRequired[str | None]
    cron: NotRequired[str | None]
    rrule: NotRequired[str | None]
    every: NotRequired[str | None]
    between: NotRequired[list[str] | None]
    weekdays: NotRequired[
        Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]
        | list[Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]]
        | None
    ]
    daily: NotRequired[Daily | None]
    weekly: NotRequired[Weekly | None]
    monthly: NotRequired[Monthly | None]
    timezone: NotRequired[str | None]
    start_at: NotRequired[str | None]
    end_after: NotRequired[int | None]
    end_by: NotRequired[str | None]
    spread: NotRequired[str | None]
    missed: NotRequired[Literal["all", "once", "restart", "skip"]]


class Maintenance(TypedDict):
    """A recurring time in which no step starts."""

    schedule: Schedule
    duration: str


class Retention(TypedDict):
    """How long finished runs, evaluated events and the audit log's entries are kept."""

    runs: NotRequired[str]
    events: NotRequired[str]
    audit: NotRequired[str]


Smtp = TypedDict(
    "Smtp",
    {
        "host": str,
        "from": str,
        "port": NotRequired[int | None],
        "tls": NotRequired[Literal["implicit", "none", "starttls"] | None],
        "ca_file": NotRequired[str | None],
        "username": NotRequired[str | None],
        "password": NotRequired[str | None],
        "connections": NotRequired[int],
    },
)


class Settings(TypedDict):
    """Settings that all triggers share."""

    timezone: NotRequired[str]
    spread: NotRequired[str | None]
    max_queue_time: NotRequired[str]
    maintenance_buffer: NotRequired[str]
    rate_limit: NotRequired[Rates | None]
    concurrency: NotRequired[int | None]
    max_schedule_firings_per_hour: NotRequired[int | None]
    maintenance: NotRequired[list[Maintenance] | None]
    retention: NotRequired[Retention]
    overdue_after: NotRequired[str]
    smtp: NotRequired[Smtp | None]


class Webhook(TypedDict):
    """How deliveries are verified. `secret` is a list, newest first, while one secret replaces another."""

    verify: Literal["github", "hmac", "shopify", "slack", "standard", "stripe", "token"]
    secret: str | list[str]
    header: NotRequired[str | None]
    algorithm: NotRequired[Literal["sha1", "sha256", "sha384", "sha512"] | None]
    encoding: NotRequired[Literal["base64", "hex"] | None]
    prefix: NotRequired[str | None]
    items: NotRequired[str | None]
    topic: NotRequired[str | None]
    id: NotRequired[str | None]


class StreamSource(TypedDict):
    """A stream that already exists. Its subjects are the topics."""

    stream: str


class OAuth2(TypedDict):
    """The refresh grant with a `refresh_token`, the JWT bearer grant with a `private_key`, or else client credentials."""

    token_url: str
    client_id: str
    client_secret: NotRequired[str | None]
    refresh_token: NotRequired[str | None]
    scopes: NotRequired[list[str] | None]
    audience: NotRequired[str | None]
    resource: NotRequired[str | list[str] | None]
    private_key: NotRequired[str | None]
    subject: NotRequired[str | None]


class Api(TypedDict):
    """An HTTP API. Its headers and tokens are sent to the origin of `base_url`, and nowhere else."""

    base_url: str
    headers: NotRequired[dict[str, str | int | float | bool] | None]
    ca_file: NotRequired[str | None]
    token_file: NotRequired[str | None]
    oauth2: NotRequired[OAuth2 | None]


class Connection(TypedDict):
    """A PostgreSQL database, by the name of the secret that holds its DSN, or an HTTP API."""

    postgres: NotRequired[str | None]
    http: NotRequired[Api | None]


DateRange = TypedDict("DateRange", {"from": str, "to": str})


class Calendar(TypedDict):
    """A day that any of these names is a non-working day."""

    dates: NotRequired[list[str | DateRange]]
    yearly: NotRequired[list[str]]
    weekends: NotRequired[bool | list[Literal["fri", "mon", "sat", "sun", "thu", "tue", "wed"]]]
    country: NotRequired[str | None]
    subdivision: NotRequired[str | None]
    file: NotRequired[str | None]
    timezone: NotRequired[str | None]


class Queue(TypedDict):
    """Items of work. Without `retries`, only an item whose lease ran out is tried again, three times."""

    description: NotRequired[str]
    schema: NotRequired[dict[str, Any] | None]
    retries: NotRequired[int | None]
    lease: NotRequired[str]
    sla: NotRequired[str | None]


class Retry(TypedDict):
    """How a failed step is tried again."""

    max: NotRequired[int]
    errors: NotRequired[list[str] | None]
    delay: NotRequired[str]


class Repeat(TypedDict):
    """Does the step again, `every` so often, until the template holds. It can read the step's own output."""

    until: str
    every: str
    max: NotRequired[int | None]


class RecordsFrom(TypedDict):
    """A `queue`, which is drained; an `audience` step; or else a channel of the trigger's input.

    From a channel (by default the first) come the records that have reached one of `states`, at least `older_than`
    ago, and none of `not_states`."""

    queue: NotRequired[str | None]
    audience: NotRequired[str | None]
    channel: NotRequired[str | None]
    states: NotRequired[str | list[str] | None]
    not_states: NotRequired[str | list[str] | None]
    older_than: NotRequired[str | None]


class Http(TypedDict):
    """Sends a request. Its output is the reply's status, headers and body."""

    url: str
    connection: NotRequired[str | None]
    method: NotRequired[Literal["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"] | None]
    headers: NotRequired[dict[str, str | int | float | bool] | None]
    query: NotRequired[dict[str, str | int | float | bool | list[str | int | float | bool]] | None]
    json: NotRequired[Any]
    form: NotRequired[dict[str, str | int | float | bool | list[str | int | float | bool]] | None]
    body: NotRequired[str | None]
    sign: NotRequired[str | None]
    ok_status: NotRequired[int | list[int] | None]
    allowed_hosts: NotRequired[list[str] | None]
    reveal: NotRequired[list[str] | None]


class Sql(TypedDict):
    """Runs one statement, with `params` for $1, $2, … Its output is `rows` and `count`."""

    connection: str
    query: str
    params: NotRequired[list[Any]]
    reveal: NotRequired[list[str] | None]


class Publish(TypedDict):
    """Emits an event on `topic`, or sends a plain NATS message to `subject`."""

    topic: NotRequired[str | None]
    subject: NotRequired[str | None]
    data: NotRequired[Any]


class Task(TypedDict):
    """Hands work to a worker, and takes its result. `pool` overrides the trigger's target."""

    name: str
    input: NotRequired[Any]
    pool: NotRequired[str | None]


Email = TypedDict(
    "Email",
    {
        "to": str | list[str],
        "subject": str,
        "body": NotRequired[str | None],
        "html": NotRequired[str | None],
        "from": NotRequired[str | None],
        "cc": NotRequired[str | list[str] | None],
        "bcc": NotRequired[str | list[str] | None],
        "headers": NotRequired[dict[str, str | int | float | bool] | None],
    },
)


class Notify(TypedDict):
    """Has the alert service send a message to contacts, once. It does not wait for the delivery."""

    to: str | list[str]
    subject: NotRequired[str | None]
    text: NotRequired[str | None]


class Enqueue(TypedDict):
    """Adds an item to a queue."""

    queue: str
    data: NotRequired[Any]
    reference: NotRequired[str | None]
    priority: NotRequired[str]
    defer_until: NotRequired[str | None]


Wait = TypedDict("Wait", {"for": NotRequired[str | None], "until": NotRequired[str | None]})


class CountQuery(TypedDict):
    """A read-only query that gives one number, which must compare with `value` as `op` says."""

    connection: str
    query: str
    params: NotRequired[list[Any]]
    reveal: NotRequired[list[str] | None]
    value: int | float
    op: NotRequired[Literal["eq", "gt", "gte", "lt", "lte", "ne"]]
    every: NotRequired[str]
    timeout: NotRequired[str]
    name: NotRequired[str | None]


class WaitFor(TypedDict):
    """Waits for an event whose `key` equals the run's, for a `count`, or with `manual` for a person."""

    topic: NotRequired[str | list[str] | None]
    key: NotRequired[str | None]
    when: NotRequired[dict[str, Any] | None]
    lookback: NotRequired[str | None]
    count: NotRequired[CountQuery | None]
    manual: NotRequired[bool]


class Audience(TypedDict):
    """Selects records, by a read-only query or from `items`. `id` is a template over `record`, compared as text."""

    id: str
    connection: NotRequired[str | None]
    query: NotRequired[str | None]
    params: NotRequired[list[Any]]
    items: NotRequired[str | list[Any] | None]


class Call(TypedDict):
    """Runs another workflow, once, and gives its output. The child has this run's key, unless it is given one."""

    workflow: str
    inputs: NotRequired[dict[str, Any] | str | None]
    key: NotRequired[str | None]


class Field(TypedDict):
    """What whoever approves is asked for. It is required, unless it has a `default`."""

    type: NotRequired[Literal["boolean", "integer", "number", "string"]]
    default: NotRequired[Any]
    description: NotRequired[str]
    choices: NotRequired[list[str] | None]


class Approval(TypedDict):
    """Waits for somebody to approve. Each contact in `to` is sent a link to a page where they can."""

    message: str
    to: NotRequired[str | list[str] | None]
    fields: NotRequired[dict[str, Field]]


class Code(TypedDict):
    """A function that a worker serves. `wait_for` has the waits that it declares, and `calls` the workflows that it runs."""

    pool: NotRequired[str | None]
    wait_for: NotRequired[dict[str, WaitFor]]
    calls: NotRequired[list[str] | None]


Undo = TypedDict(
    "Undo",
    {
        "if": NotRequired[str | bool],
        "timeout": NotRequired[str | None],
        "retry": NotRequired[Retry | None],
        "http": NotRequired[Http],
        "sql": NotRequired[Sql],
        "publish": NotRequired[Publish],
        "task": NotRequired[Task],
        "email": NotRequired[Email],
        "notify": NotRequired[Notify],
        "enqueue": NotRequired[Enqueue],
        "call": NotRequired[Call],
        "set": NotRequired[Any],
    },
)
Step = TypedDict(
    "Step",
    {
        "id": str,
        "description": NotRequired[str],
        "if": NotRequired[str | bool],
        "timeout": NotRequired[str | None],
        "retry": NotRequired[Retry | None],
        "needs": NotRequired[str | list[str] | None],
        "on_error": NotRequired[Literal["continue", "fail"]],
        "repeat": NotRequired[Repeat | None],
        "for_each": NotRequired[str | list[Any] | RecordsFrom | None],
        "channel": NotRequired[str | None],
        "parallel": NotRequired[int | None],
        "rate_limit": NotRequired[Rates | None],
        "http": NotRequired[Http],
        "sql": NotRequired[Sql],
        "publish": NotRequired[Publish],
        "task": NotRequired[Task],
        "email": NotRequired[Email],
        "notify": NotRequired[Notify],
        "enqueue": NotRequired[Enqueue],
        "set": NotRequired[Any],
        "fail": NotRequired[str],
        "wait": NotRequired[Wait],
        "wait_for": NotRequired[WaitFor],
        "audience": NotRequired[Audience],
        "call": NotRequired[Call],
        "approval": NotRequired[Approval],
        "steps": NotRequired[list["Step"]],
        "code": NotRequired[Code],
        "undo": NotRequired[Undo | None],
    },
)


class Input(TypedDict):
    """A value that the workflow needs. `default: null` makes it optional."""

    type: Literal["any", "array", "boolean", "integer", "number", "object", "string"]
    default: NotRequired[Any]
    description: NotRequired[str]


Workflow = TypedDict(
    "Workflow",
    {
        "steps": list[Step],
        "finally": NotRequired[list[Step]],
        "description": NotRequired[str],
        "inputs": NotRequired[dict[str, Input]],
        "output": NotRequired[Any],
    },
)


class Manual(TypedDict):
    """The trigger fires only by hand."""


class EventSource(TypedDict):
    """The trigger fires for events on these topics. With `since` it first replays those that are retained."""

    topic: str | list[str]
    since: NotRequired[str | None]
    webhook: NotRequired[str | None]


class PollHttp(TypedDict):
    """A request, and where its reply keeps the items and names the next page."""

    url: str
    connection: NotRequired[str | None]
    method: NotRequired[Literal["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"] | None]
    headers: NotRequired[dict[str, str | int | float | bool] | None]
    query: NotRequired[dict[str, str | int | float | bool | list[str | int | float | bool]] | None]
    json: NotRequired[Any]
    form: NotRequired[dict[str, str | int | float | bool | list[str | int | float | bool]] | None]
    body: NotRequired[str | None]
    sign: NotRequired[str | None]
    ok_status: NotRequired[int | list[int] | None]
    allowed_hosts: NotRequired[list[str] | None]
    reveal: NotRequired[list[str] | None]
    items: NotRequired[str | None]
    next: NotRequired[str | None]
    next_param: NotRequired[str | None]
    max_pages: NotRequired[int]


PollCursor = TypedDict(
    "PollCursor",
    {
        "from": str,
        "since": NotRequired[str | int | float],
        "lookback": NotRequired[str | int | float | None],
        "changes": NotRequired[str | bool],
    },
)


class Poll(TypedDict):
    """The trigger fires for the items that a request or a query gives, oldest first."""

    id: str
    http: NotRequired[PollHttp | None]
    sql: NotRequired[Sql | None]
    every: NotRequired[str | None]
    schedule: NotRequired[Schedule | None]
    cursor: NotRequired[PollCursor | None]
    repeat: NotRequired[bool]
    timeout: NotRequired[str]


class QueueSource(TypedDict):
    """The trigger keeps one run going from `min_items` new items on, and one more for each `backlog_per_run`."""

    name: str
    min_items: NotRequired[int]
    max_runs: NotRequired[int]
    backlog_per_run: NotRequired[int]


class Activity(TypedDict):
    """The trigger fires once for each run of another, when that run's `steps` (by default all) meet `start_when`."""

    trigger: str
    steps: NotRequired[str | list[str] | None]
    start_when: NotRequired[Literal["all_complete", "any_completes", "any_starts"]]
    use_data: NotRequired[bool]


class OnChange(TypedDict):
    """Fires when `when` becomes true for a key. With `record`, a key first seen true does not fire."""

    first_sight: NotRequired[Literal["fire", "record"]]


Dedupe = TypedDict("Dedupe", {"by": NotRequired[str | None], "for": NotRequired[str]})


class Debounce(TypedDict):
    """Fires with a key's last event, after `quiet` without another, or `max` after the first."""

    quiet: str
    max: NotRequired[str | None]


class Batch(TypedDict):
    """Fires with `size` of a key's events, or with fewer `wait` after the first."""

    size: int
    wait: NotRequired[str | None]


class Threshold(TypedDict):
    """Fires when `count` of a key's events fall inside `within`, and then counts afresh."""

    count: int
    within: str


class Join(TypedDict):
    """Fires when each of the trigger's topics has had an event for a key inside `within`."""

    within: str
    on_timeout: NotRequired[Literal["drop", "fire"]]


class External(TypedDict):
    """A signal from outside. One that cannot be spent at once is kept for `valid_for`."""

    name: str
    valid_for: NotRequired[str]


class Constraint(TypedDict):
    """One thing that must hold. A run that still waits at `stop_checking` ends as expired."""

    count: NotRequired[CountQuery | None]
    external: NotRequired[External | None]
    stop_checking: NotRequired[str | None]


class Concurrency(TypedDict):
    """Caps on runs that have started and not finished. Triggers that name one group share them."""

    total: NotRequired[int | None]
    per_key: NotRequired[int | None]
    overflow: NotRequired[Literal["keep_latest", "replace", "skip", "wait"]]
    group: NotRequired[str | None]


class RateLimit(TypedDict):
    """Limits on one trigger's starts, in all and for each key."""

    per_second: NotRequired[int | None]
    per_minute: NotRequired[int | None]
    per_hour: NotRequired[int | None]
    per_key: NotRequired[Rates | None]
    overflow: NotRequired[Literal["skip", "wait"]]


class CancelOn(TypedDict):
    """Stops the unfinished runs and open windows whose key is the cancelling event's."""

    topic: str | list[str]
    key: str
    when: NotRequired[dict[str, Any] | None]
    lookback: NotRequired[str | None]


class Target(TypedDict):
    """Where task steps run. Of `workers`, the first that is free gets the task. `copies` is the runs per firing."""

    pool: NotRequired[str | None]
    workers: NotRequired[list[str] | None]
    copies: NotRequired[int | Literal["all"]]


StopAfter = TypedDict(
    "StopAfter",
    {"duration": str, "how": NotRequired[Literal["kill", "stop"]], "from": NotRequired[Literal["fired", "started"]]},
)


class Trigger(TypedDict):
    """A workflow, the source that fires it, and the gates between them."""

    workflow: str
    renamed_from: NotRequired[str | None]
    description: NotRequired[str]
    labels: NotRequired[list[str] | dict[str, str] | None]
    manual: NotRequired[Manual | None]
    event: NotRequired[EventSource | None]
    schedule: NotRequired[Schedule | None]
    poll: NotRequired[Poll | None]
    queue: NotRequired[QueueSource | None]
    activity: NotRequired[Activity | None]
    inputs: NotRequired[dict[str, Any] | None]
    key: NotRequired[str | None]
    version: NotRequired[str | None]
    when: NotRequired[dict[str, Any] | None]
    on_change: NotRequired[OnChange | bool]
    dedupe: NotRequired[Dedupe | bool]
    debounce: NotRequired[Debounce | None]
    batch: NotRequired[Batch | None]
    threshold: NotRequired[Threshold | None]
    join: NotRequired[Join | None]
    silence: NotRequired[str | None]
    delay: NotRequired[str | None]
    constraints: NotRequired[list[Constraint] | None]
    calendar: NotRequired[str | None]
    off_days: NotRequired[Literal["next", "previous", "skip"] | None]
    maintenance_buffer: NotRequired[str | None]
    concurrency: NotRequired[Concurrency | None]
    rate_limit: NotRequired[RateLimit | None]
    cancel_on: NotRequired[CancelOn | None]
    ttl: NotRequired[str | None]
    priority: NotRequired[Literal["low", "normal", "urgent"]]
    max_queue_time: NotRequired[str | None]
    urgent_at: NotRequired[str | None]
    retry: NotRequired[Retry | None]
    target: NotRequired[Target | None]
    stop_after: NotRequired[StopAfter | None]
    pause_after_failures: NotRequired[int | None]
    disable_at: NotRequired[str | None]
    once_per_record: NotRequired[bool]
    input_from: NotRequired[str | None]


class Contact(TypedDict):
    """Somewhere that people read: an e-mail address, or the name of a secret that holds a webhook's or Slack's URL."""

    email: NotRequired[str | None]
    webhook: NotRequired[str | None]
    slack: NotRequired[str | None]
    sign: NotRequired[str | None]


class Alert(TypedDict):
    """Tells contacts of events. The first goes at once, and more of its kind as one message every `digest`."""

    events: (
        Literal[
            "audience_complete",
            "clock_skew",
            "database_went_back",
            "definition_unreadable",
            "event_loop",
            "events_lost",
            "fulfillment_complete",
            "item_failed",
            "poll_failing",
            "queue_time_exceeded",
            "run_expired",
            "run_failed",
            "run_held",
            "run_stopped",
            "run_succeeded",
            "sla_at_risk",
            "stalled",
            "stream_unavailable",
            "trigger_overdue",
            "trigger_paused",
        ]
        | list[
            Literal[
                "audience_complete",
                "clock_skew",
                "database_went_back",
                "definition_unreadable",
                "event_loop",
                "events_lost",
                "fulfillment_complete",
                "item_failed",
                "poll_failing",
                "queue_time_exceeded",
                "run_expired",
                "run_failed",
                "run_held",
                "run_stopped",
                "run_succeeded",
                "sla_at_risk",
                "stalled",
                "stream_unavailable",
                "trigger_overdue",
                "trigger_paused",
            ]
        ]
    )
    to: str | list[str]
    triggers: NotRequired[str | list[str] | None]
    modes: NotRequired[Mode | list[Mode]]
    subject: NotRequired[str | None]
    heading: NotRequired[str | None]
    digest: NotRequired[str]


class Definitions(TypedDict):
    """Hairspring definitions: triggers, the workflows that they run, and what those need."""

    settings: NotRequired[Settings]
    webhooks: NotRequired[dict[str, Webhook]]
    streams: NotRequired[dict[str, StreamSource]]
    connections: NotRequired[dict[str, Connection]]
    calendars: NotRequired[dict[str, Calendar]]
    queues: NotRequired[dict[str, Queue]]
    workflows: NotRequired[dict[str, Workflow]]
    triggers: NotRequired[dict[str, Trigger]]
    contacts: NotRequired[dict[str, Contact]]
    alerts: NotRequired[dict[str, Alert]]


class Applied(TypedDict):
    """What an apply changed, or would change in a dry run. `notes` say what that does to work already taken in."""

    changes: list[Change]
    unchanged: int
    revision: int
    dry_run: bool
    notes: list[str]


class Names(TypedDict):
    """The triggers that a bulk action applies to."""

    names: list[str]


class Draft(TypedDict):
    """A trigger and its own alert: the one that has its name and watches no other trigger.

    `replaces` is the tag of what the draft was made from, and null for a new trigger."""

    name: str
    trigger: dict[str, Any]
    alert: dict[str, Any] | None
    replaces: str | None


class StoredDraft(TypedDict):
    """A draft of a trigger as it is applied. Saving leaves the trigger with its `owner`."""

    draft: Draft
    owner: str
    other_alerts: list[str]


class Problem(TypedDict):
    path: list[str | int]
    message: str
    file: NotRequired[str | None]
    line: NotRequired[int | None]


class Timeline(TypedDict):
    """A schedule in words, and its next firings with the spread included."""

    words: str
    timezone: str
    firings: list[str]


class Trial(TypedDict):
    matched: bool
    tests: list[Finding]
    inputs: dict[str, Any]
    key: str | None
    reason: str | None
    error: str | None


class InputOrigin(TypedDict):
    """Where an input's value comes from unless one is given by hand. `missing` means that nothing else gives one."""

    name: str
    source: Literal["default", "event", "missing", "trigger"]
    value: Any
    known: bool
    error: str | None


class Preview(TypedDict):
    """What saving would refuse, and what the sound parts of the draft would do. `draft` is null for unreadable YAML."""

    draft: Draft | None
    problems: list[Problem]
    schedule: Timeline | None
    trial: Trial | None
    inputs: list[InputOrigin]
    is_stale: bool


class YamlText(TypedDict):
    yaml: str


class StepSummary(TypedDict):
    id: str
    kind: str
    description: str
    cleanup: bool


class WorkflowView(TypedDict):
    name: str
    owner: str
    description: str
    inputs: dict[str, Input]
    steps: list[StepSummary]
    triggers: int


class Choices(TypedDict):
    """What a trigger can name, by section, with the `pools`, `workers` and concurrency `groups` in use."""

    names: dict[str, list[str]]
    timezone: str


class FoundNames(TypedDict):
    """The first names, and how many there are in all."""

    names: list[str]
    total: int


class Fired(TypedDict):
    """It has more than `run_id` if the request had `wait`."""

    run_id: str
    state: NotRequired[State]
    reason: NotRequired[str | None]
    output: NotRequired[Any]


class FiredMany(TypedDict):
    run_ids: dict[str, str]


class Backfilled(TypedDict):
    """`firings` is the nominal times that had no run yet. `already_run` counts the others."""

    firings: list[str]
    run_ids: list[str]
    already_run: int


class BackfilledMany(TypedDict):
    triggers: dict[str, Backfilled]


class Attempt(TypedDict):
    number: int
    record: str | None
    state: str
    started_at: str
    finished_at: str | None
    error: str | None
    log: str | None
    output: Any
    child_run_id: str | None


class StepView(TypedDict):
    id: str
    kind: str
    state: Literal["failed", "pending", "running", "skipped", "stopped", "succeeded", "waiting"]
    output: Any
    error: str | None
    attempts: list[Attempt]
    records: dict[str, int] | None
    needs: list[str]
    in_finally: bool
    within: str | None
    undoes: bool


class RunView(TypedDict):
    """A run. In a list `event` and `events` are null, and so are `inputs` and `steps` if the run is large."""

    id: str
    trigger: str
    workflow: str
    state: State
    reason: str | None
    mode: Mode | None
    key: str | None
    event_id: str | None
    created_at: str
    started_at: str | None
    finished_at: str | None
    scheduled_for: str | None
    backfill: bool
    inputs: dict[str, Any] | None
    input_sources: dict[str, Literal["default", "event", "manual", "trigger"]] | None
    steps: list[StepView] | None
    event: dict[str, Any] | None
    events: list[dict[str, Any]] | None
    records: dict[str, dict[str, int]]
    output: Any
    parent_run_id: str | None


class Refused(TypedDict):
    id: str
    reason: str


class Controlled(TypedDict):
    """`refusals` gives the first hundred of the `refused`. Unless `next` is null, ask again with it as `cursor`."""

    count: int
    refused: int
    refusals: list[Refused]
    next: str | None


class Decided(TypedDict):
    """The decision is on disk. It is also the step's output."""

    approved: bool
    by: str
    at: str
    comment: str | None
    fields: dict[str, Any]


class UnknownReport(TypedDict):
    index: int
    reason: str


class Reported(TypedDict):
    """`refusals` gives the first hundred of the `unknown`, which were not stored."""

    recorded: int
    repeated: int
    unknown: int
    refusals: list[UnknownReport]


class RecordView(TypedDict):
    """What became of a record in a step. One that an audience step `selected` has its data as `output`."""

    step: str
    record: str
    state: Literal["failed", "left_out", "selected", "skipped", "stopped", "succeeded"]
    output: Any
    error: str | None
    log: str | None
    attempts: int
    finished_at: str | None


class ClaimedTask(TypedDict):
    """One attempt, which is the worker's for as long as it renews the lease, up to `timeout` seconds."""

    id: str
    name: str
    input: Any
    run_id: str
    idempotency_key: str
    timeout: float | None
    trace: NotRequired[dict[str, str] | None]


class Claimed(TypedDict):
    tasks: list[ClaimedTask]
    now: float


class Orders(TypedDict):
    """Tasks that should finish soon, and tasks that are no longer the worker's and should be abandoned."""

    stop: list[str]
    kill: list[str]


class Completed(TypedDict):
    """The results are on disk, but for those refused: they came late or twice, or from another worker."""

    refused: list[str]


class WorkerView(TypedDict):
    name: str
    pool: str
    state: Literal["busy", "gone", "idle"]
    tasks: list[str]
    running: int
    seen_at: str


class Forecast(TypedDict):
    """What the present pace means for the items that are new or in progress. `at_risk` includes the `overdue`."""

    per_minute: float
    clears_at: str | None
    at_risk: int
    overdue: int


class QueueView(TypedDict):
    """`forecast` is null for a queue with no `sla`."""

    name: str
    items: dict[Literal["deferred", "failed", "in_progress", "new", "succeeded"], int]
    forecast: Forecast | None
    definition: Any


class ItemView(TypedDict):
    """`taken_by` is the worker or step that took it last."""

    id: str
    state: Literal["deferred", "failed", "in_progress", "new", "succeeded"]
    reference: str | None
    priority: Literal["low", "normal", "urgent"]
    attempts: int
    data: Any
    output: Any
    error: str | None
    run_id: str | None
    taken_by: str | None
    defer_until: str | None
    created_at: str
    finished_at: str | None


class AddedItem(TypedDict):
    """The item is on disk. With `duplicate`, the queue had its reference already, and `id` is that item's."""

    id: str
    duplicate: bool


class AddedItems(TypedDict):
    items: list[AddedItem]


class RetriedItems(TypedDict):
    count: int


class ClaimedItem(TypedDict):
    """`id` names this attempt, in heartbeats and in its result."""

    id: str
    item_id: str
    attempt: int
    reference: str | None
    data: Any


class ClaimedItems(TypedDict):
    """`withheld` says why the run that the claim names gets no item."""

    items: list[ClaimedItem]
    lease_seconds: float
    withheld: Literal["calendar", "stop"] | None


class RefusedLeases(TypedDict):
    """The attempts whose leases no longer hold. Their items may be with another worker."""

    refused: list[str]


class Occurrence(TypedDict):
    """One thing that happened."""

    at: str
    trigger: str | None
    run_id: str | None
    key: str | None
    step: str | None
    detail: str
    counts: Any


class AlertView(TypedDict):
    """A message, and how its delivery to one contact stands."""

    delivery_id: str
    alert: str | None
    event: str
    mode: Mode
    subject: str
    heading: str
    text: str
    count: int
    triggers: dict[str, int]
    items: list[Occurrence]
    id: str
    contact: str
    state: Literal["collecting", "failed", "pending", "sending", "sent"]
    attempts: int
    error: str | None
    created_at: str
    next_attempt_at: str | None
    settled_at: str | None


class Resent(TypedDict):
    count: int


class LimitUse(TypedDict):
    name: Literal["concurrency", "per_hour", "per_minute", "per_second"]
    limit: int
    used: int


class Sample(TypedDict):
    """What happened in the `seconds` that were watched of one step. From `unfinished` on, each is the highest seen."""

    at: str
    seconds: float
    events: int
    fired: int
    succeeded: int
    failed: int
    stopped: int
    expired: int
    skipped: int
    unfinished: int
    unread: int
    lag: float
    concurrency_used: float | None
    rate_used: float | None


class Overview(TypedDict):
    """How things stand `at` this moment, and the period's samples. A step in which no clock ran has no sample.

    `unfinished` counts runs, `unread` counts events still to be evaluated, and `lag` is the age in seconds of the oldest."""

    at: str
    unfinished: int
    unread: int
    lag: float
    limits: list[LimitUse]
    period: int
    step: int
    samples: list[Sample]


class Replica(TypedDict):
    """One process. It is `lost` if it has been silent for 15 seconds without having stopped cleanly."""

    address: str
    state: Literal["degraded", "lost", "up"]
    fault: str | None
    version: str
    started_at: str
    seen_at: str


class ServiceView(TypedDict):
    """Its state is that of its best replica."""

    name: str
    state: Literal["degraded", "down", "up"]
    replicas: list[Replica]


class NextFiring(TypedDict):
    trigger: str
    at: str


class Upcoming(TypedDict):
    """`hours` counts the firings of enabled schedules in each hour of the week from `start`, the next whole hour.

    Until `counted` reaches `schedules` it leaves some out; ask again."""

    next: list[NextFiring]
    start: str
    hours: list[int]
    schedules: int
    counted: int


class Firings(TypedDict):
    trigger: str
    firings: int


class UpcomingHour(TypedDict):
    """`busiest` has up to a hundred of the `triggers` that fire in the hour."""

    busiest: list[Firings]
    triggers: int
    schedules: int
    counted: int


class CalendarView(TypedDict):
    """`triggers` counts those that use it."""

    name: str
    owner: str
    triggers: int
    definition: Any


class DayOff(TypedDict):
    date: str
    reason: Literal["holiday", "listed", "weekend"]
    name: str | None


class CalendarYear(TypedDict):
    name: str
    year: int
    working_days: int
    days_off: list[DayOff]


class ControlledRuns(TypedDict):
    """How many runs were acted on, and how many were left alone."""

    count: int
    refused: int
    refusals: list[Refused]
