openapi: 3.0.3
info:
  title: The food API
  version: "1"
  description: |
    What `judge run` expects by default. A buyer logs in, lists the foods, fills a cart and orders it.

    Every request but the login carries a token, in the query or in a header. The server must accept both.
    If several refusals apply, any of them is correct. The judge treats any other error as an unknown
    outcome, so answer 503 when a database fails.

    docs/food-api.md has the requirements that a schema cannot express, and the other replies that the
    judge accepts.
servers:
  - url: http://127.0.0.1:8080
security:
  - tokenInQuery: []
  - tokenInHeader: []

paths:
  /login:
    post:
      operationId: login
      summary: Log in
      description: >-
        A second login may return the same token or a new one.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password]
              properties:
                username: {type: string}
                password: {type: string, format: password}
      responses:
        "200":
          description: The user and a token.
          content:
            application/json:
              schema:
                type: object
                required: [user_id, username, access_token]
                properties:
                  user_id: {type: integer}
                  username: {type: string}
                  access_token: {$ref: "#/components/schemas/ID"}
        "400": {$ref: "#/components/responses/BadBody"}
        "403":
          description: USER_AUTH_FAIL
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UserAuthFail"}
  /foods:
    get:
      operationId: foods
      summary: List the foods
      description: >-
        After the first sale, the stock may lag by up to `--settle`.
      responses:
        "200":
          description: All foods, in any order.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Food"}
        "401": {$ref: "#/components/responses/BadToken"}
  /carts:
    post:
      operationId: cart
      summary: Create a cart
      description: >-
        A user may have any number of carts.
      responses:
        "200":
          description: The new, empty cart.
          content:
            application/json:
              schema:
                type: object
                required: [cart_id]
                properties:
                  cart_id: {$ref: "#/components/schemas/ID"}
        "401": {$ref: "#/components/responses/BadToken"}
  /carts/{cart_id}:
    patch:
      operationId: add
      summary: Add a food to a cart
      description: >-
        A cart takes at most 3 units. It holds no stock.
      parameters:
        - name: cart_id
          in: path
          required: true
          schema: {$ref: "#/components/schemas/ID"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [food_id, count]
              properties:
                food_id: {type: integer}
                count: {type: integer, description: A negative count removes units.}
      responses:
        "204":
          description: The cart was changed.
        "400": {$ref: "#/components/responses/BadBody"}
        "401":
          description: INVALID_ACCESS_TOKEN or NOT_AUTHORIZED_TO_ACCESS_CART
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/InvalidAccessToken"}
                  - {$ref: "#/components/schemas/NotAuthorizedToAccessCart"}
        "403":
          description: FOOD_OUT_OF_LIMIT
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FoodOutOfLimit"}
        "404":
          description: CART_NOT_FOUND or FOOD_NOT_FOUND
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/CartNotFound"}
                  - {$ref: "#/components/schemas/FoodNotFound"}
  /orders:
    post:
      operationId: order
      summary: Order a cart
      description: >-
        A user may have one order. Refuse an empty cart with any 4xx.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [cart_id]
              properties:
                cart_id: {$ref: "#/components/schemas/ID"}
      responses:
        "200":
          description: The new order.
          content:
            application/json:
              schema:
                type: object
                required: [id]
                properties:
                  id: {$ref: "#/components/schemas/ID"}
        "400": {$ref: "#/components/responses/BadBody"}
        "401":
          description: INVALID_ACCESS_TOKEN or NOT_AUTHORIZED_TO_ACCESS_CART
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/InvalidAccessToken"}
                  - {$ref: "#/components/schemas/NotAuthorizedToAccessCart"}
        "403":
          description: FOOD_OUT_OF_STOCK or ORDER_OUT_OF_LIMIT
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/FoodOutOfStock"}
                  - {$ref: "#/components/schemas/OrderOutOfLimit"}
        "404":
          description: CART_NOT_FOUND
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CartNotFound"}
    get:
      operationId: orders
      summary: List the caller's orders
      description: >-
        An order appears here within 1 s, and never changes.
      responses:
        "200":
          description: The caller's order, if there is one.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Order"}
        "401": {$ref: "#/components/responses/BadToken"}
  /admin/orders:
    get:
      operationId: admin
      summary: List everyone's orders
      description: >-
        Only user 1 may see the list. Anyone else may get any reply that shows no order; the reference
        answers INVALID_ACCESS_TOKEN. The list may lag by up to `--settle`.
      responses:
        "200":
          description: All orders, in any order.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/AdminOrder"}
        "401": {$ref: "#/components/responses/BadToken"}

components:
  securitySchemes:
    tokenInQuery: {type: apiKey, in: query, name: access_token}
    tokenInHeader: {type: apiKey, in: header, name: Access-Token}

  responses:
    BadBody:
      description: EMPTY_REQUEST or MALFORMED_JSON
      content:
        application/json:
          schema:
            oneOf:
              - {$ref: "#/components/schemas/EmptyRequest"}
              - {$ref: "#/components/schemas/MalformedJSON"}
    BadToken:
      description: INVALID_ACCESS_TOKEN
      content:
        application/json:
          schema: {$ref: "#/components/schemas/InvalidAccessToken"}

  schemas:
    ID:
      description: A token or an id that the server chooses.
      type: string
      minLength: 1
    Food:
      type: object
      required: [id, price, stock]
      properties:
        id: {type: integer}
        price: {type: integer}
        stock: {type: integer}
    Item:
      type: object
      required: [food_id, count]
      properties:
        food_id: {type: integer}
        count: {type: integer}
    Order:
      type: object
      required: [id, items, total]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        items:
          description: If several rows name one food, their sum counts.
          type: array
          items: {$ref: "#/components/schemas/Item"}
        total: {type: integer, description: The sum of price times count.}
    AdminOrder:
      allOf:
        - {$ref: "#/components/schemas/Order"}
        - type: object
          required: [user_id]
          properties:
            user_id: {type: integer}

    # Refusals
    EmptyRequest:
      description: A body is needed and there is none.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [EMPTY_REQUEST]}
        message: {type: string, enum: [请求体为空]}
    MalformedJSON:
      description: The body is not JSON.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [MALFORMED_JSON]}
        message: {type: string, enum: [格式错误]}
    InvalidAccessToken:
      description: The token is missing or wrong.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [INVALID_ACCESS_TOKEN]}
        message: {type: string, enum: [无效的令牌]}
    NotAuthorizedToAccessCart:
      description: The cart is another user's.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [NOT_AUTHORIZED_TO_ACCESS_CART]}
        message: {type: string, enum: [无权限访问指定的篮子]}
    UserAuthFail:
      description: The name or password is wrong.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [USER_AUTH_FAIL]}
        message: {type: string, enum: [用户名或密码错误]}
    FoodOutOfLimit:
      description: The cart would have more than 3 units.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [FOOD_OUT_OF_LIMIT]}
        message: {type: string, enum: [篮子中食物数量超过了三个]}
    FoodOutOfStock:
      description: A food in the cart has too little stock.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [FOOD_OUT_OF_STOCK]}
        message: {type: string, enum: [食物库存不足]}
    OrderOutOfLimit:
      description: The user has ordered already.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [ORDER_OUT_OF_LIMIT]}
        message: {type: string, enum: [每个用户只能下一单]}
    CartNotFound:
      description: There is no such cart.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [CART_NOT_FOUND]}
        message: {type: string, enum: [篮子不存在]}
    FoodNotFound:
      description: There is no such food.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [FOOD_NOT_FOUND]}
        message: {type: string, enum: [食物不存在]}
