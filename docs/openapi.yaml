openapi: 3.1.0
info:
  title: Paylatch merchant API
  version: "1"
  summary: Register orders, read and sync payments and subscriptions, and act on holds.
  description: |
    Path segments are percent-encoded. API Gateway decodes them early, so `{reference}` and `{payment_id}` can also be
    `-`, with the value in the query parameter of that name. Only that form is safe for `/`, `?`, `#` and `%`.

    Amounts are exact decimals in major units. A request's body is at most 16 KiB, and a field that is repeated, or
    that the route does not have, is a 400. Answers may gain fields and codes in later
    releases, so ignore those that you do not know.

    A path that is not here is a 404, and a method that its path does not have is a 405 with `Allow`. Both are problem
    documents. API Gateway answers 429 by itself, with a body of its own, when the stack's throttle is reached.
  license: {name: MIT OR Apache-2.0, identifier: MIT OR Apache-2.0}
servers:
  - {url: "http://127.0.0.1:8787", description: "`paylatch dev`. For a deployed stack, use its output `ApiUrl`."}
security:
  - token: []

paths:
  /v1/orders:
    get:
      operationId: listOrders
      summary: List the orders that were paid in a period
      description: |
        Each has its present totals, so that a shop can compare them with its own. An order belongs to the period if the
        shop was told of a payment for it that was made then, by the provider's clock. A renewal pays no order.

        A page can be short, or empty, and still have a cursor. No order is missed while payments change, though one
        that was paid a moment ago may not be there yet. An order with several payments can come again on a later page:
        keep the one with the highest `version`. After a deploy, the answer is 503 until the table is indexed.
      parameters:
        - {name: since, in: query, description: Only those paid at or after this., schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, description: Only those paid before this., schema: {$ref: "#/components/schemas/Time"}}
        - {name: cursor, in: query, description: "From the previous page, with the same period.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrderPage"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{reference}:
    put:
      operationId: registerOrder
      summary: Set what a payment with this reference must match
      description: |
        Replaces the earlier terms, and has the order's holds decided again. A payment that is already paid is adopted
        if it matches, and held if not.
        The same terms can be sent any number of times; once the order is paid, wholly or in part, other terms are a 409.
      parameters: [$ref: "#/components/parameters/NewReference", $ref: "#/components/parameters/ReferenceInQuery"]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Terms"}}}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/TooPrecise"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: getOrder
      summary: Read an order, and the payments with its reference
      description: An order that was never registered is found too, if a payment has its reference.
      parameters: [$ref: "#/components/parameters/Reference", $ref: "#/components/parameters/ReferenceInQuery"]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{reference}/payments/{provider}/{payment_id}:
    parameters:
      - $ref: "#/components/parameters/NewReference"
      - $ref: "#/components/parameters/Provider"
      - $ref: "#/components/parameters/PaymentId"
      - $ref: "#/components/parameters/ReferenceInQuery"
      - $ref: "#/components/parameters/PaymentIdInQuery"
    put:
      operationId: bindPayment
      summary: Bind a payment to an order
      description: |
        The payment's effects carry this reference, whatever reference the provider has, and the payment is watched
        even if no webhook comes. The order need not be registered. A paid payment is linked to its new order. It is a
        409 if it does not fit that order, or already pays another.
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Binding"}}}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/TooPrecise"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments:
    get:
      operationId: listPayments
      summary: List payments, newest change first
      description: |
        A page can be short, or empty, and still have a cursor. The list may lag a change by a moment. To list
        subscriptions, ask for one of their statuses, such as `active`.
      parameters:
        - {name: held, in: query, description: "If true, only those that wait for an operator.", schema: {type: boolean}}
        - {name: ignored, in: query, description: "If true, those that are ignored, in place of all others.", schema: {type: boolean}}
        - {name: reason, in: query, description: Only those held for this reason., schema: {$ref: "#/components/schemas/HoldReason"}}
        - {name: provider, in: query, schema: {$ref: "#/components/schemas/Provider"}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: since, in: query, description: Only those that last changed at or after this., schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, description: Only those that last changed before this., schema: {$ref: "#/components/schemas/Time"}}
        - {name: cursor, in: query, description: "From the previous page, with the same filters.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Page"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}:
    parameters: &payment-parameters
      - $ref: "#/components/parameters/Provider"
      - $ref: "#/components/parameters/PaymentId"
      - $ref: "#/components/parameters/PaymentIdInQuery"
    get:
      operationId: getPayment
      summary: Read a payment, with its effects and its timeline
      description: |
        A subscription is read in the same way, by its own id. Where the provider shows one sum under two ids, as
        Mercado Pago does for an order and its payment, either id gives the one that the effects carry.
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/sync:
    parameters: *payment-parameters
    post:
      operationId: syncPayment
      summary: Look a payment up and decide now
      description: |
        For the buyer's return page. It answers within 3 seconds, with `confirmed`, and the effects follow as usual.
        The payment need not be known yet. If it is not, and the lookup fails, the answer is 404 and nothing is stored.
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/retry:
    parameters: *payment-parameters
    post:
      operationId: retryPayment
      summary: Send a failed or refused effect again, and decide again
      description: |
        For an operator. It also reads again whatever was unreadable or ignored. It takes back no dismissal.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses: &operator-responses
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/release:
    parameters: *payment-parameters
    post:
      operationId: releasePayment
      summary: Accept a payment despite its hold
      description: |
        For an operator. The payment is looked up again first, so the answer still shows the hold. It is a 409 if there
        is no hold, or if the reason is `refused`, `unreadable` or `not_followed`, which leave nothing to accept.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}
      responses: *operator-responses

  /v1/payments/{provider}/{payment_id}/dismiss:
    parameters: *payment-parameters
    post:
      operationId: dismissPayment
      summary: Close a hold with no effect
      description: |
        For an operator. The shop is told nothing of what the hold withheld. It is a 409 if there is no hold.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses: *operator-responses

  /v1/payments/{provider}/{payment_id}/undismiss:
    parameters: *payment-parameters
    post:
      operationId: undismissPayment
      summary: Take back a payment's dismissals
      description: |
        For an operator. A dismissed hold opens again if its cause is still there, and a dismissed effect is sent again
        unless later ones have made it untrue.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses: *operator-responses

  /v1/payments/{provider}/{payment_id}/skip:
    parameters: *payment-parameters
    post:
      operationId: skipEffect
      summary: Give up on an effect, so that the next can go
      description: For an operator. It is safe to repeat. It is a 409 if the effect has been delivered.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Skip"}}}
      responses: *operator-responses

