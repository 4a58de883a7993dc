tests:
  a large order ships once it is approved:
    replies:
      reserve: stock-o-1
      charge: {reference: p-1, amount: 900}
    performs: [ship]
    do:
      - emit: {topic: orders.placed, data: {order: o-1, amount: 900}}
      - advance: 1d
      - approve: {trigger: fulfil, fields: {carrier: post}}
    expect:
      fulfil: [{state: succeeded, output: {parcel: post-stock-o-1, paid: 900}}]

  with no decision in two days, the money and the stock go back:
    replies:
      reserve: stock-o-1
      charge: [{raises: the bank is away, transient: true}, {reference: p-1, amount: 900}]
      undo charge: null
      undo reserve: null
    do:
      - emit: {topic: orders.placed, data: {order: o-1, amount: 900}}
      - advance: 30d
    expect:
      fulfil: [{state: failed}]
    expect_calls:
      charge: [[o-1, 900], [o-1, 900]]
      undo charge: [[{reference: p-1}]]
      undo reserve: [[stock-o-1]]
      ship: []
