# go-dianping's flash-sale vouchers. Outside production the SMS code is a fixed one.
users: {count: 2000, phone: "139{{n:08}}"}
limit: 1
headers: {Authorization: "Bearer {{token}}"}

new_item:
  - post: /voucher/seckill
    json:
      shopId: 1
      title: "Sale {{run}} {{n}}"
      payValue: 8000
      actualValue: 10000
      type: 1
      stock: "{{stock}}"
      beginTime: "2020-01-01T00:00:00Z"
      endTime: "2037-01-01T00:00:00Z"
    capture: {id: $.data}

login:
  - post: /user/code?phone={{user.phone}}
  - post: /user/login
    json: {phone: "{{user.phone}}", code: "${SMS_CODE}"}
    capture: {token: $.data.token}

buy: # Redis decides at once; a worker writes the row a moment later.
  - post: /voucher-order/seckill/{{item.id}}
    ok: {status: 200, $.success: true}
    sold_out: {status: 500, $.errorMsg: 库存不足}
    over_limit: {status: 500, $.errorMsg: 不能重复下单}
    capture: {order: $.data}

orders:
  database: ${SHOP_DB}
  sql: >
    select o.id, u.phone as user, o.voucher_id as item
    from tb_voucher_order o left join tb_user u on u.id = o.user_id
  user_key: "{{user.phone}}"

stock:
  database: ${SHOP_DB}
  sql: select stock from tb_seckill_voucher where voucher_id = {{item.id}}
