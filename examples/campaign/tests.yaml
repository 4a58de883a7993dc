tests:
  only those who opened the offer are reminded on Friday:
    at: 2029-01-12T08:00
    replies:
      loyal:
        rows:
          - {id: 1, name: One, email: one@example.com}
          - {id: 2, name: Two, email: two@example.com}
      mail: {}
    do:
      - advance: 2h
      - report: {trigger: offer, channel: email, record: "2", state: opened}
      - advance: 6h
    expect:
      offer: [{state: succeeded}]
      reminder: [{state: succeeded}]
    expect_calls:
      reminder.mail: [{to: [two@example.com], subject: "Your offer ends soon, Two"}]
