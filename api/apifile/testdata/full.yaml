# Every section, and every kind of step.
x-staff: &staff {Authorization: "Bearer {{staff}}"}
items: [{id: A, stock: 5, size: M}, {id: B, size: L}]
users: {count: 10, name: "load{{n:03}}", password: "${PASSWORD}", email: "{{user.name}}@example.com"}
limit: 2
max_count: 2
pay_within: ${SECONDS}s
headers: {Authorization: "Bearer {{token}}", X-Api-Key: written-out-key, Idempotency-Key: "{{key}}"}
admin:
  - post: /admin/login
    form: {password: "${ADMIN_PASSWORD}"}
    capture: {staff: header X-Token}
new_item:
  - database: ${DB}
    sql: insert into items (name, stock) values ('sale-{{run}}-{{n}}', {{stock}}) returning id, 'M' as size
    capture: {id: $.id, size: $.size}
  - run: ./warm-cache "$ITEM_ID" "${STOCK}"
    ok: {body: OK}
login:
  - post: ${AUTH_URL}/login
    json: {email: "{{user.email}}", password: "{{user.password}}", client_secret: written-out-secret}
    ok: [{status: 201}, {status: 409, $.error: exists}]
    capture: {token: $.token}
buy:
  - &cart
    post: /carts?size={{item.size}}
    json: '{"sku": "{{item.id}}", "qty": {{count}}}'
    follow: true
    capture: {cart: 'regex cart-(\d+)'}
  - <<: *cart
    post: /carts/{{cart}}/checkout
    pending: {status: [202, 3xx]}
    sold_out: {$.message: {contains: stock}}
    capture: {ticket: cookie ticket}
poll:
  get: /tickets/{{ticket}}
  every: 50ms
  pending: {$.order: {exists: false}}
  ok: {$.order: {exists: true}}
  capture: {order: $.order.id, seat: "$.order.seats[0]"}
pay:
  - {post: "/orders/{{order}}/pay", ok: {status: 200}}
cancel:
  - {delete: "/orders/{{order}}", headers: *staff, ok: {status: 2xx}}
orders:
  get: /admin/orders?page={{page}}
  headers: *staff
  rows: $.orders
  id: $.id
  user: $.email
  state: $.state
  lines: $.lines
  item: $.sku
  user_key: "{{user.email}}"
  cancelled: [-1, void]
  paid: paid
stock: {database: "${DB}", sql: "select stock from items where id = {{item.id}}"}
