tests:
  only a big order that is paid is shipped:
    do:
      - emit: {topic: orders.created, data: {id: o-1, status: paid, total: 7500}}
      - emit: {topic: orders.created, data: {id: o-2, status: paid, total: 10}}
      - emit: {topic: orders.created, data: {id: o-3, status: open, total: 7500}}
    expect:
      big-orders: [{state: succeeded, inputs: {order_id: o-1}}]
    expect_events:
      orders.shipped: [{order: o-1, service: standard}]

  the greeting has the name:
    do:
      - fire: {trigger: hello, inputs: {name: Ada}}
    expect:
      hello: [{steps: {greeting: {output: "Hello, Ada!"}}}]
