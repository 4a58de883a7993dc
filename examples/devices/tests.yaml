tests:
  a device is offline after five silent minutes, and is reported once:
    do:
      - emit: {topic: devices.reading, data: {device: d-1, sequence: 1, celsius: 20}}
      - advance: 4m
      - emit: {topic: devices.reading, data: {device: d-1, sequence: 2, celsius: 20}}
      - advance: 30d
    expect:
      offline: [{key: d-1, created_at: 2029-01-08T00:09}]

  a late reading does not hide the heat:
    do:
      - emit: {topic: devices.reading, data: {device: d-1, sequence: 2, celsius: 90}}
      - emit: {topic: devices.reading, data: {device: d-1, sequence: 1, celsius: 20}}
      - emit: {topic: devices.reading, data: {device: d-1, sequence: 3, celsius: 95}}
    expect_events:
      monitoring.alert: [{problem: overheating, evidence: [{celsius: 90}]}]

  restarts are reported once an hour at most:
    do:
      - &start {emit: {topic: devices.started, data: {device: d-1}}}
      - *start
      - *start
      - advance: 30m
      - *start
      - *start
      - *start
      - advance: 31m
      - *start
      - *start
      - *start
    expect:
      restarting: [{state: succeeded}, {state: skipped}, {state: succeeded}]