webhooks:
  effect:
    post:
      operationId: receiveEffect
      summary: One change to a payment or a subscription, sent to `effects.url`
      description: |
        Signed by the Standard Webhooks scheme. An effect can come more than once, always with the same id and body, so
        record the id in the same transaction as the work. A payment's effects come in order, but those of an order's
        several payments may not. On EventBridge this body is the event's detail, and on a queue it is the message.
      security: []
      parameters:
        - {name: webhook-id, in: header, required: true, description: The effect's `id`., schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, description: "This attempt's time, in Unix seconds.", schema: {type: string}}
        - {name: webhook-signature, in: header, required: true, description: "`v1,<base64>` for each secret, separated by spaces.", schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Effect"}}}
      responses:
        2XX: {description: "Done, now or earlier. Answer this to types that you do not handle, too."}
        "422":
          description: With this body, the payment is held for an operator. With any other, the effect is sent again.
          content:
            application/json:
              schema: {type: object, required: [refuse], properties: {refuse: {type: string, description: Why.}}}
        default: {description: "The effect is sent again later. `Retry-After` is honoured, and redirects are not followed."}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: One of `api.tokens` or `api.operator_tokens`. Retry, release, dismiss, undismiss and skip take only the latter.

  parameters:
    NewReference:
      {name: reference, in: path, required: true, description: At most 512 bytes., schema: {type: string, minLength: 1, maxLength: 512}}
    Reference: {name: reference, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    Provider: {name: provider, in: path, required: true, schema: {$ref: "#/components/schemas/Provider"}}
    PaymentId:
      {name: payment_id, in: path, required: true, description: "The id that the provider's lookup takes, or a subscription's.", schema: {$ref: "#/components/schemas/Name"}}
    ReferenceInQuery: {name: reference, in: query, description: Where the path has `-`., schema: {$ref: "#/components/schemas/Name"}}
    PaymentIdInQuery: {name: payment_id, in: query, description: Where the path has `-`., schema: {$ref: "#/components/schemas/Name"}}

  requestBodies:
    Action:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Action"}}}

  responses:
    Order:
      description: The order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Payment:
      description: The payment.
      content: {application/json: {schema: {$ref: "#/components/schemas/Payment"}}}
    Malformed:
      description: "`field` names what is malformed, missing or negative. Nothing changed."
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unauthorized:
      description: There is no valid token.
      headers: {WWW-Authenticate: {required: true, schema: {const: Bearer}}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Forbidden:
      description: The token is a shop's, and the route is for operators.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    NotFound:
      description: There is no such provider, payment or order.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Conflict:
      description: The request does not fit the state of the payment or the order. Nothing changed.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooLarge:
      description: The body is over 16 KiB.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooPrecise:
      description: The amount has more decimals than its ISO 4217 currency, zeros aside. Nothing changed.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unavailable:
      description: The table or a setting could not be used. The request is safe to send again.
      headers: {Retry-After: {required: true, schema: {type: string, pattern: "^[0-9]+$"}}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Operator:
      type: object
      required: [by]
      properties:
        by: {type: string, pattern: '\S', description: Who is acting. The timeline keeps 60 characters.}
        note: {type: [string, "null"], description: Why. The timeline keeps 200 characters.}
    Action:
      allOf: [$ref: "#/components/schemas/Operator"]
      properties:
        hold:
          type: [string, "null"]
          description: The `id` of the hold to act on. If the payment has another by now, or none, it is a 409.
    Release:
      allOf: [$ref: "#/components/schemas/Action"]
      properties:
        fulfil:
          type: [boolean, "null"]
          description: |
            With false, the order keeps the money and nothing is fulfilled: the effect is `payment.part_paid`. That is a
            409 for what pays no order, such as a renewal. With true, a second payment has its order fulfilled again.
            If it is left out, the same happens unless the payment only makes good a loss.
    Skip:
      allOf: [$ref: "#/components/schemas/Operator"]
      required: [effect]
      properties:
        effect: {type: string, description: The effect's `id`.}
    Terms:
      type: object
      additionalProperties: false
      required: [amount, currency]
      properties:
        amount: {$ref: "#/components/schemas/GivenAmount"}
        currency: {$ref: "#/components/schemas/GivenCurrency"}
        partial: {type: [boolean, "null"], default: false, description: Every payment of the order is a share.}
      examples: [{amount: "10.5", currency: USDT}]
    Binding:
      type: object
      description: A field that is null counts as left out.
      additionalProperties: false
      properties:
        amount:
          description: What this payment must be, even if no order is registered.
          anyOf: [$ref: "#/components/schemas/GivenAmount", type: "null"]
        currency:
          description: Only with `amount`, which needs it unless the order is registered.
          anyOf: [$ref: "#/components/schemas/GivenCurrency", type: "null"]
        kind: {anyOf: [$ref: "#/components/schemas/Kind", type: "null"], description: "`payment`, if it is left out."}
        partial: {type: [boolean, "null"], default: false, description: It is one share of a split payment.}

    Order:
      allOf: [$ref: "#/components/schemas/OrderState"]
      required: [reference, registered, amount, partial, paid, payments, subscriptions, timeline]
      properties:
        reference: {$ref: "#/components/schemas/Name"}
        registered: {type: boolean}
        amount: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"], description: "Its price, if it is registered."}
        partial: {type: boolean, description: Every payment of it is a share.}
        paid: {type: boolean, description: Its `status` is `paid`.}
        payments: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Payment"}}
        subscriptions: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Payment"}}
        timeline: {$ref: "#/components/schemas/Timeline"}
    OrderPage:
      type: object
      required: [orders, cursor]
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/ListedOrder"}}
        cursor: {type: [string, "null"], description: Null at the end.}
    ListedOrder:
      allOf: [$ref: "#/components/schemas/OrderState"]
      required: [reference, payment]
      properties:
        reference: {$ref: "#/components/schemas/Name"}
        payment:
          description: Where each payment with this reference is an order of its own, the one that this is.
          anyOf: [$ref: "#/components/schemas/PaymentKey", type: "null"]
    PaymentKey:
      type: object
      required: [provider, payment_id]
      properties:
        provider: {$ref: "#/components/schemas/Provider"}
        payment_id: {$ref: "#/components/schemas/Name"}
    Page:
      type: object
      required: [payments, cursor]
      properties:
        payments: {type: array, items: {$ref: "#/components/schemas/Payment"}}
        cursor: {type: [string, "null"], description: Null at the end.}
    Payment:
      type: object
      description: A payment, a payout, a card check or a subscription, as `kind` says.
      required: [provider, payment_id, kind, status, reference, amount, currency, refunded_total, hold, changed_at, due_at, effects, timeline]
      properties:
        provider: {$ref: "#/components/schemas/Provider"}
        payment_id: {$ref: "#/components/schemas/Name"}
        kind: {$ref: "#/components/schemas/Kind"}
        status: {$ref: "#/components/schemas/Status"}
        reference: {anyOf: [$ref: "#/components/schemas/Name", type: "null"]}
        amount:
          description: What was captured, or else what was asked for.
          anyOf: [$ref: "#/components/schemas/Amount", type: "null"]
        currency: {anyOf: [$ref: "#/components/schemas/Currency", type: "null"]}
        refunded_total: {$ref: "#/components/schemas/Amount"}
        hold: {anyOf: [$ref: "#/components/schemas/Hold", type: "null"]}
        ignored: {type: string, description: "Only in a list of those that are ignored: why."}
        watched: {$ref: "#/components/schemas/Preview"}
        changed_at: {$ref: "#/components/schemas/Time", description: "When its status, effects or holds last changed."}
        due_at:
          description: When it is next worked on, if ever.
          anyOf: [$ref: "#/components/schemas/Time", type: "null"]
        effects: {type: array, description: In order., items: {$ref: "#/components/schemas/TrackedEffect"}}
        timeline: {$ref: "#/components/schemas/Timeline"}
        confirmed: {type: boolean, description: "Only from a sync: whether its lookup succeeded."}
    Preview:
      type: object
      description: Only while the payment's account is watched. It is what the shop would have been told.
      required: [status, effects]
      properties:
        status: {$ref: "#/components/schemas/Status"}
        effects: {type: array, description: In order., items: {$ref: "#/components/schemas/ForeseenEffect"}}
    ForeseenEffect:
      type: object
      required: [type, amount]
      properties:
        type: {$ref: "#/components/schemas/EffectType"}
        amount: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"]}
        reason: {$ref: "#/components/schemas/HoldReason", description: On `payment.held`.}
    Hold:
      type: object
      required: [id, reason, detail]
      properties:
        id: {type: string, description: Names this hold and no later one.}
        reason: {$ref: "#/components/schemas/HoldReason"}
        detail: {type: string, description: For a person.}
        differences:
          type: array
          description: The values that disagree, if that is the reason.
          items:
            type: object
            required: [field, expected_by, expected, found_by, found]
            properties:
              field: {type: string, examples: [amount]}
              expected_by: {type: string, examples: [order]}
              expected: {type: string}
              found_by: {type: string, examples: [lookup]}
              found: {type: string}
    Timeline:
      type: array
      description: Oldest first. A long one loses its middle.
      items:
        type: object
        required: [at, step, text, times]
        properties:
          at: {$ref: "#/components/schemas/Time"}
          step: {$ref: "#/components/schemas/Step"}
          text: {type: string, description: For a person. The wording may change.}
          times: {type: integer, minimum: 1, description: How many times in a row.}

    Effect:
      description: |
        `type` says which of these it is. Act on `data.fulfil` and `data.order`, whatever the type: later releases may add
        types. The setting `effects.also` can leave out `payment.attempt_failed`, `payment.warning` and `subscription.*`.
      oneOf:
        [$ref: "#/components/schemas/PaymentAuthorized", $ref: "#/components/schemas/PaymentPaid",
         $ref: "#/components/schemas/PaymentPartPaid", $ref: "#/components/schemas/PaymentLinked",
         $ref: "#/components/schemas/PaymentFailed", $ref: "#/components/schemas/PaymentCancelled",
         $ref: "#/components/schemas/PaymentExpired", $ref: "#/components/schemas/PaymentRefunded",
         $ref: "#/components/schemas/PaymentRefundFailed", $ref: "#/components/schemas/PaymentReturned",
         $ref: "#/components/schemas/PaymentDisputed", $ref: "#/components/schemas/PaymentDisputeWon",
         $ref: "#/components/schemas/PaymentReversed", $ref: "#/components/schemas/PaymentHeld",
         $ref: "#/components/schemas/PaymentAttemptFailed", $ref: "#/components/schemas/PaymentWarning",
         $ref: "#/components/schemas/SubscriptionActivated", $ref: "#/components/schemas/SubscriptionPastDue",
         $ref: "#/components/schemas/SubscriptionPaused", $ref: "#/components/schemas/SubscriptionEnded",
         $ref: "#/components/schemas/SubscriptionChanged", $ref: "#/components/schemas/PayoutDelivered",
         $ref: "#/components/schemas/PayoutFailed", $ref: "#/components/schemas/CardCheckVerified",
         $ref: "#/components/schemas/CardCheckFailed", $ref: "#/components/schemas/OrderChanged",
         $ref: "#/components/schemas/Ping"]
      discriminator:
        propertyName: type
        mapping:
          payment.authorized: "#/components/schemas/PaymentAuthorized"
          payment.paid: "#/components/schemas/PaymentPaid"
          payment.part_paid: "#/components/schemas/PaymentPartPaid"
          payment.linked: "#/components/schemas/PaymentLinked"
          payment.failed: "#/components/schemas/PaymentFailed"
          payment.cancelled: "#/components/schemas/PaymentCancelled"
          payment.expired: "#/components/schemas/PaymentExpired"
          payment.refunded: "#/components/schemas/PaymentRefunded"
          payment.refund_failed: "#/components/schemas/PaymentRefundFailed"
          payment.returned: "#/components/schemas/PaymentReturned"
          payment.disputed: "#/components/schemas/PaymentDisputed"
          payment.dispute_won: "#/components/schemas/PaymentDisputeWon"
          payment.reversed: "#/components/schemas/PaymentReversed"
          payment.held: "#/components/schemas/PaymentHeld"
          payment.attempt_failed: "#/components/schemas/PaymentAttemptFailed"
          payment.warning: "#/components/schemas/PaymentWarning"
          subscription.activated: "#/components/schemas/SubscriptionActivated"
          subscription.past_due: "#/components/schemas/SubscriptionPastDue"
          subscription.paused: "#/components/schemas/SubscriptionPaused"
          subscription.ended: "#/components/schemas/SubscriptionEnded"
          subscription.changed: "#/components/schemas/SubscriptionChanged"
          payout.delivered: "#/components/schemas/PayoutDelivered"
          payout.failed: "#/components/schemas/PayoutFailed"
          card_check.verified: "#/components/schemas/CardCheckVerified"
          card_check.failed: "#/components/schemas/CardCheckFailed"
          order.changed: "#/components/schemas/OrderChanged"
          ping: "#/components/schemas/Ping"
    TrackedEffect:
      description: An effect as a payment lists it, and how far it has got. It is also a valid `Effect`.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data, state, failures]
      properties:
        type: {$ref: "#/components/schemas/EffectType"}
        data:
          anyOf:
            [$ref: "#/components/schemas/EffectData", $ref: "#/components/schemas/PaidData",
             $ref: "#/components/schemas/EndingData", $ref: "#/components/schemas/NoticeData",
             $ref: "#/components/schemas/RefundData", $ref: "#/components/schemas/ReturnData",
             $ref: "#/components/schemas/ReversalData", $ref: "#/components/schemas/HoldData",
             $ref: "#/components/schemas/PaymentData", $ref: "#/components/schemas/SubscriptionData"]
        state: {$ref: "#/components/schemas/DeliveryState"}
        failures: {type: integer, minimum: 0, description: Attempts that were not acknowledged.}
    Envelope:
      type: object
      required: [id, timestamp]
      properties:
        id: {type: string, pattern: ^fx_, description: The idempotency key.}
        timestamp: {$ref: "#/components/schemas/Time", description: When it was decided.}

    PaymentAuthorized:
      description: The money is reserved, and not yet captured.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.authorized}, data: {$ref: "#/components/schemas/PaymentData"}}
    PaymentPaid:
      description: The money that completes an order, or a renewal.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.paid}, data: {$ref: "#/components/schemas/PaidData"}}
    PaymentPartPaid:
      description: Any other money, such as a share or what makes good a loss.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.part_paid}, data: {$ref: "#/components/schemas/PaidData"}}
    PaymentLinked:
      description: A payment that was told as paid now pays this order. No further money has come.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.linked}, data: {$ref: "#/components/schemas/PaidData"}}
    OrderChanged:
      description: Money that you know of now counts differently toward its order. No money has moved.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: order.changed}, data: {$ref: "#/components/schemas/PaymentData"}}
    PaymentFailed:
      description: This payment was declined. Another may have paid the order.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.failed}, data: {$ref: "#/components/schemas/EndingData"}}
    PaymentCancelled:
      description: This payment was called off.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.cancelled}, data: {$ref: "#/components/schemas/EndingData"}}
    PaymentExpired:
      description: This payment's time ran out.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.expired}, data: {$ref: "#/components/schemas/EndingData"}}
    PaymentRefunded:
      description: The refunded total grew by `amount`.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.refunded}, data: {$ref: "#/components/schemas/RefundData"}}
    PaymentRefundFailed:
      description: The refunded total shrank by `amount`.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.refund_failed}, data: {$ref: "#/components/schemas/RefundData"}}
    PaymentReturned:
      description: It was paid and wholly refunded before the shop was told either.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.returned}, data: {$ref: "#/components/schemas/ReturnData"}}
    PaymentDisputed:
      description: A dispute opened.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.disputed}, data: {$ref: "#/components/schemas/NoticeData"}}
    PaymentDisputeWon:
      description: You won a dispute, and keep the money.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.dispute_won}, data: {$ref: "#/components/schemas/NoticeData"}}
    PaymentReversed:
      description: A lost dispute or a failed capture took money back.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.reversed}, data: {$ref: "#/components/schemas/ReversalData"}}
    PaymentHeld:
      description: A payment, a payout, a card check or a subscription waits for an operator.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.held}, data: {$ref: "#/components/schemas/HoldData"}}
    PaymentAttemptFailed:
      description: An attempt failed or a due date passed. No money has moved.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.attempt_failed}, data: {$ref: "#/components/schemas/NoticeData"}}
    PaymentWarning:
      description: The provider suspects fraud, or has an inquiry. No money has moved.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payment.warning}, data: {$ref: "#/components/schemas/NoticeData"}}
    SubscriptionActivated:
      description: It has begun, perhaps with a trial, or has recovered.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: subscription.activated}, data: {$ref: "#/components/schemas/SubscriptionData"}}
    SubscriptionPastDue:
      description: Its latest bill is unpaid, and may still be paid.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: subscription.past_due}, data: {$ref: "#/components/schemas/SubscriptionData"}}
    SubscriptionPaused:
      description: It is suspended, and may go on.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: subscription.paused}, data: {$ref: "#/components/schemas/SubscriptionData"}}
    SubscriptionEnded:
      description: It is over.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: subscription.ended}, data: {$ref: "#/components/schemas/SubscriptionData"}}
    SubscriptionChanged:
      description: Its plans, its period, its trial or its planned end have changed.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: subscription.changed}, data: {$ref: "#/components/schemas/SubscriptionData"}}
    PayoutDelivered:
      description: The recipient has the money.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payout.delivered}, data: {$ref: "#/components/schemas/EffectData"}}
    PayoutFailed:
      description: The payout was rejected.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: payout.failed}, data: {$ref: "#/components/schemas/EffectData"}}
    CardCheckVerified:
      description: The card is good.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: card_check.verified}, data: {$ref: "#/components/schemas/EffectData"}}
    CardCheckFailed:
      description: The card is not good.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: card_check.failed}, data: {$ref: "#/components/schemas/EffectData"}}
    Ping:
      description: A probe from `paylatch doctor` or `drill`.
      allOf: [$ref: "#/components/schemas/Envelope"]
      required: [type, data]
      properties: {type: {type: string, const: ping}, data: {$ref: "#/components/schemas/EffectData"}}

    EffectData:
      type: object
      description: What every effect says. Here and below, a field that is not required is left out where it is not known.
      required:
        [provider, payment_id, reference, sequence, previous_status, status, amount, currency, confirmed_by, order_check,
         live, fulfil, details]
      properties:
        provider: {type: string, description: "The provider, or `paylatch` from `paylatch doctor`, or `drill`."}
        payment_id: {$ref: "#/components/schemas/Name", description: "On `subscription.*`, the subscription's id."}
        reference: {anyOf: [$ref: "#/components/schemas/Name", type: "null"]}
        sequence: {type: integer, minimum: 1, description: Counts the effects of this payment or subscription.}
        previous_status: {$ref: "#/components/schemas/Status"}
        status: {$ref: "#/components/schemas/Status", description: That of the payment or the subscription after this effect.}
        amount:
          description: |
            What was captured, or the change in what was refunded. Null where nobody states it, and on `subscription.*`.
          anyOf: [$ref: "#/components/schemas/Amount", type: "null"]
        currency: {anyOf: [$ref: "#/components/schemas/Currency", type: "null"]}
        confirmed_by: {$ref: "#/components/schemas/ConfirmedBy"}
        order_check: {$ref: "#/components/schemas/OrderCheck"}
        live: {type: boolean, description: "False for test money, and for whatever `dev`, `drill` and `doctor` send."}
        fulfil:
          type: boolean
          description: |
            Fulfil the order that `reference` names, now. It is true once for an order, and again only after all of its
            money was refunded or if an operator says so. It is never true with no reference, or for a renewal.
        customer: {type: string, description: The provider's id for the buyer.}
        subscription: {type: string, description: The provider's id for the subscription.}
        invoice: {type: string, description: The provider's id for the invoice.}
        account: {type: string, description: The provider's id for your account.}
        method: {type: string, description: "`card`, `pix`, `boleto`, or the provider's own word."}
        occurred_at: {$ref: "#/components/schemas/Time", description: "When it happened, by the provider's clock."}
        details:
          type: object
          description: The provider's own fields. `test` is true on what `doctor` and `drill` send.
          additionalProperties: true
    PaymentData:
      allOf: [$ref: "#/components/schemas/EffectData"]
      properties:
        order: {$ref: "#/components/schemas/OrderState", description: Left out for a renewal or with no reference.}
    PaidData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      properties:
        paid_until: {$ref: "#/components/schemas/Time", description: The end of the subscription's period that this pays for.}
    EndingData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      properties:
        cause: {type: string, description: The provider's code for it.}
    NoticeData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      properties:
        cause: {type: string, description: "The provider's code for the decline, the dispute or the warning."}
        respond_by: {$ref: "#/components/schemas/Time", description: The deadline for your answer to a dispute or an inquiry.}
    RefundData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      required: [refunded_total]
      properties:
        refunded_total: {$ref: "#/components/schemas/Amount", description: This payment's. Store it instead of adding up amounts.}
    ReturnData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      properties:
        refunded_total: {$ref: "#/components/schemas/Amount"}
    ReversalData:
      allOf: [$ref: "#/components/schemas/NoticeData"]
      properties:
        refunded_total: {$ref: "#/components/schemas/Amount", description: Only if the shop was never told of the money.}
    HoldData:
      allOf: [$ref: "#/components/schemas/PaymentData"]
      required: [reason, detail]
      properties:
        reason: {$ref: "#/components/schemas/HoldReason"}
        detail: {type: string, description: For a person.}
    SubscriptionData:
      description: The subscription's whole state, as far as the provider gives it. Its money comes as `payment.*`.
      allOf: [$ref: "#/components/schemas/EffectData"]
      properties:
        plans: {type: array, items: {$ref: "#/components/schemas/Plan"}}
        paid_until: {$ref: "#/components/schemas/Time", description: The end of the period that is paid for.}
        trial_until: {$ref: "#/components/schemas/Time", description: The end of its trial.}
        cancel_at: {$ref: "#/components/schemas/Time", description: When it is set to end.}
    Plan:
      type: object
      required: [id, quantity]
      properties:
        id: {type: string, description: The provider's id for the price or the plan.}
        quantity: {type: integer, minimum: 0}
    OrderState:
      type: object
      description: |
        An order over all of its payments. Keep the one with the highest `version`. The totals count the money that the
        order took, so a held payment is not in them. They are null if an amount is unknown.
      required: [status, paid_total, refunded_total, lost_total, currency, version]
      properties:
        status: {$ref: "#/components/schemas/OrderStatus"}
        paid_total: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"]}
        refunded_total: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"]}
        lost_total: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"], description: Taken by chargebacks and the like.}
        currency: {anyOf: [$ref: "#/components/schemas/Currency", type: "null"]}
        version: {type: integer, minimum: 0}

    Problem:
      type: object
      description: RFC 9457.
      required: [type, title, status, detail]
      properties:
        type: {const: "about:blank"}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: For a person. The wording may change.}
        field: {type: string, description: "The field, parameter or path segment at fault, or `body`."}

    GivenAmount:
      description: |
        Under 10¹⁸, not negative, with up to 18 decimals. A number is read from its digits, exactly, but your own JSON
        library may have rounded it: prefer a string.
      anyOf:
        - {type: string, pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$', maxLength: 80}
        - {type: number, minimum: 0, exclusiveMaximum: 1000000000000000000}
    GivenCurrency: {type: string, pattern: "^[A-Za-z0-9._-]{2,16}$", description: "An ISO 4217 code or a token's, in either case."}
    Amount: {type: string, pattern: '^[0-9]{1,18}(\.[0-9]{1,18})?$', examples: ["10.5"]}
    Currency: {type: string, pattern: "^[A-Z0-9._-]{2,16}$", examples: [USDT]}
    Name: {type: string, minLength: 1, maxLength: 4096, description: "Any text of up to 4096 bytes, kept exactly."}
    Time: {type: string, format: date-time}
    Provider: {type: string, pattern: "^(yoobank|hiboupay|inyo|stripe|mercadopago|adyen|asaas|paypal|mollie|square|razorpay|paystack|woovi|custom)(-[a-z0-9]{1,20})?$"}
    Kind:
      type: string
      description: A subscription moves no money. Each of its bills is paid by a payment of its own.
      enum: [payment, payout, card_check, subscription]
    Status:
      type: string
      description: |
        `paid` is also a delivered payout, a verified card and a partly refunded payment. A payment whose `payment.paid`
        is withheld never shows it. A subscription is `pending` until it starts, and then has one of the last four.
      enum:
        [pending, action_required, authorized, paid, failed, cancelled, expired, refunded, disputed, reversed,
         active, past_due, paused, ended]
    OrderStatus:
      type: string
      description: |
        `paid` is also after a partial refund, and `refunded` is when all of the money went back. `reversed` is when a
        chargeback or the like has left the order short of its price.
      enum: [unpaid, part_paid, paid, refunded, reversed]
    EffectType:
      type: string
      enum:
        [payment.authorized, payment.paid, payment.part_paid, payment.linked, payment.failed, payment.cancelled,
         payment.expired, payment.refunded, payment.refund_failed, payment.returned, payment.disputed,
         payment.dispute_won, payment.reversed, payment.held, payment.attempt_failed, payment.warning,
         subscription.activated, subscription.past_due, subscription.paused, subscription.ended, subscription.changed,
         payout.delivered, payout.failed, card_check.verified, card_check.failed, order.changed, ping]
    ConfirmedBy: {type: string, enum: [lookup, webhook, operator]}
    OrderCheck:
      type: string
      description: |
        `renewal` is a later payment of a subscription, once it is paid. It has the subscription's reference, and does
        not pay that order again.
      enum: [matched, unregistered, amount_unknown, overridden, renewal]
    HoldReason:
      type: string
      enum:
        [mismatch, order_already_paid, order_mismatch, order_missing, not_configured, unconfirmed, unreadable, refused,
         takeover, not_followed]
    DeliveryState: {type: string, enum: [pending, delivered, refused, dismissed]}
    Step: {type: string, enum: [notification, lookup, decision, delivery, order, operator]}
