# How to buy from the example shop. {{x}} is a variable, and $.x is a field of a JSON reply.
users: {count: 2000, name: "buyer{{n}}", password: demo}
limit: 4      # units of one item that a user may buy
max_count: 3  # units in one purchase
headers: {Authorization: "Bearer {{token}}"}

login:  # once for each session
  - post: /login
    json: {name: "{{user.name}}", password: "{{user.password}}"}
    capture: {token: $.token}

buy:  # one purchase, and what each reply means
  - post: /carts
    json: {item: "{{item.id}}", count: "{{count}}"}
    rejected: {status: 400}
    capture: {cart: $.id}
  - post: /carts/{{cart}}/checkout
    ok: {status: 200}
    sold_out: {status: 409, $.error: sold_out}
    over_limit: {status: 409, $.error: over_limit}
    capture: {order: $.id}

pay:
  - post: /orders/{{order}}/pay
    ok: {status: 200, $.state: paid}
    rejected: {status: [404, 409]}

cancel:
  - post: /orders/{{order}}/cancel
    ok: {status: 200, $.state: cancelled}
    rejected: {status: [404, 409]}

pay_within: 15m  # with 3s here, and -pay-within 3s on the shop, the judge also tests expiry

admin:  # once, for the sections below
  - post: /login
    json: {name: admin, password: s3cret}
    capture: {admin_token: $.token}

new_item:  # each race gets a fresh item, so runs repeat with no reset
  - post: /admin/items
    headers: {Authorization: "Bearer {{admin_token}}"}
    json: {stock: "{{stock}}"}
    capture: {id: $.id}

orders:  # all orders, to compare with what the buyers were told
  get: /admin/orders?page={{page}}
  headers: {Authorization: "Bearer {{admin_token}}"}
  rows: $.orders
  id: $.id
  user: $.user
  item: $.item
  count: $.count
  state: $.state
  user_key: "{{user.name}}"
  paid: [paid]
  cancelled: [cancelled]

stock: {get: "/items/{{item.id}}", value: $.stock}
