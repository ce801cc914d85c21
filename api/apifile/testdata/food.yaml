# The food sale's API, with the same requests as its built-in driver.
items: [{id: 1, stock: 100}, {id: 2, stock: 100}]
users: {count: 2000, name: "robot{{n}}", password: "secret{{n}}"}
max_count: 3
headers: {Access-Token: "{{token}}"}
login:
  - post: /login
    json: {username: "{{user.name}}", password: "{{user.password}}"}
    capture: {token: $.access_token}
buy:
  - name: cart
    post: /carts
    capture: {cart: $.cart_id}
  - name: add
    patch: /carts/{{cart}}
    json: {food_id: "{{item.id}}", count: "{{count}}"}
  - name: order
    post: /orders
    json: {cart_id: "{{cart}}"}
    ok: {status: 200}
    sold_out: {status: 403, $.code: FOOD_OUT_OF_STOCK}
    over_limit: {status: 403, $.code: ORDER_OUT_OF_LIMIT}
    capture: {order: $.id}
