# Can a voucher be used more often than it allows? The item here is the voucher, and its stock is its
# number of uses. The product in the cart is the same each time, and there is plenty of it.
users: {count: 2000, name: "buyer{{n}}", password: demo}
headers: {Authorization: "Bearer {{token}}"}

admin:
  - post: /login
    json: {name: admin, password: s3cret}
    capture: {admin_token: $.token}
  - post: /admin/items
    headers: &admin {Authorization: "Bearer {{admin_token}}"}
    json: {stock: 1000000}
    capture: {product: $.id}

new_item:
  - post: /admin/vouchers
    headers: *admin
    json: {uses: "{{stock}}"}
    capture: {id: $.code}

login:
  - post: /login
    json: {name: "{{user.name}}", password: "{{user.password}}"}
    capture: {token: $.token}

buy:
  - post: /carts
    json: {item: "{{product}}", count: 1, voucher: "{{item.id}}"}
    capture: {cart: $.id}
  - post: /carts/{{cart}}/checkout
    ok: {status: 200, $.voucher: {exists: true}}  # an order at full price is not a use
    sold_out: {$.error: voucher_used_up}
    rejected: {$.error: over_limit}  # of the product
    capture: {order: $.id}

cancel:  # only if a cancelled order gives its use back
  - post: /orders/{{order}}/cancel
    ok: {status: 200, $.state: cancelled}
    rejected: {status: [404, 409]}

orders:
  get: /admin/orders?page={{page}}
  headers: *admin
  rows: $.orders
  id: $.id
  user: $.user
  item: $.voucher  # orders without one are left out
  state: $.state
  user_key: "{{user.name}}"
  cancelled: [cancelled]

stock: {get: "/admin/vouchers/{{item.id}}", headers: *admin, value: $.uses}
