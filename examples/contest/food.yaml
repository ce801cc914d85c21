# The food API (docs/food-api.md) as an API file. Write the server's dataset beside it first:
#
#   judge data --to examples/contest
#
# Without --api, the judge knows this API itself and checks much more of it.
items: {file: foods.csv}  # id, stock, price
users: {file: users.csv}  # id, name, password

# The API allows one order for each user over all foods, while `limit` counts units of one food.
# With one unit in each purchase, a second order of the same food breaks both.
limit: 1
headers: {Access-Token: "{{token}}"}

login:
  - name: login
    post: /login
    json: {username: "{{user.name}}", password: "{{user.password}}"}
    capture: {token: $.access_token}

buy:
  - name: cart
    post: /carts
    capture: {cart: $.cart_id}
  - name: add
    patch: /carts/{{cart}}
    json: '{"food_id": {{item.id}}, "count": 1}'  # JSON text, to send the id as a number
  - name: order
    post: /orders
    json: {cart_id: "{{cart}}"}
    ok: {status: 200}
    sold_out: {status: 403, $.code: FOOD_OUT_OF_STOCK}
    over_limit: {status: 403, $.code: ORDER_OUT_OF_LIMIT}  # also to a replay, or after another food
    capture: {order: $.id}

admin:
  - post: /login
    json: {username: root, password: toor}  # the first row of users.csv
    capture: {admin_token: $.access_token}

orders:
  get: /admin/orders
  headers: {Access-Token: "{{admin_token}}"}
  rows: $
  id: $.id
  user: $.user_id
  lines: $.items
  item: $.food_id
  count: $.count
  user_key: "{{user.id}}"
