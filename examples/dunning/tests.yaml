tests:
  an unpaid invoice is reminded after three days, and suspended a week later:
    do:
      - emit: {topic: invoice.payment_failed, data: {invoice: i-1}}
      - advance: 2d23h
      - expect_events: {dunning.reminder: []}
      - advance: 1h
      - expect_events: {dunning.reminder: [{invoice: i-1}], dunning.suspend: []}
      - advance: 30d
    expect:
      unpaid-invoice: [{state: succeeded, key: i-1, finished_at: 2029-01-18T00:00}]
    expect_events: {dunning.suspend: [{invoice: i-1}]}

  a payment after the reminder prevents the suspension:
    do:
      - emit: {topic: invoice.payment_failed, data: {invoice: i-1}}
      - advance: 5d
      - emit: {topic: invoice.paid, data: {invoice: i-1}}
      - advance: 30d
    expect: {unpaid-invoice: [{state: stopped}]}
    expect_events: {dunning.reminder: [{invoice: i-1}], dunning.suspend: []}

  a payment that is reported before the failure counts:
    do:
      - emit: {topic: invoice.paid, data: {invoice: i-1}}
      - advance: 1h
      - emit: {topic: invoice.payment_failed, data: {invoice: i-1}}
      - advance: 30d
    expect_events: {dunning.reminder: []}

  an invoice is chased once, however often its payment fails:
    do:
      - emit: {topic: invoice.payment_failed, data: {invoice: i-1}}
      - advance: 12d
      - emit: {topic: invoice.payment_failed, data: {invoice: i-1}}
      - emit: {topic: invoice.payment_failed, data: {invoice: i-2}}
      - advance: 12d
    expect:
      unpaid-invoice: [{key: i-1, state: succeeded}, {key: i-2, state: succeeded}]
