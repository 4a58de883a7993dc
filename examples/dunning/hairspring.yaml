workflows:
  chase:
    inputs:
      invoice: {type: string}
    steps:
      - id: remind
        publish: {topic: dunning.reminder, data: {invoice: "{{ inputs.invoice }}"}}
      - id: grace
        wait: {for: 7d}
      - id: suspend
        publish: {topic: dunning.suspend, data: {invoice: "{{ inputs.invoice }}"}}

triggers:
  unpaid-invoice:
    description: Reminds three days after a payment fails, and suspends a week later, unless the invoice is paid.
    workflow: chase
    event: {topic: invoice.payment_failed}
    key: "{{ event.data.invoice }}"
    # However often the payment fails, an invoice is chased once.
    dedupe: {by: "{{ event.data.invoice }}", for: 30d}
    delay: 3d
    # The lookback covers a payment that is reported before the failure that preceded it.
    cancel_on: {topic: invoice.paid, key: "{{ event.data.invoice }}", lookback: 30d}
