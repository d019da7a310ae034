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
  /v1/orders/{reference}:
    put:
      operationId: registerOrder
      summary: Set what a payment with this reference must match
      description: |
        Replaces the earlier terms, and has the order's holds decided again. A payment that is already paid is adopted
        if it matches, and held if not.
        The same terms can be sent any number of times; once the order is paid, wholly or in part, other terms are a 409.
      parameters: [$ref: "#/components/parameters/NewReference"]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Terms"}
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
      parameters: [$ref: "#/components/parameters/Reference"]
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
    put:
      operationId: bindPayment
      summary: Bind a payment to an order
      description: |
        The payment's effects carry this reference, whatever reference the provider has, and the payment is watched
        even if no webhook comes. The order need not be registered. A paid payment is linked to its new order. It is a
        409 if it does not fit that order, or already pays another.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Binding"}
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
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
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
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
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
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
    post:
      operationId: retryPayment
      summary: Send a failed or refused effect again, and decide again
      description: |
        For an operator. It also reads again whatever was unreadable or ignored. It takes back no dismissal.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/release:
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
    post:
      operationId: releasePayment
      summary: Accept a payment despite its hold
      description: |
        For an operator. The payment is looked up again first, so the answer still shows the hold. It is a 409 if there
        is no hold, or if the reason is `refused`, `unreadable` or `not_followed`, which leave nothing to accept.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/dismiss:
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
    post:
      operationId: dismissPayment
      summary: Close a hold with no effect
      description: |
        For an operator. The shop is told nothing of what the hold withheld. It is a 409 if there is no hold.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/undismiss:
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
    post:
      operationId: undismissPayment
      summary: Take back a payment's dismissals
      description: |
        For an operator. A dismissed hold opens again if its cause is still there, and a dismissed effect is sent again
        unless later ones have made it untrue.
      requestBody: {$ref: "#/components/requestBodies/Action"}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/payments/{provider}/{payment_id}/skip:
    parameters: [$ref: "#/components/parameters/Provider", $ref: "#/components/parameters/PaymentId"]
    post:
      operationId: skipEffect
      summary: Give up on an effect, so that the next can go
      description: For an operator. It is safe to repeat. It is a 409 if the effect has been delivered.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [by, effect]
              properties:
                by: {$ref: "#/components/schemas/By"}
                note: {$ref: "#/components/schemas/Note"}
                effect: {type: string, description: The effect's `id`.}
      responses:
        "200": {$ref: "#/components/responses/Payment"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

webhooks:
  effect:
    post:
      operationId: receiveEffect
      summary: One change to a payment or a subscription, sent to `effects.url`
      description: |
        Signed by the Standard Webhooks scheme. An effect can come more than once, always with the same id and body, so
        record the id in the same transaction as the work. A payment's effects come in order. On EventBridge, this body
        is the event's detail.
      security: []
      parameters:
        - {name: webhook-id, in: header, required: true, description: The effect's `id`., schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, description: "This attempt's time, in Unix seconds.", schema: {type: string}}
        - {name: webhook-signature, in: header, required: true, description: "`v1,<base64>` for each secret, separated by spaces.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Effect"}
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

  requestBodies:
    Action:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [by]
            properties:
              by: {$ref: "#/components/schemas/By"}
              note: {$ref: "#/components/schemas/Note"}
              hold:
                type: [string, "null"]
                description: The `id` of the hold to act on. If the payment has another by now, or none, it is a 409.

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
    By: {type: string, pattern: '\S', description: Who is acting. The timeline keeps 60 characters.}
    Note: {type: [string, "null"], description: Why. The timeline keeps 200 characters.}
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
        kind: {anyOf: [$ref: "#/components/schemas/Kind", type: "null"], default: payment}
        partial: {type: [boolean, "null"], default: false, description: It is one share of a split payment.}

    Order:
      type: object
      required: [reference, registered, amount, currency, partial, paid, payments, timeline]
      properties:
        reference: {$ref: "#/components/schemas/Name"}
        registered: {type: boolean}
        amount: {anyOf: [$ref: "#/components/schemas/Amount", type: "null"]}
        currency: {anyOf: [$ref: "#/components/schemas/Currency", type: "null"]}
        partial: {type: boolean, description: Every payment of it is a share.}
        paid: {type: boolean, description: "A payment has fulfilled it, and has not been wholly refunded."}
        payments: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Payment"}}
        timeline: {$ref: "#/components/schemas/Timeline"}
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
        effects:
          type: array
          description: In order.
          items:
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
      type: object
      required: [id, type, timestamp, data]
      properties:
        id: {type: string, pattern: ^fx_, description: The idempotency key.}
        type: {$ref: "#/components/schemas/EffectType"}
        timestamp: {$ref: "#/components/schemas/Time", description: When it was decided.}
        data: {$ref: "#/components/schemas/EffectData"}
    EffectData:
      type: object
      description: A field that is not required is left out where it is not known.
      required: [provider, payment_id, reference, sequence, previous_status, amount, currency, confirmed_by, order_check, details]
      properties:
        provider: {type: string, description: "The provider, or `paylatch` from `paylatch doctor`, or `drill`."}
        payment_id: {$ref: "#/components/schemas/Name", description: "On `subscription.*`, the subscription's id."}
        reference: {anyOf: [$ref: "#/components/schemas/Name", type: "null"]}
        sequence: {type: integer, minimum: 1, description: Counts the effects of this payment or subscription.}
        previous_status: {$ref: "#/components/schemas/Status"}
        amount:
          description: |
            What was captured, or the change in what was refunded. Null where nobody states it, and on `subscription.*`.
          anyOf: [$ref: "#/components/schemas/Amount", type: "null"]
        currency: {anyOf: [$ref: "#/components/schemas/Currency", type: "null"]}
        confirmed_by: {$ref: "#/components/schemas/ConfirmedBy"}
        order_check: {$ref: "#/components/schemas/OrderCheck"}
        live: {type: boolean, description: "False for test money, and for whatever `dev`, `drill` and `doctor` send."}
        refunded_total: {$ref: "#/components/schemas/Amount", description: "On a refund or its failure: the figure to store."}
        reason: {$ref: "#/components/schemas/HoldReason", description: On `payment.held`.}
        detail: {type: string, description: "On `payment.held`, for a person."}
        customer: {type: string, description: The provider's id for the buyer.}
        subscription: {type: string, description: The provider's id for the subscription.}
        invoice: {type: string, description: The provider's id for the invoice.}
        account: {type: string, description: The provider's id for your account.}
        method: {type: string, description: "`card`, `pix`, `boleto`, or the provider's own word."}
        occurred_at: {$ref: "#/components/schemas/Time", description: "When it happened, by the provider's clock."}
        cause: {type: string, description: "The provider's code for a decline, a dispute or a warning."}
        respond_by: {$ref: "#/components/schemas/Time", description: The deadline for your answer to a dispute or an inquiry.}
        paid_until:
          $ref: "#/components/schemas/Time"
          description: The end of the subscription's period. Only on an effect that says that it is paid or active.
        details:
          type: object
          description: The provider's own fields. `test` is true on what `doctor` and `drill` send.
          additionalProperties: true
    TrackedEffect:
      type: object
      description: An effect, and how far it has got.
      required: [id, type, timestamp, data, state, failures]
      properties:
        id: {type: string}
        type: {$ref: "#/components/schemas/EffectType"}
        timestamp: {$ref: "#/components/schemas/Time"}
        data: {$ref: "#/components/schemas/EffectData"}
        state: {$ref: "#/components/schemas/DeliveryState"}
        failures: {type: integer, minimum: 0, description: Attempts that were not acknowledged.}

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
    EffectType:
      type: string
      description: |
        Only `payment.paid` and `payment.linked` mean "fulfil". The setting `effects.also` can leave some types out:
        its `attempts` stands for `payment.attempt_failed`, `warnings` for `payment.warning`, and `subscriptions` for
        `subscription.*`. None of those moves money.
      enum:
        - payment.authorized
        - payment.paid
        - payment.part_paid
        - payment.failed
        - payment.cancelled
        - payment.expired
        - payment.refunded
        - payment.refund_failed
        - payment.returned
        - payment.disputed
        - payment.dispute_won
        - payment.reversed
        - payment.held
        - payout.delivered
        - payout.failed
        - card_check.verified
        - card_check.failed
        - ping
        - payment.linked
        - payment.attempt_failed
        - payment.warning
        - subscription.activated
        - subscription.past_due
        - subscription.paused
        - subscription.ended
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
