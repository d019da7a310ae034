AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Paylatch turns payment webhooks into one confirmed business effect for each change to a payment.

# Between ">>> Each provider" and "<<<", the first provider's lines are the pattern for the others'. After a change to
# them or to the registry, run: PAYLATCH_GENERATE=1 cargo test --workspace generated
#
# No secret passes through this template. CloudFormation can neither create a SecureString nor resolve one into a
# function's environment, so the functions read theirs from SSM, where `paylatch config push` puts them.
Parameters:
  # >>> Each provider
  EnableYooBank:
    Description: Receive YooBank's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  EnableHibouPay:
    Description: Receive HibouPay's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  EnableInyo:
    Description: Receive Inyo's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  EnableStripe:
    Description: Receive Stripe's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableMercadoPago:
    Description: Receive Mercado Pago's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableAdyen:
    Description: Receive Adyen's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableAsaas:
    Description: Receive Asaas's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnablePayPal:
    Description: Receive PayPal's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableMollie:
    Description: Receive Mollie's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableSquare:
    Description: Receive Square's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableRazorpay:
    Description: Receive Razorpay's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnablePaystack:
    Description: Receive Paystack's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableWoovi:
    Description: Receive Woovi's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableCustom:
    Description: Receive each described provider's webhooks.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  # <<<
  EnableEventBridge:
    Description: Deliver effects to a new EventBridge bus, with an archive, instead of over HTTP.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableEffectQueue:
    Description: Deliver effects to a new SQS FIFO queue instead of over HTTP, for a shop with no public endpoint.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableConsole:
    Description: Serve the console to your team, behind OpenID Connect. Give `sam build` the same value, or it is not built.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  Architecture:
    Description: Give `sam build` the same value, or the binaries will not start.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  AlarmEmail:
    Description: An address to subscribe to the alarms. AWS asks it to confirm. Leave it empty only if you subscribe another way.
    Type: String
    AllowedPattern: ^$|^[^@\s]+@[^@\s]+$
    ConstraintDescription: must be an e-mail address, or empty
    Default: ""
  LogRetentionDays:
    Description: How long the functions' logs are kept.
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Default: 30
  LogLevel:
    Description: The least severe level that is logged.
    Type: String
    AllowedValues: [error, warn, info]
    Default: info
  ThrottleRate:
    Description: Requests a second that each route accepts before it answers 429.
    Type: Number
    MinValue: 1
    Default: 100
  ThrottleBurst:
    Description: Requests that each route accepts in a burst.
    Type: Number
    MinValue: 1
    Default: 200
  ConsumerMaximumConcurrency:
    Description: Consumers that run at once, each with up to 10 payments. This bounds the load on providers and the shop.
    Type: Number
    AllowedValues: [2, 5, 10, 20, 50, 100, 200, 500, 1000]
    Default: 5
  IndexKeys:
    Description: >-
      Raise it for more than 500 payments a second at one account. Each step doubles that limit, and the queries that a
      sweep and a list make. Lowering it later is safe, and saves nothing.
    Type: Number
    AllowedValues: [1, 2, 4, 8, 16]
    Default: 1
  DomainName:
    Description: A host name of yours for the webhooks and the API, so that their URLs can outlive the stack. Optional.
    Type: String
    AllowedPattern: ^$|^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*[a-z0-9]$
    ConstraintDescription: must be a host name in lower case, such as pay.example.com, or empty
    Default: ""
  CertificateArn:
    Description: An issued ACM certificate for DomainName, in the stack's region.
    Type: String
    AllowedPattern: ^$|^arn:[a-z-]+:acm:[a-z0-9-]+:[0-9]{12}:certificate/.+$
    ConstraintDescription: must be the ARN of an ACM certificate, or empty
    Default: ""
  ExistingTable:
    Description: >-
      The name of a restored table, or of an earlier stack's, to use instead of a new one. Changing or clearing this
      makes the stack forget what the shop was told. See docs/runbook.md#restoring-the-table
    Type: String
    AllowedPattern: ^$|^[A-Za-z0-9_.-]{3,255}$
    ConstraintDescription: must be the name of a table, not its ARN, or empty
    Default: ""

Rules:
  OneDestination:
    RuleCondition: !Equals [!Ref EnableEffectQueue, "true"]
    Assertions:
      - Assert: !Equals [!Ref EnableEventBridge, "false"]
        AssertDescription: Effects have one destination. Choose EnableEffectQueue or EnableEventBridge.
  DomainHasCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs a CertificateArn.

Mappings:
  # A Ref to a number is a string. AWS converts it; ministack, where the tests deploy this, stops polling the queue.
  Integers:
    Concurrency: {"2": 2, "5": 5, "10": 10, "20": 20, "50": 50, "100": 100, "200": 200, "500": 500, "1000": 1000}

