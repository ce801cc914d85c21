# Vendure 3: guest checkout with bearer tokens, shipping method 1 and the dummy payment handler.
users: {count: 2000, email: "load{{n}}@example.com"}
max_count: 3
headers: {Authorization: "Bearer {{token}}"}
admin:
  - post: /admin-api
    json: {query: "mutation($u: String!, $p: String!) { login(username: $u, password: $p) { __typename } }", variables: {u: "${ADMIN_USER}", p: "${ADMIN_PASSWORD}"}}
    ok: {$.data.login.__typename: CurrentUser}
    capture: {staff: header vendure-auth-token}
new_item:
  - post: /admin-api
    headers: &staff {Authorization: "Bearer {{staff}}"}
    json: {query: 'mutation($s: String!) { createProduct(input: {translations: [{languageCode: en, name: $s, slug: $s, description: ""}]}) { id } }', variables: {s: "sale-{{run}}-{{n}}"}}
    capture: {product: $.data.createProduct.id}
  - post: /admin-api
    headers: *staff
    json:
      query: "mutation($p: ID!, $s: String!, $n: Int!) { createProductVariants(input: [{productId: $p, sku: $s, price: 1000, stockOnHand: $n, trackInventory: TRUE, translations: [{languageCode: en, name: $s}]}]) { id } }"
      variables: {p: "{{product}}", s: "sale-{{run}}-{{n}}", n: "{{stock}}"}
    capture: {id: "$.data.createProductVariants[0].id"}
buy:
  - post: /shop-api
    json: {query: "mutation($id: ID!, $n: Int!) { r: addItemToOrder(productVariantId: $id, quantity: $n) { __typename } }", variables: {id: "{{item.id}}", n: "{{count}}"}}
    ok: &order {$.data.r.__typename: Order}
    sold_out: {$.data.r.__typename: InsufficientStockError}
    rejected: {$.data.r.__typename: NegativeQuantityError}
    capture: {token: header vendure-auth-token}
  - post: /shop-api
    json: {query: 'mutation($e: String!) { r: setCustomerForOrder(input: {emailAddress: $e, firstName: "Load", lastName: "Test"}) { __typename } }', variables: {e: "{{user.email}}"}}
    ok: *order
  - post: /shop-api
    json: {query: "mutation { r: setOrderShippingMethod(shippingMethodId: [1]) { __typename } }"}
    ok: *order
  - post: /shop-api
    json: {query: 'mutation { r: transitionOrderToState(state: "ArrangingPayment") { __typename ... on OrderStateTransitionError { transitionError } } }'}
    ok: *order
    sold_out: {$.data.r.transitionError: {contains: insufficient stock}}
    rejected: {$.data.r.__typename: OrderStateTransitionError}
  - post: /shop-api # Stock is allocated on payment, so paying is part of the purchase.
    json: {query: 'mutation { r: addPaymentToOrder(input: {method: "dummy", metadata: {} }) { __typename ... on Order { id state } } }'}
    ok: {$.data.r.state: PaymentSettled}
    rejected: {$.data.r.__typename: [NoActiveOrderError, OrderPaymentStateError]}
    capture: {order: $.data.r.id}
cancel: # Only staff can cancel.
  - post: /admin-api
    headers: *staff
    json: {query: "mutation($id: ID!) { r: cancelOrder(input: {orderId: $id, cancelShipping: true}) { __typename } }", variables: {id: "{{order}}"}}
    ok: *order
    rejected: {$.data.r.__typename: [QuantityTooGreatError, EmptyOrderLineSelectionError, OrderStateTransitionError]}
orders:
  database: ${SHOP_DB}
  sql: >
    select o.id, c."emailAddress" as "user", l."productVariantId" as item, l."orderPlacedQuantity" as count, o.state
    from "order" o join order_line l on l."orderId" = o.id left join customer c on c.id = o."customerId"
    where o."orderPlacedAt" is not null
  user_key: "{{user.email}}"
  cancelled: [Cancelled]
stock:
  database: ${SHOP_DB}
  sql: select sum("stockOnHand" - "stockAllocated") from stock_level where "productVariantId" = {{item.id}}
