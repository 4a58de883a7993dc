settings:
  smtp: {host: smtp.example.com, from: Shop <offers@example.com>}

connections:
  shop: {postgres: SHOP_DATABASE}

workflows:
  offer:
    steps:
      - id: loyal
        audience:
          connection: shop
          query: select id, name, email from customers where orders >= $1 order by id
          params: [3]
          id: "{{ record.id }}"
      - id: mail
        for_each: {audience: loyal}
        channel: email
        parallel: 10
        email:
          to: "{{ record.email }}"
          subject: An offer for you, {{ record.name }}
          body: Thank you for coming back. Your next order ships free.
          headers: {X-Customer: "{{ record.id }}"}

  reminder:
    steps:
      - id: mail
        for_each: {channel: email, states: [opened], not_states: [unsubscribed]}
        channel: email
        email:
          to: "{{ record.email }}"
          subject: Your offer ends soon, {{ record.name }}
          body: Free shipping lasts until Sunday.

triggers:
  offer:
    workflow: offer
    schedule: {daily: {at: "09:00"}}
  reminder:
    workflow: reminder
    schedule: {weekly: {weekdays: [fri], at: "15:00"}}
    input_from: offer
