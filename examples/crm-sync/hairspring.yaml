webhooks:
  crm: {verify: hmac, header: X-Signature, secret: CRM_WEBHOOK}

connections:
  crm:
    http:
      base_url: https://crm.example.com/api
      headers: {Authorization: "Bearer {{ secrets.CRM_TOKEN }}"}
  billing:
    http: {base_url: https://billing.example.com}

workflows:
  onboard:
    inputs:
      id: {type: string}
      email: {type: string}
    steps:
      - id: account
        http: {connection: billing, url: /accounts, json: {contact: "{{ inputs.id }}", email: "{{ inputs.email }}"}}

triggers:
  won-contacts:
    workflow: onboard
    # The webhook is quick, and the poll catches what it drops. Both give a contact in the same shape.
    event: {topic: crm}
    poll:
      every: 5m
      http:
        connection: crm
        url: /contacts
        query: {updated_since: "{{ cursor }}"}
        items: contacts
        next: next_page
      id: "{{ event.data.id }}"
      cursor: {from: "{{ event.data.updated_at }}", lookback: 2m}
    key: "{{ event.data.id }}"
    version: "{{ event.data.updated_at }}" # a delivery that comes late cannot undo a newer one
    when: {stage: won}
    on_change: true
    dedupe: {by: "{{ event.data.id }} {{ event.data.updated_at }}"}
    concurrency: {per_key: 1}
