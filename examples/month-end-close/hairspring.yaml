connections:
  books: {postgres: BOOKS}

calendars:
  office: {weekends: true, country: DE, yearly: ["12-24", "12-31"]}

contacts:
  finance: {slack: FINANCE_SLACK}

alerts:
  close-is-stuck:
    events: [run_expired, run_failed]
    triggers: [month-end-close]
    to: [finance]
    subject: The month has not been closed

workflows:
  close-month:
    inputs:
      period: {type: string}
    steps:
      - id: post
        sql:
          connection: books
          query: |
            insert into closings (period, entries, total)
            select $1, count(*), sum(amount) from staged_entries where period = $1
            on conflict (period) do nothing
          params: ["{{ inputs.period }}"]
      - id: announce
        publish: {topic: books.closed, data: {period: "{{ inputs.period }}"}}

triggers:
  month-end-close:
    workflow: close-month
    schedule:
      monthly: {nth: last, of: working_day, at: "18:00"}
      timezone: Europe/Berlin
    calendar: office
    inputs: {period: "{{ run.scheduled_for[:7] }}"}
    constraints:
      - external: {name: ledger-loaded, valid_for: 12h}
        stop_checking: "06:00"
      - count:
          name: staged entries
          connection: books
          query: select count(*) from staged_entries where period = $1
          params: ["{{ inputs.period }}"]
          value: 1000
          every: 5m
