calendars:
  office:
    country: DE
    subdivision: BY
    weekends: true
    yearly: ["12-24", "12-31"]
    timezone: Europe/Berlin

queues:
  invoices:
    schema:
      type: object
      required: [number, supplier, amount, due]
      properties:
        number: {type: string}
        supplier: {type: string}
        amount: {type: number, minimum: 0}
        due: {type: string, format: date}
    retries: 2
    sla: 4d

workflows:
  book-invoices:
    steps:
      - id: book
        for_each: {queue: invoices}
        task: {name: book-invoice, input: "{{ record }}"}

triggers:
  invoices-waiting:
    workflow: book-invoices
    queue: {name: invoices, max_runs: 2, backlog_per_run: 10}
    calendar: office
    target: {pool: accounting, workers: [robot-1, robot-2]}
