openapi: 3.0.3
info:
  title: The seat API
  version: "1"
  description: |
    What `judge run --scenario seat` expects. A buyer logs in, lists the areas, loads a map, holds a few
    seats, and then orders them, releases them or abandons them.

    Every request but the login carries a token, in the query or in a header. The server must accept both.
    If several refusals apply, any of them is correct. The judge treats any other error as an unknown
    outcome, so answer 503 when a database fails.

    docs/seat-api.md has the requirements that a schema cannot express, and the other replies that the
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
  /areas:
    get:
      operationId: areas
      summary: List the areas
      description: >-
        `available` may lag, but must be correct once the sale settles.
      responses:
        "200":
          description: All areas.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Area"}
        "401": {$ref: "#/components/responses/BadToken"}
  /areas/{id}/seats:
    get:
      operationId: map
      summary: Load an area's seat map
      description: >-
        The map is binary unless the request has `Accept: application/json`. It may lag, but never shows
        an unsold seat as sold.
      parameters:
        - name: id
          in: path
          required: true
          schema: {type: integer}
      responses:
        "200":
          description: The area's seats.
          content:
            application/octet-stream:
              schema:
                description: The format of docs/seat-map.md. It starts with the bytes 53 4d 01.
                type: string
                format: binary
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Seat"}
        "401": {$ref: "#/components/responses/BadToken"}
        "404":
          description: AREA_NOT_FOUND
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AreaNotFound"}
  /holds:
    post:
      operationId: hold
      summary: Hold seats
      description: >-
        A hold takes all of its seats or none. They may lie in different areas, and a seat named twice
        counts once. A user may have several holds.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [seat_ids]
              properties:
                seat_ids: {$ref: "#/components/schemas/SeatIDs"}
      responses:
        "200":
          description: The new hold.
          content:
            application/json:
              schema:
                type: object
                required: [hold_id, expires_in_ms]
                properties:
                  hold_id: {$ref: "#/components/schemas/ID"}
                  expires_in_ms: {type: integer, description: The sale's `--hold`.}
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/BadToken"}
        "403":
          description: SEAT_OUT_OF_LIMIT
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SeatOutOfLimit"}
        "404":
          description: SEAT_NOT_FOUND
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SeatNotFound"}
        "409":
          description: SEAT_TAKEN
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SeatTaken"}
  /holds/{id}:
    delete:
      operationId: release
      summary: Release a hold
      description: >-
        Releasing an ordered hold never frees its seats.
      parameters:
        - name: id
          in: path
          required: true
          schema: {$ref: "#/components/schemas/ID"}
      responses:
        "204":
          description: The seats can be held again.
        "401":
          description: INVALID_ACCESS_TOKEN or NOT_AUTHORIZED_TO_ACCESS_HOLD
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/InvalidAccessToken"}
                  - {$ref: "#/components/schemas/NotAuthorizedToAccessHold"}
        "404":
          description: HOLD_NOT_FOUND
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HoldNotFound"}
  /orders:
    post:
      operationId: order
      summary: Order a hold
      description: >-
        A user may have one order. A refused order leaves the hold as it was.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hold_id]
              properties:
                hold_id: {$ref: "#/components/schemas/ID"}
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
          description: INVALID_ACCESS_TOKEN or NOT_AUTHORIZED_TO_ACCESS_HOLD
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/InvalidAccessToken"}
                  - {$ref: "#/components/schemas/NotAuthorizedToAccessHold"}
        "403":
          description: ORDER_OUT_OF_LIMIT
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrderOutOfLimit"}
        "404":
          description: HOLD_NOT_FOUND
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HoldNotFound"}
        "410":
          description: HOLD_EXPIRED
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HoldExpired"}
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
                items: {$ref: "#/components/schemas/Order"}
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
    Area:
      type: object
      required: [id, name, price, seats, available]
      properties:
        id: {type: integer}
        name: {type: string}
        price: {type: integer, description: The price of one seat.}
        seats: {type: integer, description: The number of seats.}
        available: {type: integer, description: The number of seats that are neither held nor sold.}
    Seat:
      description: x and y are the seat's corner in the venue's plan.
      type: object
      required: [id, x, y, state]
      properties:
        id: {type: integer, format: int32, minimum: 1}
        x: {type: integer, format: int32, minimum: 0}
        y: {type: integer, format: int32, minimum: 0}
        state: {type: string, enum: [available, held, sold]}
    SeatIDs:
      type: array
      items: {type: integer}
      minItems: 1
      maxItems: 4
    Order:
      type: object
      required: [id, user_id, seat_ids, total]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        user_id: {type: integer}
        seat_ids: {$ref: "#/components/schemas/SeatIDs"}
        total: {type: integer, description: The sum of the seats' prices.}

    # Refusals
    EmptyRequest:
      description: A body is needed and there is none.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [EMPTY_REQUEST]}
        message: {type: string, enum: [请求体为空]}
      additionalProperties: false
    MalformedJSON:
      description: The body is not JSON.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [MALFORMED_JSON]}
        message: {type: string, enum: [格式错误]}
      additionalProperties: false
    InvalidAccessToken:
      description: The token is missing or wrong.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [INVALID_ACCESS_TOKEN]}
        message: {type: string, enum: [无效的令牌]}
      additionalProperties: false
    NotAuthorizedToAccessHold:
      description: The hold is another user's.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [NOT_AUTHORIZED_TO_ACCESS_HOLD]}
        message: {type: string, enum: [无权限访问指定的锁座记录]}
      additionalProperties: false
    UserAuthFail:
      description: The name or password is wrong.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [USER_AUTH_FAIL]}
        message: {type: string, enum: [用户名或密码错误]}
      additionalProperties: false
    SeatOutOfLimit:
      description: The hold names no seats, or more than 4.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [SEAT_OUT_OF_LIMIT]}
        message: {type: string, enum: [每次只能选择一至四个座位]}
      additionalProperties: false
    OrderOutOfLimit:
      description: The user has ordered already.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [ORDER_OUT_OF_LIMIT]}
        message: {type: string, enum: [每个用户只能下一单]}
      additionalProperties: false
    AreaNotFound:
      description: There is no such area.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [AREA_NOT_FOUND]}
        message: {type: string, enum: [区域不存在]}
      additionalProperties: false
    SeatNotFound:
      description: One of the seats does not exist.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [SEAT_NOT_FOUND]}
        message: {type: string, enum: [座位不存在]}
      additionalProperties: false
    HoldNotFound:
      description: The hold never existed or was released; for DELETE, also if it was ordered.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [HOLD_NOT_FOUND]}
        message: {type: string, enum: [锁座记录不存在]}
      additionalProperties: false
    SeatTaken:
      description: One of the seats is held or sold, even by the caller.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [SEAT_TAKEN]}
        message: {type: string, enum: [座位已被占用]}
      additionalProperties: false
    HoldExpired:
      description: The hold has expired. The judge also accepts HOLD_NOT_FOUND.
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [HOLD_EXPIRED]}
        message: {type: string, enum: [锁座已过期]}
      additionalProperties: false