Conditions:
  # >>> Each provider
  HasYooBank: !Equals [!Ref EnableYooBank, "true"]
  HasHibouPay: !Equals [!Ref EnableHibouPay, "true"]
  HasInyo: !Equals [!Ref EnableInyo, "true"]
  HasStripe: !Equals [!Ref EnableStripe, "true"]
  HasMercadoPago: !Equals [!Ref EnableMercadoPago, "true"]
  HasAdyen: !Equals [!Ref EnableAdyen, "true"]
  HasAsaas: !Equals [!Ref EnableAsaas, "true"]
  HasPayPal: !Equals [!Ref EnablePayPal, "true"]
  HasMollie: !Equals [!Ref EnableMollie, "true"]
  HasSquare: !Equals [!Ref EnableSquare, "true"]
  HasRazorpay: !Equals [!Ref EnableRazorpay, "true"]
  HasPaystack: !Equals [!Ref EnablePaystack, "true"]
  HasWoovi: !Equals [!Ref EnableWoovi, "true"]
  HasCustom: !Equals [!Ref EnableCustom, "true"]
  # <<<
  HasEventBridge: !Equals [!Ref EnableEventBridge, "true"]
  HasEffectQueue: !Equals [!Ref EnableEffectQueue, "true"]
  HasConsole: !Equals [!Ref EnableConsole, "true"]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasOwnTable: !Equals [!Ref ExistingTable, ""]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 10
    Environment:
      Variables:
        PAYLATCH_TABLE: !If [HasOwnTable, !Ref Table, !Ref ExistingTable]
        PAYLATCH_INDEX_KEYS: !Ref IndexKeys
        PAYLATCH_QUEUE_URL: !Ref Queue
        PAYLATCH_PARAMETERS: !Sub /paylatch/${AWS::StackName}
        PAYLATCH_STACK: !Ref AWS::StackName
        RUST_LOG: !Ref LogLevel

