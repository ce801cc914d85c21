# The least that the judge needs. The replies alone can prove that the shop oversold.
# A run buys all 10 units, so restart the shop before the next one.
items: [{id: sneakers, stock: 10}]

login:
  - post: /login
    json: {name: "buyer{{n}}", password: demo}
    capture: {token: $.token}

buy:
  - post: /carts
    headers: {Authorization: "Bearer {{token}}"}
    json: {item: "{{item.id}}", count: 1}
    capture: {cart: $.id}
  - post: /carts/{{cart}}/checkout
    headers: {Authorization: "Bearer {{token}}"}
    ok: {status: 200}
    sold_out: {status: 409, $.error: sold_out}
    over_limit: {status: 409, $.error: over_limit}
    capture: {order: $.id}
