tests:
  an invoice that comes at the weekend is booked on Monday:
    at: 2029-01-13T12:00+01:00
    replies:
      book: {booked: true}
    do:
      - enqueue: {queue: invoices, data: {number: R-1, supplier: Paper Mill, amount: 12.5, due: "2029-02-01"}}
      - advance: 1d
      - expect: {invoices-waiting: []}
      - advance: 1d
    expect:
      invoices-waiting: [{state: succeeded, started_at: 2029-01-15T00:00+01:00}]
    expect_calls:
      book: [{number: R-1}]
