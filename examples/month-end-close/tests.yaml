tests:
  the month is closed once the ledger is loaded and the entries are staged:
    replies:
      staged entries: [10, 500, 1200]
      post: {count: 1}
    do:
      - advance: 2029-01-31T17:00+01:00
      - signal: {trigger: month-end-close, name: ledger-loaded}
      - advance: 1d
    expect:
      month-end-close: [{state: succeeded, inputs: {period: 2029-01}, started_at: 2029-01-31T18:10+01:00}]
    expect_messages: {finance: []}

  finance is told when the ledger never comes:
    replies:
      staged entries: 1200
    do:
      - advance: 30d
    expect:
      month-end-close: [{state: expired, finished_at: 2029-02-01T06:00+01:00}]
    expect_messages:
      finance: [{subject: The month has not been closed}]
