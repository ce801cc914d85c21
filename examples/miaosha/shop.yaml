# tonyami/miaosha: a queued flash sale. Raise rate_limit.count in conf.ini first.
users: {count: 2000, mobile: "139{{n:08}}"}
limit: 1
pay_within: 30m # order.expire in conf.ini. The shop has no payment call.
headers: {Authorization: "{{token}}"}

new_item:
  - database: ${SHOP_DB}
    sql: >
      insert into miaosha_goods (name, img, origin_price, price, stock, start_time, end_time)
      values ('Sale', '', 200, 10, {{stock}}, now() - interval 1 day, now() + interval 7 day)
      returning id
    capture: {id: $.id}
  # GET /goods/stock/init would also reset the counter of every other item.
  - run: redis-cli -u "$SHOP_REDIS" set "goods_stock:$ITEM_ID" "$STOCK"
    ok: {body: OK}

login:
  - get: /code/sms?mobile={{user.mobile}}
    busy: {status: 500, $.msg: 请求频繁} # An unused code blocks the next for 30 s.
    capture: {sms: $.code}
  - post: /user/login
    form: {mobile: "{{user.mobile}}", smsCode: "{{sms}}"}
    capture: {token: $.token}

buy:
  - post: /miaosha
    form: {goodsId: "{{item.id}}"}
    pending: {status: 200}
    sold_out: {status: 500, $.msg: 商品已售罄}
    over_limit: {status: 500, $.msg: 请勿重复秒杀}
    rejected: {status: 500, $.msg: 秒杀失败} # This user's lock on the item is held.

poll:
  get: /miaosha/result?goodsId={{item.id}}
  pending: {$.status: 0}
  ok: {$.status: 1}
  capture: {order: $.orderId}

cancel:
  - post: /order/close
    form: {orderId: "{{order}}"}
    ok: {status: 200}
    rejected: {status: 500, $.msg: [订单不存在, 订单状态错误, 订单取消失败]}

orders:
  database: ${SHOP_DB}
  sql: >
    select o.order_id as id, u.mobile as user, o.goods_id as item, o.status as state
    from miaosha_order_info o left join miaosha_user u on u.id = o.user_id
  user_key: "{{user.mobile}}"
  cancelled: [-1]

stock:
  database: ${SHOP_DB}
  sql: select stock from miaosha_goods where id = {{item.id}}
