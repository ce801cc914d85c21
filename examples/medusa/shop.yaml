# Medusa 2: guest checkout with the system payment provider. Completing a cart reserves its stock.
users: {count: 2000, email: "load{{n}}@example.com"}
max_count: 3
headers: {x-publishable-api-key: "${PUBLISHABLE_KEY}"}
admin:
  - post: /auth/user/emailpass
    json: {email: "${ADMIN_EMAIL}", password: "${ADMIN_PASSWORD}"}
    capture: {staff: $.token}
new_item:
  - post: /admin/inventory-items
    headers: &staff {Authorization: "Bearer {{staff}}"}
    json: {sku: "sale-{{run}}-{{n}}", location_levels: [{location_id: "${LOCATION_ID}", stocked_quantity: "{{stock}}"}]}
    capture: {inventory: $.inventory_item.id}
  - post: /admin/products
    headers: *staff
    json:
      title: "Sale {{run}} {{n}}"
      status: published
      shipping_profile_id: ${SHIPPING_PROFILE_ID}
      sales_channels: [{id: "${SALES_CHANNEL_ID}"}]
      options: [{title: Size, values: [One]}]
      variants:
        - {title: One, options: {Size: One}, manage_inventory: true, prices: [{currency_code: usd, amount: 10}],
           inventory_items: [{inventory_item_id: "{{inventory}}", required_quantity: 1}]}
    capture: {id: "$.product.variants[0].id"}
buy:
  - post: /store/carts
    json: {region_id: "${REGION_ID}", email: "{{user.email}}", shipping_address: {country_code: us}, items: [{variant_id: "{{item.id}}", quantity: "{{count}}"}]}
    sold_out: {$.code: insufficient_inventory}
    rejected: {status: 400, $.type: invalid_data}
    capture: {cart: $.cart.id}
  - post: /store/carts/{{cart}}/shipping-methods
    json: {option_id: "${SHIPPING_OPTION_ID}"}
  - post: /store/payment-collections
    json: {cart_id: "{{cart}}"}
    capture: {payment: $.payment_collection.id}
  - post: /store/payment-collections/{{payment}}/payment-sessions
    json: {provider_id: pp_system_default}
  - post: /store/carts/{{cart}}/complete
    ok: {status: 200, $.type: order}
    sold_out: [{$.code: insufficient_inventory}, {status: 400, $.message: {contains: Not enough stock}}]
    capture: {order: $.order.id}
orders:
  get: /admin/orders?limit=100&offset={{offset}}&order=display_id&fields=id,email,status,*items
  headers: *staff
  rows: $.orders
  id: $.id
  user: $.email
  state: $.status
  lines: $.items
  item: $.variant_id
  count: $.quantity
  user_key: "{{user.email}}"
  cancelled: [canceled]
stock: {get: "/admin/inventory-items/{{item.inventory}}/location-levels", headers: *staff, value: "$.inventory_levels[0].available_quantity"}
