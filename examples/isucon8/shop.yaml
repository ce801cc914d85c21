# Torb, the ticket shop of ISUCON 8's qualifier. An item is the S seats of one event.
# A user may hold any number of seats, and a repeated request reserves another.
users: {count: 2000, name: "load{{n}}", password: "${SHOP_PASSWORD}"}

admin:
  - post: /admin/api/actions/login
    json: {login_name: "${ADMIN_USER}", password: "${ADMIN_PASSWORD}"}

new_item: # All events share one hall, so the shop decides the stock.
  - post: /admin/api/events
    json: {title: "Sale {{run}} {{n}}", public: true, price: 1000}
    capture: {id: $.id, stock: $.sheets.S.remains}

login:
  - post: /api/users
    json: {nickname: "{{user.name}}", login_name: "{{user.name}}", password: "{{user.password}}"}
    ok: [{status: 201}, {status: 409, $.error: duplicated}]
  - post: /api/actions/login
    json: {login_name: "{{user.name}}", password: "{{user.password}}"}
    capture: {uid: $.id}

buy:
  - post: /api/events/{{item.id}}/actions/reserve
    json: {sheet_rank: S}
    ok: {status: 202}
    sold_out: {status: 409, $.error: sold_out}
    capture: {order: $.id, seat: $.sheet_num}

cancel:
  - delete: /api/events/{{item.id}}/sheets/S/{{seat}}/reservation
    ok: {status: 204}
    rejected: {$.error: [not_reserved, not_permitted]}

orders:
  database: ${SHOP_DB}
  sql: >
    select r.id, r.user_id as user, r.event_id as item, s.num as seat,
      if(r.canceled_at is null, 'reserved', 'canceled') as state
    from reservations r join sheets s on s.id = r.sheet_id
    where r.event_id = {{item.id}} and s.rank = 'S'
  user_key: "{{uid}}"
  cancelled: [canceled]

stock:
  get: /admin/api/events/{{item.id}}
  value: $.sheets.S.remains
