# Try it:
#   hairspring emit orders.created '{"id": "o-1", "status": "paid", "total": 7500}'
#   hairspring runs list

workflows:
  ship:
    inputs:
      order_id: {type: string}
      express: {type: boolean, default: false}
    steps:
      - id: label
        set: {order: "{{ inputs.order_id }}", service: "{{ 'express' if inputs.express else 'standard' }}"}
      - id: announce
        publish: {topic: orders.shipped, data: "{{ steps.label.output }}"}

  greet:
    inputs:
      name: {type: string, default: world}
    steps:
      - id: greeting
        set: "Hello, {{ inputs.name }}!"

triggers:
  big-orders:
    workflow: ship
    event: {topic: orders.created}
    when: {status: paid, total: {gt: 5000}}
    inputs: {order_id: "{{ event.data.id }}"}
    rate_limit: {per_minute: 60}

  hello:
    workflow: greet
    manual: {}
