tests:
  the poll catches what the webhook dropped, and repeats nothing:
    replies:
      account: {status: 201}
    do:
      - emit: {topic: crm, data: &first {id: c-1, email: one@example.com, stage: won, updated_at: "2029-01-08T00:01:00Z"}}
      - replies:
          won-contacts:
            body:
              contacts: [*first, {id: c-2, email: two@example.com, stage: won, updated_at: "2029-01-08T00:02:00Z"}]
      - advance: 30d
    expect:
      won-contacts: [{key: c-1, state: succeeded}, {key: c-2, state: succeeded, created_at: 2029-01-08T00:05}]
    expect_calls:
      account: [{body: {contact: c-1}}, {body: {contact: c-2}}]

  billing is asked again after an outage:
    replies:
      account: [{status: 503}, {status: 201}]
    do:
      - emit: {topic: crm, data: {id: c-1, email: one@example.com, stage: won, updated_at: "2029-01-08T00:01:00Z"}}
      - advance: 1h
    expect:
      won-contacts: [{state: succeeded, steps: {account: {output: {status: 201}}}}]