Resources:
  # ---- Storage

  # The only record of which effects were decided: a stack on a fresh table would decide them again. So it outlives
  # the stack, unless the first create is rolled back, when each attempt would leave an empty table behind.
  Table:
    Type: AWS::DynamoDB::Table
    Condition: HasOwnTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_lane, AttributeType: S}
        - {AttributeName: due_at, AttributeType: S}
        - {AttributeName: list_group, AttributeType: S}
        - {AttributeName: list_at, AttributeType: S}
        - {AttributeName: flag, AttributeType: S}
        - {AttributeName: flag_at, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema: [{AttributeName: due_lane, KeyType: HASH}, {AttributeName: due_at, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: listed
          KeySchema: [{AttributeName: list_group, KeyType: HASH}, {AttributeName: list_at, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: flagged
          KeySchema: [{AttributeName: flag, KeyType: HASH}, {AttributeName: flag_at, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180 # Six times the consumer's timeout, which leaves Lambda room to retry when throttled.
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}
  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600, SqsManagedSseEnabled: true}

  # How `paylatch --stack NAME` finds everything else, with no right to read CloudFormation.
  StackParameter:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /paylatch/${AWS::StackName}/stack
      Type: String
      Value: !Sub
        - >-
          {"v":1,"table":"${TableName}","queue_url":"${Queue}","dead_letter_queue_url":"${DeadLetterQueue}",
          "url":"${Url}","alarm_topic":"${AlarmTopic}","event_bus":"${Bus}","effect_queue_url":"${EffectQueueUrl}",
          "architecture":"${Architecture}","providers":"${Providers}","console":"${EnableConsole}"}
        - TableName: !If [HasOwnTable, !Ref Table, !Ref ExistingTable]
          Url: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
          Bus: !If [HasEventBridge, !Ref EventBus, ""]
          EffectQueueUrl: !If [HasEffectQueue, !Ref EffectQueue, ""]
          Providers: !Join
            - ","
            -
              # >>> Each provider
              - !If [HasYooBank, yoobank, ""]
              - !If [HasHibouPay, hiboupay, ""]
              - !If [HasInyo, inyo, ""]
              - !If [HasStripe, stripe, ""]
              - !If [HasMercadoPago, mercadopago, ""]
              - !If [HasAdyen, adyen, ""]
              - !If [HasAsaas, asaas, ""]
              - !If [HasPayPal, paypal, ""]
              - !If [HasMollie, mollie, ""]
              - !If [HasSquare, square, ""]
              - !If [HasRazorpay, razorpay, ""]
              - !If [HasPaystack, paystack, ""]
              - !If [HasWoovi, woovi, ""]
              - !If [HasCustom, custom, ""]
              # <<<

  # ---- Gateway

  # Routes take any method, so that the function itself answers 405.
  Gateway:
    Type: AWS::ApiGatewayV2::Api
    Properties: {Name: !Ref "AWS::StackName", ProtocolType: HTTP}
  GatewayStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ThrottleRate, ThrottlingBurstLimit: !Ref ThrottleBurst}
      # Anyone can ask for the console's sign-in, and must not use up the concurrency that the receivers need.
      # The Ref has the route made before its settings.
      Description: !If [HasConsole, !Ref ConsolePagesRoute, !Ref AWS::NoValue]
      RouteSettings: !If
        - HasConsole
        - {"ANY /console/{proxy+}": {ThrottlingRateLimit: 10, ThrottlingBurstLimit: 30}}
        - !Ref AWS::NoValue

  # The gateway's own address keeps working, since providers that were given it go on calling it.
  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    # The linter tries the certificate's empty default, which the rule DomainHasCertificate keeps from getting here.
    Metadata: {cfn-lint: {config: {ignore_checks: [W1030]}}}
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]
  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: {ApiId: !Ref Gateway, DomainName: !Ref Domain, Stage: !Ref GatewayStage}

  # ---- Receivers: the same resources for each provider

  # A receiver faces the internet. Its role reads no secret but its own, and reaches no order and no other provider's
  # payment. Within its own provider's partitions it can still overwrite any item, a payment included, and read one whose
  # key it knows: IAM has no condition on sort keys, and a put returns the item in its way, which is how a receiver
  # tells that a repeated webhook needs no more work. A condition on `dynamodb:ReturnValues` could refuse every such put.
  # Each role narrows this grant with a Deny. An update changes this policy before the roles, so moving the grant to
  # them would leave a running stack's webhooks failing in between.
  # Here and below, `SendMessage*` is one action on AWS, batches included. ministack counts a batch as another.
  ReceiverPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:PutItem
            Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            Condition: {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": ["pay#*"]}}
          - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Queue.Arn}

  # >>> Each provider
  YooBankFunction:
    Type: AWS::Serverless::Function
    Condition: HasYooBank
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref YooBankLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: yoobank}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/yoobank/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/yoobank-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#yoobank#*", "pay#yoobank-*"]}}
  YooBankLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasYooBank
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  YooBankIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasYooBank
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt YooBankFunction.Arn
      PayloadFormatVersion: "2.0"
  YooBankRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasYooBank
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/yoobank, Target: !Sub "integrations/${YooBankIntegration}"}
  YooBankAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasYooBank
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/yoobank/{label}", Target: !Sub "integrations/${YooBankIntegration}"}
  YooBankPermission:
    Type: AWS::Lambda::Permission
    Condition: HasYooBank
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref YooBankFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/yoobank*

  HibouPayFunction:
    Type: AWS::Serverless::Function
    Condition: HasHibouPay
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref HibouPayLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: hiboupay}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/hiboupay/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/hiboupay-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#hiboupay#*", "pay#hiboupay-*"]}}
  HibouPayLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasHibouPay
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  HibouPayIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasHibouPay
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt HibouPayFunction.Arn
      PayloadFormatVersion: "2.0"
  HibouPayRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasHibouPay
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/hiboupay, Target: !Sub "integrations/${HibouPayIntegration}"}
  HibouPayAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasHibouPay
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/hiboupay/{label}", Target: !Sub "integrations/${HibouPayIntegration}"}
  HibouPayPermission:
    Type: AWS::Lambda::Permission
    Condition: HasHibouPay
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref HibouPayFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/hiboupay*

  InyoFunction:
    Type: AWS::Serverless::Function
    Condition: HasInyo
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref InyoLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: inyo}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/inyo/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/inyo-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#inyo#*", "pay#inyo-*"]}}
  InyoLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasInyo
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  InyoIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasInyo
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt InyoFunction.Arn
      PayloadFormatVersion: "2.0"
  InyoRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasInyo
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/inyo, Target: !Sub "integrations/${InyoIntegration}"}
  InyoAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasInyo
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/inyo/{label}", Target: !Sub "integrations/${InyoIntegration}"}
  InyoPermission:
    Type: AWS::Lambda::Permission
    Condition: HasInyo
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref InyoFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/inyo*

  StripeFunction:
    Type: AWS::Serverless::Function
    Condition: HasStripe
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref StripeLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: stripe}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/stripe/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/stripe-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#stripe#*", "pay#stripe-*"]}}
  StripeLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasStripe
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  StripeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasStripe
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt StripeFunction.Arn
      PayloadFormatVersion: "2.0"
  StripeRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasStripe
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/stripe, Target: !Sub "integrations/${StripeIntegration}"}
  StripeAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasStripe
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/stripe/{label}", Target: !Sub "integrations/${StripeIntegration}"}
  StripePermission:
    Type: AWS::Lambda::Permission
    Condition: HasStripe
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref StripeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/stripe*

  MercadoPagoFunction:
    Type: AWS::Serverless::Function
    Condition: HasMercadoPago
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref MercadoPagoLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: mercadopago}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/mercadopago/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/mercadopago-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#mercadopago#*", "pay#mercadopago-*"]}}
  MercadoPagoLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasMercadoPago
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  MercadoPagoIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasMercadoPago
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt MercadoPagoFunction.Arn
      PayloadFormatVersion: "2.0"
  MercadoPagoRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMercadoPago
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/mercadopago, Target: !Sub "integrations/${MercadoPagoIntegration}"}
  MercadoPagoAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMercadoPago
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/mercadopago/{label}", Target: !Sub "integrations/${MercadoPagoIntegration}"}
  MercadoPagoPermission:
    Type: AWS::Lambda::Permission
    Condition: HasMercadoPago
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref MercadoPagoFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/mercadopago*

  AdyenFunction:
    Type: AWS::Serverless::Function
    Condition: HasAdyen
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref AdyenLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: adyen}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/adyen/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/adyen-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#adyen#*", "pay#adyen-*"]}}
  AdyenLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasAdyen
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  AdyenIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasAdyen
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt AdyenFunction.Arn
      PayloadFormatVersion: "2.0"
  AdyenRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasAdyen
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/adyen, Target: !Sub "integrations/${AdyenIntegration}"}
  AdyenAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasAdyen
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/adyen/{label}", Target: !Sub "integrations/${AdyenIntegration}"}
  AdyenPermission:
    Type: AWS::Lambda::Permission
    Condition: HasAdyen
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref AdyenFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/adyen*

  AsaasFunction:
    Type: AWS::Serverless::Function
    Condition: HasAsaas
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref AsaasLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: asaas}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/asaas/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/asaas-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#asaas#*", "pay#asaas-*"]}}
  AsaasLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasAsaas
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  AsaasIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasAsaas
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt AsaasFunction.Arn
      PayloadFormatVersion: "2.0"
  AsaasRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasAsaas
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/asaas, Target: !Sub "integrations/${AsaasIntegration}"}
  AsaasAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasAsaas
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/asaas/{label}", Target: !Sub "integrations/${AsaasIntegration}"}
  AsaasPermission:
    Type: AWS::Lambda::Permission
    Condition: HasAsaas
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref AsaasFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/asaas*

  PayPalFunction:
    Type: AWS::Serverless::Function
    Condition: HasPayPal
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref PayPalLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: paypal}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/paypal/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/paypal-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#paypal#*", "pay#paypal-*"]}}
  PayPalLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasPayPal
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  PayPalIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasPayPal
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt PayPalFunction.Arn
      PayloadFormatVersion: "2.0"
  PayPalRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPayPal
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/paypal, Target: !Sub "integrations/${PayPalIntegration}"}
  PayPalAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPayPal
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/paypal/{label}", Target: !Sub "integrations/${PayPalIntegration}"}
  PayPalPermission:
    Type: AWS::Lambda::Permission
    Condition: HasPayPal
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PayPalFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/paypal*

  MollieFunction:
    Type: AWS::Serverless::Function
    Condition: HasMollie
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref MollieLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: mollie}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/mollie/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/mollie-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#mollie#*", "pay#mollie-*"]}}
  MollieLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasMollie
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  MollieIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasMollie
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt MollieFunction.Arn
      PayloadFormatVersion: "2.0"
  MollieRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMollie
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/mollie, Target: !Sub "integrations/${MollieIntegration}"}
  MollieAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMollie
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/mollie/{label}", Target: !Sub "integrations/${MollieIntegration}"}
  MolliePermission:
    Type: AWS::Lambda::Permission
    Condition: HasMollie
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref MollieFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/mollie*

  SquareFunction:
    Type: AWS::Serverless::Function
    Condition: HasSquare
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref SquareLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: square}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/square/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/square-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#square#*", "pay#square-*"]}}
  SquareLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasSquare
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  SquareIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasSquare
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt SquareFunction.Arn
      PayloadFormatVersion: "2.0"
  SquareRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasSquare
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/square, Target: !Sub "integrations/${SquareIntegration}"}
  SquareAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasSquare
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/square/{label}", Target: !Sub "integrations/${SquareIntegration}"}
  SquarePermission:
    Type: AWS::Lambda::Permission
    Condition: HasSquare
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref SquareFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/square*

  RazorpayFunction:
    Type: AWS::Serverless::Function
    Condition: HasRazorpay
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref RazorpayLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: razorpay}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/razorpay/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/razorpay-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#razorpay#*", "pay#razorpay-*"]}}
  RazorpayLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasRazorpay
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  RazorpayIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasRazorpay
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt RazorpayFunction.Arn
      PayloadFormatVersion: "2.0"
  RazorpayRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasRazorpay
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/razorpay, Target: !Sub "integrations/${RazorpayIntegration}"}
  RazorpayAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasRazorpay
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/razorpay/{label}", Target: !Sub "integrations/${RazorpayIntegration}"}
  RazorpayPermission:
    Type: AWS::Lambda::Permission
    Condition: HasRazorpay
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RazorpayFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/razorpay*

  PaystackFunction:
    Type: AWS::Serverless::Function
    Condition: HasPaystack
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref PaystackLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: paystack}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/paystack/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/paystack-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#paystack#*", "pay#paystack-*"]}}
  PaystackLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasPaystack
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  PaystackIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasPaystack
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt PaystackFunction.Arn
      PayloadFormatVersion: "2.0"
  PaystackRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPaystack
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/paystack, Target: !Sub "integrations/${PaystackIntegration}"}
  PaystackAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasPaystack
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/paystack/{label}", Target: !Sub "integrations/${PaystackIntegration}"}
  PaystackPermission:
    Type: AWS::Lambda::Permission
    Condition: HasPaystack
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref PaystackFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/paystack*

  WooviFunction:
    Type: AWS::Serverless::Function
    Condition: HasWoovi
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref WooviLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: woovi}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/woovi/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/woovi-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#woovi#*", "pay#woovi-*"]}}
  WooviLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasWoovi
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  WooviIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasWoovi
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt WooviFunction.Arn
      PayloadFormatVersion: "2.0"
  WooviRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasWoovi
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/woovi, Target: !Sub "integrations/${WooviIntegration}"}
  WooviAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasWoovi
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/woovi/{label}", Target: !Sub "integrations/${WooviIntegration}"}
  WooviPermission:
    Type: AWS::Lambda::Permission
    Condition: HasWoovi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref WooviFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/woovi*

  CustomFunction:
    Type: AWS::Serverless::Function
    Condition: HasCustom
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: receiver}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref CustomLogs}
      Environment: {Variables: {PAYLATCH_PROVIDER: custom}}
      Policies:
        - !Ref ReceiverPolicy
        - Statement:
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/custom/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/custom-*/webhook
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - Effect: Deny
              Action: dynamodb:PutItem
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
              Condition: {"ForAnyValue:StringNotLike": {"dynamodb:LeadingKeys": ["pay#custom#*", "pay#custom-*"]}}
  CustomLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasCustom
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  CustomIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasCustom
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt CustomFunction.Arn
      PayloadFormatVersion: "2.0"
  CustomRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasCustom
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /webhooks/custom, Target: !Sub "integrations/${CustomIntegration}"}
  CustomAccountsRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasCustom
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /webhooks/custom/{label}", Target: !Sub "integrations/${CustomIntegration}"}
  CustomPermission:
    Type: AWS::Lambda::Permission
    Condition: HasCustom
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref CustomFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/webhooks/custom*

  # <<<
  # ---- Consumer

  ConsumerFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: consumer}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref ConsumerLogs}
      Timeout: 30
      # The consumer sends to its own queue, and bounds those hops itself. Lambda would cut the chain after about 16,
      # on one count that all the payments of a batch share.
      RecursiveLoop: Allow
      Environment:
        Variables:
          PAYLATCH_CONSUMERS: !Ref ConsumerMaximumConcurrency
          PAYLATCH_EVENT_BUS: !If [HasEventBridge, !Ref EventBus, ""]
          PAYLATCH_EFFECT_QUEUE_URL: !If [HasEffectQueue, !Ref EffectQueue, ""]
      Policies:
        - Statement:
            - Effect: Allow
              Action: ["dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:Query"]
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            - Effect: Allow
              Action: ["sqs:SendMessage*", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
              Resource: !GetAtt Queue.Arn
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/*/reconcile
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/effects
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/orders
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/timing
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
            - !If
              - HasEventBridge
              - {Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt EventBus.Arn}
              - !Ref AWS::NoValue
            - !If
              - HasEffectQueue
              - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt EffectQueue.Arn}
              - !Ref AWS::NoValue
  ConsumerLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  # Not a SAM event, which would let the role read every queue in the account.
  ConsumerMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt Queue.Arn
      FunctionName: !Ref ConsumerFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Reserved concurrency would fail to deploy on a new account, and its throttling uses up receive counts.
      ScalingConfig: {MaximumConcurrency: !FindInMap [Integers, Concurrency, !Ref ConsumerMaximumConcurrency]}

  # PutEvents reports success for a bus that does not exist, so the stack makes its own and takes no name.
  EventBus:
    Type: AWS::Events::EventBus
    Condition: HasEventBridge
    Properties: {Name: !Sub "${AWS::StackName}-effects"}
  # An effect that no rule matched can be replayed from here.
  EventArchive:
    Type: AWS::Events::Archive
    Condition: HasEventBridge
    Properties: {SourceArn: !GetAtt EventBus.Arn, RetentionDays: 90}

  # Each payment is a message group, so one that the shop fails on holds up no other.
  EffectQueue:
    Type: AWS::SQS::Queue
    Condition: HasEffectQueue
    Properties:
      FifoQueue: true
      # Without these two, the whole queue takes 300 sends a second.
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      VisibilityTimeout: 60
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
      # A dead letter lets its payment's later effects overtake it, so an effect is tried for over 16 hours first.
      RedrivePolicy: {deadLetterTargetArn: !GetAtt EffectDeadLetterQueue.Arn, maxReceiveCount: 1000}
  EffectDeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: HasEffectQueue
    Properties: {FifoQueue: true, MessageRetentionPeriod: 1209600, SqsManagedSseEnabled: true}

  # ---- Sweeper

  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: sweeper}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref SweeperLogs}
      Timeout: 50
      Environment:
        Variables:
          PAYLATCH_ALARM_TOPIC: !Ref AlarmTopic
          PAYLATCH_PROVIDERS: !Join
            - ","
            -
              # >>> Each provider
              - !If [HasYooBank, yoobank, ""]
              - !If [HasHibouPay, hiboupay, ""]
              - !If [HasInyo, inyo, ""]
              - !If [HasStripe, stripe, ""]
              - !If [HasMercadoPago, mercadopago, ""]
              - !If [HasAdyen, adyen, ""]
              - !If [HasAsaas, asaas, ""]
              - !If [HasPayPal, paypal, ""]
              - !If [HasMollie, mollie, ""]
              - !If [HasSquare, square, ""]
              - !If [HasRazorpay, razorpay, ""]
              - !If [HasPaystack, paystack, ""]
              - !If [HasWoovi, woovi, ""]
              - !If [HasCustom, custom, ""]
              # <<<
      Policies:
        - Statement:
            # It scans once, to index what earlier releases stored.
            - Effect: Allow
              Action: ["dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"]
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            - Effect: Allow
              Action: dynamodb:Query
              Resource:
                - !If [HasOwnTable, !Sub "${Table.Arn}/index/due", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/due"]
                - !If [HasOwnTable, !Sub "${Table.Arn}/index/flagged", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/flagged"]
                - !If [HasOwnTable, !Sub "${Table.Arn}/index/listed", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/listed"]
            - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Queue.Arn}
            - {Effect: Allow, Action: "sns:Publish", Resource: !Ref AlarmTopic}
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/*/reconcile
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/timing
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
      Events:
        EveryMinute: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}
      # The next sweep is the retry. Late ones would pile up and overspend the providers' budgets of lookups.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
  SweeperLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  # ---- Merchant API

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: api}}
    Properties:
      CodeUri: functions
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      Timeout: 15
      Policies:
        - Statement:
            - Effect: Allow
              Action: ["dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:Query"]
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            - Effect: Allow
              Action: dynamodb:Query
              Resource:
                - !If [HasOwnTable, !Sub "${Table.Arn}/index/flagged", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/flagged"]
                - !If [HasOwnTable, !Sub "${Table.Arn}/index/listed", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/listed"]
            - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Queue.Arn}
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/*/reconcile
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/api
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/orders
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/timing
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"
  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /v1/{proxy+}", Target: !Sub "integrations/${ApiIntegration}"}
  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/v1/*

  # ---- The team's console

  # It reads one secret, its own at the OpenID Connect provider. It has the consumer make its lookups.
  ConsoleFunction:
    Type: AWS::Serverless::Function
    Condition: HasConsole
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: console}
      SkipBuild: !If [HasConsole, false, true] # `sam build` pays no heed to a resource's Condition.
    Properties:
      CodeUri: functions/console
      LoggingConfig: {LogGroup: !Ref ConsoleLogs}
      MemorySize: 1024
      Timeout: 30
      Environment:
        Variables:
          PAYLATCH_URL: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
          PAYLATCH_PROVIDERS: !Join
            - ","
            -
              # >>> Each provider
              - !If [HasYooBank, yoobank, ""]
              - !If [HasHibouPay, hiboupay, ""]
              - !If [HasInyo, inyo, ""]
              - !If [HasStripe, stripe, ""]
              - !If [HasMercadoPago, mercadopago, ""]
              - !If [HasAdyen, adyen, ""]
              - !If [HasAsaas, asaas, ""]
              - !If [HasPayPal, paypal, ""]
              - !If [HasMollie, mollie, ""]
              - !If [HasSquare, square, ""]
              - !If [HasRazorpay, razorpay, ""]
              - !If [HasPaystack, paystack, ""]
              - !If [HasWoovi, woovi, ""]
              - !If [HasCustom, custom, ""]
              # <<<
      Policies:
        - Statement:
            - Effect: Allow
              Action: ["dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"]
              Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !If [HasOwnTable, !Sub "${Table.Arn}/index/*", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/*"]
            - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Queue.Arn}
            - Effect: Allow
              Action: ssm:GetParameter
              Resource:
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/console
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/orders
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/timing
                - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts
  ConsoleLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasConsole
    Properties: {RetentionInDays: !Ref LogRetentionDays}
  ConsoleIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasConsole
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ConsoleFunction.Arn
      PayloadFormatVersion: "2.0"
  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasConsole
    Properties: {ApiId: !Ref Gateway, RouteKey: ANY /console, Target: !Sub "integrations/${ConsoleIntegration}"}
  ConsolePagesRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasConsole
    Properties: {ApiId: !Ref Gateway, RouteKey: "ANY /console/{proxy+}", Target: !Sub "integrations/${ConsoleIntegration}"}
  ConsolePermission:
    Type: AWS::Lambda::Permission
    Condition: HasConsole
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ConsoleFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*/*/console*

  # ---- Policies for people, which the stack attaches to nobody

  # Every command that works on a deployed stack. `doctor` and `config push` read the secrets, so an operator can too.
  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Operate a Paylatch stack, and read and change its settings and secrets.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:PutItem", "dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"]
            Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !If [HasOwnTable, !Sub "${Table.Arn}/index/*", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/*"]
          - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Queue.Arn}
          - Effect: Allow
            Action: ["sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:ChangeMessageVisibility", "sqs:DeleteMessage"]
            Resource: !GetAtt DeadLetterQueue.Arn
          - Effect: Allow
            Action: ["ssm:GetParameter", "ssm:PutParameter", "ssm:DeleteParameter"]
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/*
          - {Effect: Allow, Action: "sns:ListSubscriptionsByTopic", Resource: !Ref AlarmTopic}
          # `doctor` sends its ping to wherever effects go.
          - !If
            - HasEventBridge
            - {Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt EventBus.Arn}
            - !Ref AWS::NoValue
          - !If
            - HasEffectQueue
            - {Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt EffectQueue.Arn}
            - !Ref AWS::NoValue
  # For `list`, `show`, `report` and `export`. It reads no secret, but the table holds buyers' personal data.
  SupportPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read a Paylatch stack's payments and orders.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"]
            Resource: !If [HasOwnTable, !GetAtt Table.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}"]
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !If [HasOwnTable, !Sub "${Table.Arn}/index/*", !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}/index/*"]
          - Effect: Allow
            Action: ssm:GetParameter
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/stack
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/orders
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/timing
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/paylatch/${AWS::StackName}/accounts

  # ---- Alarms

  AlarmTopic:
    Type: AWS::SNS::Topic
  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The consumer gave up on a message. See docs/runbook.md#dead-letters
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # The sweeper measures this and the next. Its silence is no good news, so missing data keeps their state.
  HoldsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Something is held for an operator. See docs/runbook.md#holds
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: OpenHolds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: ignore
  OldWorkAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A notification or effect has waited over 15 minutes. See docs/runbook.md#old-work
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: OldestWorkSeconds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: ignore
  CatchUpAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The reading of a provider's lists is over an hour behind. See docs/runbook.md#catching-up-is-behind
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: CatchUpLagSeconds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # One provider's retries against a wrong secret are enough to raise this. One stray request is not.
  RefusalsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Webhooks keep failing authentication. See docs/runbook.md#refusals
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: Refused
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 6
      DatapointsToAlarm: 3
      TreatMissingData: notBreaching
  # In a quiet shop, one webhook with a signature of the right form and another secret may be the only sign of that.
  WrongSecretAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A webhook was signed with another secret. See docs/runbook.md#refusals
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: Refused
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}, {Name: Reason, Value: mismatch}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # Mercado Pago sends unsigned IPN beside its webhooks. Alone, they mean that no payment is being heard of.
  OnlyUnsignedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMercadoPago
    Properties:
      AlarmDescription: Unsigned calls come from Mercado Pago, and no signed ones. See docs/runbook.md#only-unsigned-calls
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: alone, Expression: "IF(FILL(signed, 0) > 0, 0, unsigned)"}
        - Id: unsigned
          ReturnData: false
          MetricStat:
            Metric: {Namespace: Paylatch, MetricName: Unsigned, Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]}
            Period: 3600
            Stat: Sum
        - Id: signed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: Paylatch, MetricName: Signed, Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]}
            Period: 3600
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      # A refused call is repeated every 15 minutes at first. One hour alone may hold only repeats.
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
  FaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function could not do its work. See docs/runbook.md#faults
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: Faults
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  NewerFormatAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A newer release wrote data that this one cannot read. See docs/runbook.md#newer-format
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: NewerFormat
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  SilentSweeperAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has finished for 10 minutes. See docs/runbook.md#silent-sweeper
      AlarmActions: [!Ref AlarmTopic]
      Namespace: Paylatch
      MetricName: Sweeps
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 2
      TreatMissingData: breaching

  # The gateway answers for a function that never ran, so nothing of that is in the function's log.
  GatewayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The gateway answered with a 5xx. See docs/runbook.md#gateway-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Gateway}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # An effect counts as delivered once the queue has it, and SQS deletes one that expires without dead-lettering it.
  UnreadEffectsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasEffectQueue
    Properties:
      AlarmDescription: An effect has been in the shop's queue for over 15 minutes. See docs/runbook.md#unread-effects
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt EffectQueue.QueueName}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  DeadEffectsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasEffectQueue
    Properties:
      AlarmDescription: The shop's reader kept failing on an effect. See docs/runbook.md#dead-effects
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt EffectDeadLetterQueue.QueueName}]
      Statistic: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  # One for each function, so that the alarm names the one that failed. A throttled invocation is no error to Lambda, and
  # a new account may run only 10 at once, so the functions that have a caller waiting get a second alarm.
  ConsumerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The consumer function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref ConsumerFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  SweeperErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweeper function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref SweeperFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The api function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref ApiFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  ApiThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the api function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref ApiFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  ConsoleErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasConsole
    Properties:
      AlarmDescription: The console function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref ConsoleFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  ConsoleThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasConsole
    Properties:
      AlarmDescription: Lambda throttled the console function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref ConsoleFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # >>> Each provider
  YooBankErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasYooBank
    Properties:
      AlarmDescription: The yoobank function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref YooBankFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  YooBankThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasYooBank
    Properties:
      AlarmDescription: Lambda throttled the yoobank function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref YooBankFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  HibouPayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasHibouPay
    Properties:
      AlarmDescription: The hiboupay function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref HibouPayFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  HibouPayThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasHibouPay
    Properties:
      AlarmDescription: Lambda throttled the hiboupay function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref HibouPayFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  InyoErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasInyo
    Properties:
      AlarmDescription: The inyo function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref InyoFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  InyoThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasInyo
    Properties:
      AlarmDescription: Lambda throttled the inyo function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref InyoFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  StripeErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasStripe
    Properties:
      AlarmDescription: The stripe function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref StripeFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  StripeThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasStripe
    Properties:
      AlarmDescription: Lambda throttled the stripe function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref StripeFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  MercadoPagoErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMercadoPago
    Properties:
      AlarmDescription: The mercadopago function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref MercadoPagoFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  MercadoPagoThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMercadoPago
    Properties:
      AlarmDescription: Lambda throttled the mercadopago function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref MercadoPagoFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  AdyenErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAdyen
    Properties:
      AlarmDescription: The adyen function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref AdyenFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  AdyenThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAdyen
    Properties:
      AlarmDescription: Lambda throttled the adyen function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref AdyenFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  AsaasErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAsaas
    Properties:
      AlarmDescription: The asaas function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref AsaasFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  AsaasThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAsaas
    Properties:
      AlarmDescription: Lambda throttled the asaas function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref AsaasFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  PayPalErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPayPal
    Properties:
      AlarmDescription: The paypal function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref PayPalFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  PayPalThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPayPal
    Properties:
      AlarmDescription: Lambda throttled the paypal function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref PayPalFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  MollieErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMollie
    Properties:
      AlarmDescription: The mollie function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref MollieFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  MollieThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasMollie
    Properties:
      AlarmDescription: Lambda throttled the mollie function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref MollieFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  SquareErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSquare
    Properties:
      AlarmDescription: The square function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref SquareFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  SquareThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSquare
    Properties:
      AlarmDescription: Lambda throttled the square function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref SquareFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  RazorpayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRazorpay
    Properties:
      AlarmDescription: The razorpay function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref RazorpayFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  RazorpayThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRazorpay
    Properties:
      AlarmDescription: Lambda throttled the razorpay function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref RazorpayFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  PaystackErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPaystack
    Properties:
      AlarmDescription: The paystack function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref PaystackFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  PaystackThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPaystack
    Properties:
      AlarmDescription: Lambda throttled the paystack function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref PaystackFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  WooviErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWoovi
    Properties:
      AlarmDescription: The woovi function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref WooviFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  WooviThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWoovi
    Properties:
      AlarmDescription: Lambda throttled the woovi function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref WooviFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  CustomErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasCustom
    Properties:
      AlarmDescription: The custom function crashed or timed out. See docs/runbook.md#function-errors
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref CustomFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  CustomThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasCustom
    Properties:
      AlarmDescription: Lambda throttled the custom function. See docs/runbook.md#throttles
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref CustomFunction}]
      Statistic: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
  # <<<

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region} # Dashboards of all regions share one namespace.
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Webhooks", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Paylatch", "Accepted", "Stack", "${AWS::StackName}"],
            ["Paylatch", "Duplicate", "Stack", "${AWS::StackName}"],
            ["Paylatch", "Refused", "Stack", "${AWS::StackName}"],
            ["Paylatch", "Unsigned", "Stack", "${AWS::StackName}"],
            ["Paylatch", "Ignored", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Effects and lookups", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Paylatch", "Delivered", "Stack", "${AWS::StackName}"],
            ["Paylatch", "DeliveryFailed", "Stack", "${AWS::StackName}"],
            ["Paylatch", "LookupFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest unfinished work, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["Paylatch", "OldestWorkSeconds", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Open holds and dead letters", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["Paylatch", "OpenHolds", "Stack", "${AWS::StackName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "New holds by reason", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            [{"id": "held", "expression": "SEARCH('{Paylatch,Reason,Stack} MetricName=\"Held\" Stack=\"${AWS::StackName}\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Refused webhooks by reason", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            [{"id": "refused", "expression": "SEARCH('{Paylatch,Reason,Stack} MetricName=\"Refused\" Stack=\"${AWS::StackName}\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Ignored webhooks by reason", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            [{"id": "ignored", "expression": "SEARCH('{Paylatch,Reason,Stack} MetricName=\"Ignored\" Stack=\"${AWS::StackName}\"', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Sweeper", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Paylatch", "Sweeps", "Stack", "${AWS::StackName}"],
            ["Paylatch", "Queued", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Changes that no webhook announced", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Paylatch", "Found", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "How far catching up is behind, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["Paylatch", "CatchUpLagSeconds", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Faults", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Paylatch", "Faults", "Stack", "${AWS::StackName}"],
            ["Paylatch", "NewerFormat", "Stack", "${AWS::StackName}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Gateway}"]]}}
        ]}

Outputs:
  # >>> Each provider
  YooBankWebhookUrl:
    Condition: HasYooBank
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/yoobank", !Sub "${Gateway.ApiEndpoint}/webhooks/yoobank"]
  HibouPayWebhookUrl:
    Condition: HasHibouPay
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/hiboupay", !Sub "${Gateway.ApiEndpoint}/webhooks/hiboupay"]
  InyoWebhookUrl:
    Condition: HasInyo
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/inyo", !Sub "${Gateway.ApiEndpoint}/webhooks/inyo"]
  StripeWebhookUrl:
    Condition: HasStripe
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/stripe", !Sub "${Gateway.ApiEndpoint}/webhooks/stripe"]
  MercadoPagoWebhookUrl:
    Condition: HasMercadoPago
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/mercadopago", !Sub "${Gateway.ApiEndpoint}/webhooks/mercadopago"]
  AdyenWebhookUrl:
    Condition: HasAdyen
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/adyen", !Sub "${Gateway.ApiEndpoint}/webhooks/adyen"]
  AsaasWebhookUrl:
    Condition: HasAsaas
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/asaas", !Sub "${Gateway.ApiEndpoint}/webhooks/asaas"]
  PayPalWebhookUrl:
    Condition: HasPayPal
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/paypal", !Sub "${Gateway.ApiEndpoint}/webhooks/paypal"]
  MollieWebhookUrl:
    Condition: HasMollie
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/mollie", !Sub "${Gateway.ApiEndpoint}/webhooks/mollie"]
  SquareWebhookUrl:
    Condition: HasSquare
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/square", !Sub "${Gateway.ApiEndpoint}/webhooks/square"]
  RazorpayWebhookUrl:
    Condition: HasRazorpay
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/razorpay", !Sub "${Gateway.ApiEndpoint}/webhooks/razorpay"]
  PaystackWebhookUrl:
    Condition: HasPaystack
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/paystack", !Sub "${Gateway.ApiEndpoint}/webhooks/paystack"]
  WooviWebhookUrl:
    Condition: HasWoovi
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/woovi", !Sub "${Gateway.ApiEndpoint}/webhooks/woovi"]
  CustomWebhookUrl:
    Condition: HasCustom
    Value: !If [HasDomain, !Sub "https://${DomainName}/webhooks/custom", !Sub "${Gateway.ApiEndpoint}/webhooks/custom"]
  # <<<
  ApiUrl:
    Description: The base of the merchant API, whose routes start with /v1.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
  ConsoleUrl:
    Condition: HasConsole
    Value: !If [HasDomain, !Sub "https://${DomainName}/console", !Sub "${Gateway.ApiEndpoint}/console"]
  ConsoleRedirectUrl:
    Condition: HasConsole
    Description: Register this at your OpenID Connect provider.
    Value: !If [HasDomain, !Sub "https://${DomainName}/console/callback", !Sub "${Gateway.ApiEndpoint}/console/callback"]
  GatewayUrl:
    Description: The gateway's own address, which works before DomainName is in the DNS.
    Value: !GetAtt Gateway.ApiEndpoint
  DomainTarget:
    Condition: HasDomain
    Description: Point DomainName here, with a CNAME or an alias record.
    Value: !GetAtt Domain.RegionalDomainName
  DomainTargetZoneId:
    Condition: HasDomain
    Description: The target's hosted zone, for an alias record in Route 53.
    Value: !GetAtt Domain.RegionalHostedZoneId
  TableName:
    Value: !If [HasOwnTable, !Ref Table, !Ref ExistingTable]
  QueueUrl:
    Value: !Ref Queue
  DeadLetterQueueUrl:
    Value: !Ref DeadLetterQueue
  ParameterPath:
    Description: Where the functions read their settings in SSM.
    Value: !Sub /paylatch/${AWS::StackName}
  AlarmTopicArn:
    Value: !Ref AlarmTopic
  EventBusName:
    Condition: HasEventBridge
    Value: !Ref EventBus
  EffectQueueUrl:
    Condition: HasEffectQueue
    Value: !Ref EffectQueue
  EffectDeadLetterQueueUrl:
    Condition: HasEffectQueue
    Value: !Ref EffectDeadLetterQueue
  OperatorPolicyArn:
    Value: !Ref OperatorPolicy
  SupportPolicyArn:
    Value: !Ref SupportPolicy
  DashboardUrl:
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
