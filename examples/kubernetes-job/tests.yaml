tests:
  a Job is followed to its end, and removed:
    replies:
      create: {status: 201}
      follow:
        - body: {status: {}}
        - body: {status: {succeeded: 1, conditions: [{type: Complete, status: "True"}]}}
      clean-up: {status: 200}
    do:
      - emit: {topic: reports.requested, data: {report: sales}}
      - advance: 1m
    expect:
      reports: [{state: succeeded, finished_at: 2029-01-08T00:00:10}]
    expect_calls:
      clean-up: [{method: DELETE}]

  a Job that never ends is stopped after an hour, and removed:
    replies:
      create: {status: 201}
      follow: {body: {status: {}}}
      clean-up: {status: 404}
    do:
      - emit: {topic: reports.requested, data: {report: sales}}
      - advance: 2h
    expect:
      reports: [{state: stopped, finished_at: 2029-01-08T01:00, steps: {clean-up: {state: succeeded}}}]
