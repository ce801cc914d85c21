# An API file tells the judge how to buy from your shop. Change it to fit yours, then:
#
#   judge try --api shop.yaml --target http://127.0.0.1:8080    shows each request and reply
#   judge run --api shop.yaml --target http://127.0.0.1:8080    races, load and audit
#
# Both place real orders. Use them only on a server that you are allowed to test.
# Inside {...} and [...], put quotes around "{{x}}", "${X}" and "$.a[0]".

# What to buy, and how many units each has now. Or: {file: items.csv}
items:
  - {id: SKU-1, stock: 100}
  - {id: SKU-2, stock: 10}

# The buyers. {{n}} counts from 1. Or: {file: users.csv}
# Take secrets from the environment, as in password: "${SHOP_PASSWORD}"
users: {count: 2000, name: "load{{n}}", password: change-me}

# limit: 1       # units of one item that a user may hold
# max_count: 3   # the most units that one purchase may ask for

# Sent on each buyer's step, once their variables are captured. Cookies are kept for you.
headers: {Authorization: "Bearer {{token}}"}

# Run once for each session. Remove it if your buyers are guests.
login:
  - post: /api/login
    json: {name: "{{user.name}}", password: "{{user.password}}"}
    capture: {token: $.token}

# One purchase. After the last step, the order must hold stock.
buy:
  - post: /api/carts
    json: {sku: "{{item.id}}", qty: "{{count}}"}
    capture: {cart: $.id}
  - post: /api/carts/{{cart}}/checkout
    ok: {status: 201}
    sold_out: {status: 409, $.error: sold_out}
    # over_limit: {status: 409, $.error: limit}
    # pending: {status: 202}
    capture: {order: $.id}

# The rest is optional. Each section lets the judge check more.

# If the last step of buy is pending, ask until it is decided.
# poll:
#   get: /api/orders/{{order}}
#   pending: {$.status: queued}
#   ok: {$.status: placed}
#   sold_out: {$.status: failed}

# What a buyer can do with an order, and how long an unpaid one lasts.
# pay:
#   - post: /api/orders/{{order}}/pay
#     ok: {$.state: paid}
#     rejected: {status: 409}
# cancel:
#   - post: /api/orders/{{order}}/cancel
#     ok: {$.state: cancelled}
#     rejected: {status: [404, 409]}
# pay_within: 15m

# Run once. Its cookies and captures serve new_item, orders and stock.
# admin:
#   - post: /admin/login
#     json: {password: "${ADMIN_PASSWORD}"}

# Creates an item for each race, so that runs repeat with no reset.
# new_item:
#   - post: /admin/items
#     json: {name: "test-{{run}}-{{n}}", stock: "{{stock}}"}
#     capture: {id: $.id}

# All orders, which shows lost and phantom ones. An HTTP list or a command works too.
# orders:
#   database: ${SHOP_DB}
#   sql: select id, buyer as user, sku as item, qty as count, state from orders
#   user_key: "{{user.name}}"
#   paid: [paid]
#   cancelled: [cancelled, expired]

# The units on sale.
# stock:
#   get: /api/items/{{item.id}}
#   value: $.stock
