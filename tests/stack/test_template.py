"""Mistakes in the template that neither cfn-lint nor the emulator would notice, and AWS would only show in use."""

import json
import re
from fnmatch import fnmatchcase

import pytest

from loopback import Json
from project import FUNCTIONS, RECEIVERS, ROOT
from template import ALL_PROVIDERS, Plan, source

EVERYTHING = ALL_PROVIDERS | {"EnableEventBridge": "true", "AlarmEmail": "ops@example.com"}
DOMAIN = {"DomainName": "pay.example.com", "CertificateArn": "arn:aws:acm:us-east-1:000000000000:certificate/1"}
WITH_QUEUE = EVERYTHING | {"EnableEventBridge": "false", "EnableEffectQueue": "true"}
LOGGING_POLICY = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
FOURTEEN_DAYS_SECONDS = 14 * 24 * 3600
GAUGES = {"OpenHolds", "OldestWorkSeconds", "CatchUpLagSeconds"}
COUNTERS = {
    *("Accepted", "Duplicate", "Refused", "Ignored", "Held", "Delivered", "DeliveryFailed", "LookupFailed"),
    *("Faults", "NewerFormat", "Sweeps", "Queued", "Unsigned", "Found"),
}

Rights = set[tuple[str, str]]


@pytest.fixture(scope="module")
def plan() -> Plan:
    return Plan(**EVERYTHING)


def function(plan: Plan, binary: str) -> Json:
    return plan[f"{FUNCTIONS[binary]}Function"]


def variables(plan: Plan, binary: str) -> Json:
    return dict(function(plan, binary)["Environment"]["Variables"])


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def statements(plan: Plan, binary: str) -> list[Json]:
    """Those of a function's role, logging aside."""
    role = plan[function(plan, binary)["Role"].strip("<>").removesuffix(".Arn")]
    shared = [plan[arn.strip("<>")] for arn in role["ManagedPolicyArns"] if arn != LOGGING_POLICY]
    return [s for policy in role["Policies"] + shared for s in policy["PolicyDocument"]["Statement"]]


def allowed(statements: list[Json]) -> Rights:
    grants = [s for s in statements if s["Effect"] == "Allow"]
    return {(a, r) for s in grants for a in listed(s["Action"]) for r in listed(s["Resource"])}


def rights(plan: Plan, binary: str) -> Rights:
    return allowed(statements(plan, binary))


def may_put(plan: Plan, binary: str, partition: str) -> bool:
    """IAM's verdict. The emulator does not know `dynamodb:LeadingKeys`, so it would let every put through."""

    def holds(operator: str, keys: Json) -> bool:
        assert keys.keys() == {"dynamodb:LeadingKeys"}
        is_like = any(fnmatchcase(partition, pattern) for pattern in keys["dynamodb:LeadingKeys"])
        return {"ForAllValues:StringLike": is_like, "ForAnyValue:StringNotLike": not is_like}[operator]

    effects = {
        s["Effect"]
        for s in statements(plan, binary)
        if "dynamodb:PutItem" in listed(s["Action"]) and "<Table.Arn>" in listed(s["Resource"])
        if all(holds(*condition) for condition in s.get("Condition", {}).items())
    }
    return effects == {"Allow"}


def on_table(*actions: str) -> Rights:
    return {(f"dynamodb:{action}", "<Table.Arn>") for action in actions}


def on_indexes(*names: str) -> Rights:
    return {("dynamodb:Query", f"<Table.Arn>/index/{name}") for name in names}


def on_queue(*actions: str) -> Rights:
    return {(f"sqs:{action}", "<Queue.Arn>") for action in actions}


def on_settings(*paths: str) -> Rights:
    return {("ssm:GetParameter", f"arn:aws:ssm:us-east-1:1:parameter/paylatch/shop/{path}") for path in paths}


@pytest.mark.parametrize("provider", RECEIVERS)
def test_a_receiver_only_writes_and_reads_its_own_secrets(plan: Plan, provider: str) -> None:
    own = on_settings(f"{provider}/webhook", f"{provider}-*/webhook", "accounts")

    assert rights(plan, provider) == on_table("PutItem") | on_queue("SendMessage*") | own


@pytest.mark.parametrize("binary", FUNCTIONS)
def test_an_accounts_sections_are_read_only_by_the_functions_that_need_them(plan: Plan, binary: str) -> None:
    patterns = [resource for action, resource in rights(plan, binary) if action == "ssm:GetParameter"]
    accounts = [f"{name}{label}" for name in RECEIVERS for label in ("", "-eu")]

    def may_read(path: str) -> bool:
        ((_, arn),) = on_settings(path)
        return any(fnmatchcase(arn, pattern) for pattern in patterns)

    is_receiver = binary in RECEIVERS
    assert may_read("accounts")
    assert [it for it in accounts if may_read(f"{it}/webhook")] == ([binary, f"{binary}-eu"] if is_receiver else [])
    assert [it for it in accounts if may_read(f"{it}/reconcile")] == ([] if is_receiver else accounts)


@pytest.mark.parametrize("provider", RECEIVERS)
def test_a_receiver_reaches_only_its_providers_payments(plan: Plan, provider: str) -> None:
    partitions = [f"pay#{name}{label}#1" for name in (*RECEIVERS, f"{provider}x") for label in ("", "-eu")]
    partitions += [
        "ord#1",
        f"health#{provider}",
        f"catch-up#{provider}",
        f"catch-up#{provider}-eu",
        "sweeper",
        "upgrade",
    ]

    assert [it for it in partitions if may_put(plan, provider, it)] == [f"pay#{provider}#1", f"pay#{provider}-eu#1"]


def test_the_providers_differ_only_in_their_names() -> None:
    document = source()

    def block(provider: str) -> str:
        name = RECEIVERS[provider]
        entries = (document["Resources"] | document["Outputs"]).items()
        text = json.dumps({key: entry for key, entry in entries if key.startswith(name)})
        return text.replace(name, "Provider").replace(provider, "provider")

    assert len({block(provider) for provider in RECEIVERS}) == 1


def test_an_operator_has_what_the_commands_need(plan: Plan) -> None:
    def operator(plan: Plan) -> Rights:
        return allowed(plan[plan.outputs["OperatorPolicyArn"].strip("<>")]["PolicyDocument"]["Statement"])

    on_dead_letters = ("GetQueueAttributes", "ReceiveMessage", "ChangeMessageVisibility", "DeleteMessage")
    ((_, settings),) = on_settings("*")
    always = (
        on_table("PutItem", "GetItem", "Query", "Scan")
        | on_indexes("*")
        | on_queue("SendMessage*")
        | {(f"sqs:{action}", "<DeadLetterQueue.Arn>") for action in on_dead_letters}
        | {(f"ssm:{action}Parameter", settings) for action in ("Get", "Put", "Delete")}
        | {("sns:ListSubscriptionsByTopic", "<AlarmTopic>")}
    )

    assert operator(Plan()) == always
    assert operator(plan) == always | {("events:PutEvents", "<EventBus.Arn>")}
    assert operator(Plan(**WITH_QUEUE)) == always | {("sqs:SendMessage*", "<EffectQueue.Arn>")}


def test_support_changes_nothing_and_reads_no_secret(plan: Plan) -> None:
    policy = plan[plan.outputs["SupportPolicyArn"].strip("<>")]

    assert allowed(policy["PolicyDocument"]["Statement"]) == (
        on_table("GetItem", "Query", "Scan") | on_indexes("*") | on_settings("stack", "accounts", "orders", "timing")
    )


def test_the_consumer_has_the_rights_that_it_and_its_mapping_need(plan: Plan) -> None:
    assert rights(plan, "consumer") == (
        on_table("PutItem", "GetItem", "Query")
        | on_queue("SendMessage*", "ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
        | on_settings("*/reconcile", "accounts", "effects", "orders", "timing")
        | {("events:PutEvents", "<EventBus.Arn>")}
    )


def test_the_sweeper_has_only_its_rights(plan: Plan) -> None:
    assert rights(plan, "sweeper") == (
        on_table("PutItem", "GetItem", "Query", "Scan")
        | on_indexes("due", "flagged", "listed")
        | on_queue("SendMessage*")
        | {("sns:Publish", "<AlarmTopic>")}
        | on_settings("*/reconcile", "accounts", "timing")
    )


def test_the_api_has_only_its_rights(plan: Plan) -> None:
    assert rights(plan, "api") == (
        on_table("PutItem", "GetItem", "Query")
        | on_indexes("flagged", "listed")
        | on_queue("SendMessage*")
        | on_settings("*/reconcile", "accounts", "api", "orders", "timing")
    )


@pytest.mark.parametrize(
    ("binary", "path"),
    [*((name, f"/webhooks/{name}{rest}") for name in RECEIVERS for rest in ("", "/{label}")), ("api", "/v1/{proxy+}")],
)
def test_a_route_leads_to_its_function_and_may_invoke_it(plan: Plan, binary: str, path: str) -> None:
    name = f"{FUNCTIONS[binary]}Function"
    (route,) = [r for r in plan.of_type("AWS::ApiGatewayV2::Route") if r["RouteKey"] == f"ANY {path}"]
    integration = plan[route["Target"].removeprefix("integrations/").strip("<>")]
    (permission,) = [p for p in plan.of_type("AWS::Lambda::Permission") if p["FunctionName"] == f"<{name}>"]

    assert integration["IntegrationUri"] == f"<{name}.Arn>"
    assert (permission["Action"], permission["Principal"]) == ("lambda:InvokeFunction", "apigateway.amazonaws.com")
    paths = "/v1/*" if binary == "api" else f"/webhooks/{binary}*"
    assert permission["SourceArn"] == f"arn:aws:execute-api:us-east-1:1:<Gateway>/*/*{paths}"
    assert function(plan, binary)["Timeout"] < 30, "the gateway gives up after 30 seconds"


def test_the_gateway_is_throttled(plan: Plan) -> None:
    (stage,) = plan.of_type("AWS::ApiGatewayV2::Stage")
    assert (stage["StageName"], stage["AutoDeploy"]) == ("$default", True)
    assert stage["DefaultRouteSettings"] == {"ThrottlingRateLimit": 100, "ThrottlingBurstLimit": 200}


def test_the_schedule_may_invoke_the_sweeper_and_sweeps_do_not_overlap(plan: Plan) -> None:
    (permission,) = [p for p in plan.of_type("AWS::Lambda::Permission") if p["FunctionName"] == "<SweeperFunction>"]
    rule = plan[permission["SourceArn"].strip("<>").removesuffix(".Arn")]

    assert permission["Principal"] == "events.amazonaws.com"
    assert rule["ScheduleExpression"] == "rate(1 minute)"
    assert [target["Arn"] for target in rule["Targets"]] == ["<SweeperFunction.Arn>"]
    assert function(plan, "sweeper")["Timeout"] < 60


def test_a_failed_message_comes_back_and_is_kept(plan: Plan) -> None:
    (mapping,) = plan.of_type("AWS::Lambda::EventSourceMapping")
    queue = plan["Queue"]

    assert (mapping["EventSourceArn"], mapping["FunctionName"]) == ("<Queue.Arn>", "<ConsumerFunction>")
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert queue["VisibilityTimeout"] >= 6 * function(plan, "consumer")["Timeout"]
    assert queue["RedrivePolicy"]["maxReceiveCount"] >= 5
    assert queue["RedrivePolicy"]["deadLetterTargetArn"] == "<DeadLetterQueue.Arn>"
    assert {q["MessageRetentionPeriod"] for q in plan.of_type("AWS::SQS::Queue")} == {FOURTEEN_DAYS_SECONDS}


def test_concurrency_is_bounded_by_the_mapping_alone() -> None:
    for limit in source()["Parameters"]["ConsumerMaximumConcurrency"]["AllowedValues"]:
        plan = Plan(ConsumerMaximumConcurrency=str(limit), **ALL_PROVIDERS)
        assert plan["ConsumerMapping"]["ScalingConfig"] == {"MaximumConcurrency": limit}
        assert int(variables(plan, "consumer")["PAYLATCH_CONSUMERS"]) == limit
        assert not any("ReservedConcurrentExecutions" in f for f in plan.of_type("AWS::Lambda::Function"))


@pytest.mark.parametrize(("parameters", "expected"), [({}, "x86_64"), ({"Architecture": "arm64"}, "arm64")])
def test_every_function_has_the_chosen_architecture(parameters: dict[str, str], expected: str) -> None:
    plan = Plan(**ALL_PROVIDERS, **parameters)
    assert [f["Architectures"] for f in plan.of_type("AWS::Lambda::Function")] == [[expected]] * len(FUNCTIONS)
    assert json.loads(plan["StackParameter"]["Value"])["architecture"] == expected


@pytest.mark.parametrize(("parameters", "expected"), [({}, 1), ({"IndexKeys": "16"}, 16)])
def test_every_function_spreads_the_indexes_over_the_same_keys(parameters: dict[str, str], expected: int) -> None:
    plan = Plan(**ALL_PROVIDERS, **parameters)

    assert {int(variables(plan, binary)["PAYLATCH_INDEX_KEYS"]) for binary in FUNCTIONS} == {expected}
    assert plan["Table"] == Plan()["Table"]
    assert source()["Parameters"]["IndexKeys"]["AllowedValues"] == [1, 2, 4, 8, 16]


def test_only_the_consumer_may_prompt_itself(plan: Plan) -> None:
    assert [name for name in FUNCTIONS if function(plan, name).get("RecursiveLoop") == "Allow"] == ["consumer"]


@pytest.mark.parametrize("binary", FUNCTIONS)
def test_a_function_runs_its_binary_and_its_logs_expire(plan: Plan, binary: str) -> None:
    written = source()["Resources"][f"{FUNCTIONS[binary]}Function"]
    properties = function(plan, binary)
    built, provider = ("receiver", binary) if binary in RECEIVERS else (binary, None)

    assert written["Metadata"] == {"BuildMethod": "rust-cargolambda", "BuildProperties": {"Binary": built}}
    assert variables(plan, binary).get("PAYLATCH_PROVIDER") == provider
    assert written["Properties"]["CodeUri"] == "functions"
    assert (properties["Runtime"], properties["Handler"]) == ("provided.al2023", "bootstrap")
    assert properties["LoggingConfig"] == {"LogGroup": f"<{FUNCTIONS[binary]}Logs>"}
    assert plan[f"{FUNCTIONS[binary]}Logs"]["RetentionInDays"] == 30


def test_the_table_expires_notifications_and_survives_the_stack(plan: Plan) -> None:
    (table,) = plan.of_type("AWS::DynamoDB::Table")
    resource = plan.resources["Table"]

    assert table["TimeToLiveSpecification"] == {"AttributeName": "expires_at", "Enabled": True}
    assert table["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}
    assert table["BillingMode"] == "PAY_PER_REQUEST"
    assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")


def test_an_existing_table_stands_in_everywhere(plan: Plan) -> None:
    existing = Plan(**EVERYTHING, ExistingTable="restored")
    rest = {name: resource for name, resource in plan.resources.items() if name != "Table"}
    expected = json.dumps([rest, plan.outputs]).replace("<Table>", "restored")
    expected = expected.replace("<Table.Arn>", "arn:aws:dynamodb:us-east-1:1:table/restored")

    assert [existing.resources, existing.outputs] == json.loads(expected)


def test_the_table_has_the_keys_that_the_store_writes() -> None:
    table = source()["Resources"]["Table"]["Properties"]

    def keys(holder: Json) -> list[str]:
        return [key["AttributeName"] for key in holder["KeySchema"]]

    assert keys(table) == ["pk", "sk"]
    assert {index["IndexName"]: keys(index) for index in table["GlobalSecondaryIndexes"]} == {
        "due": ["due_lane", "due_at"],
        "listed": ["list_group", "list_at"],
        "flagged": ["flag", "flag_at"],
    }
    assert {attribute["AttributeType"] for attribute in table["AttributeDefinitions"]} == {"S"}


@pytest.mark.parametrize("provider", RECEIVERS)
def test_a_provider_that_is_off_leaves_nothing(plan: Plan, provider: str) -> None:
    without = Plan(**EVERYTHING | {f"Enable{RECEIVERS[provider]}": "false"})

    assert provider not in json.dumps([without.resources, without.outputs]).lower()
    others = {name for name in plan.resources.keys() - without.resources.keys() if RECEIVERS[provider] not in name}
    assert others == ({"OnlyUnsignedAlarm"} if provider == "mercadopago" else set())
    listed_on = json.loads(without["StackParameter"]["Value"])["providers"]
    assert set(listed_on.split(",")) - {""} == RECEIVERS.keys() - {provider}
    assert variables(without, "sweeper")["PAYLATCH_PROVIDERS"] == listed_on


def test_the_defaults_are_three_providers_and_no_bus() -> None:
    plan = Plan()

    assert {name: url for name, url in plan.outputs.items() if name.endswith("WebhookUrl")} == {
        f"{RECEIVERS[name]}WebhookUrl": f"<Gateway.ApiEndpoint>/webhooks/{name}"
        for name in ("yoobank", "hiboupay", "inyo")
    }
    assert variables(plan, "consumer")["PAYLATCH_EVENT_BUS"] == ""
    assert plan.of_type("AWS::Events::EventBus") == plan.of_type("AWS::SNS::Subscription") == []


def test_the_bus_is_archived_and_known_to_the_consumer_and_the_command(plan: Plan) -> None:
    assert [archive["SourceArn"] for archive in plan.of_type("AWS::Events::Archive")] == ["<EventBus.Arn>"]
    assert variables(plan, "consumer")["PAYLATCH_EVENT_BUS"] == "<EventBus>"
    assert json.loads(plan["StackParameter"]["Value"])["event_bus"] == "<EventBus>"


def test_the_effect_queue_keeps_order_and_is_watched() -> None:
    plan = Plan(**WITH_QUEUE)
    queue, dead = plan["EffectQueue"], plan["EffectDeadLetterQueue"]

    for it in (queue, dead):
        assert (it["FifoQueue"], it["SqsManagedSseEnabled"]) == (True, True)
        assert it["MessageRetentionPeriod"] == FOURTEEN_DAYS_SECONDS
    assert queue["RedrivePolicy"]["deadLetterTargetArn"] == "<EffectDeadLetterQueue.Arn>"
    tried_for = queue["RedrivePolicy"]["maxReceiveCount"] * queue["VisibilityTimeout"]
    assert plan["UnreadEffectsAlarm"]["Threshold"] < tried_for < FOURTEEN_DAYS_SECONDS
    assert plan["UnreadEffectsAlarm"]["Dimensions"] == [{"Name": "QueueName", "Value": "<EffectQueue.QueueName>"}]
    assert plan["DeadEffectsAlarm"]["Dimensions"][0]["Value"] == "<EffectDeadLetterQueue.QueueName>"
    assert plan["UnreadEffectsAlarm"]["AlarmActions"] == plan["DeadEffectsAlarm"]["AlarmActions"] == ["<AlarmTopic>"]
    assert rights(plan, "consumer") - rights(Plan(), "consumer") == {("sqs:SendMessage*", "<EffectQueue.Arn>")}


@pytest.mark.parametrize(("parameters", "url"), [({}, ""), (WITH_QUEUE, "<EffectQueue>")])
def test_the_effect_queue_is_known_to_the_consumer_and_the_command(parameters: dict[str, str], url: str) -> None:
    plan = Plan(**parameters)

    assert variables(plan, "consumer")["PAYLATCH_EFFECT_QUEUE_URL"] == plan.outputs.get("EffectQueueUrl", "") == url
    assert json.loads(plan["StackParameter"]["Value"])["effect_queue_url"] == url


@pytest.mark.parametrize(
    ("parameters", "words"),
    [(EVERYTHING | {"EnableEffectQueue": "true"}, "one destination"), ({"DomainName": "pay.example.com"}, "needs a")],
)
def test_parameters_that_cannot_work_are_refused(parameters: dict[str, str], words: str) -> None:
    with pytest.raises(ValueError, match=words):
        Plan(**parameters)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("DomainName", "pay.my-shop.com.br", "https://pay.example.com"),
        ("CertificateArn", DOMAIN["CertificateArn"], "1"),
        ("ExistingTable", "shop-Table-1A2B.restored", "arn:aws:dynamodb:us-east-1:1:table/shop"),
    ],
)
def test_an_optional_parameter_refuses_the_likely_mistake(name: str, right: str, wrong: str) -> None:
    pattern = source()["Parameters"][name]["AllowedPattern"]
    assert [value for value in ("", right, wrong) if re.fullmatch(pattern, value)] == ["", right]


def test_a_domain_is_in_every_url_and_the_gateways_own_stays() -> None:
    plan = Plan(**ALL_PROVIDERS, **DOMAIN)
    base = "https://pay.example.com"

    assert plan.outputs["ApiUrl"] == json.loads(plan["StackParameter"]["Value"])["url"] == base
    for provider, name in RECEIVERS.items():
        assert plan.outputs[f"{name}WebhookUrl"] == f"{base}/webhooks/{provider}"
    assert plan["Domain"]["DomainNameConfigurations"][0]["CertificateArn"] == DOMAIN["CertificateArn"]
    assert plan["DomainMapping"] == {"ApiId": "<Gateway>", "DomainName": "<Domain>", "Stage": "<GatewayStage>"}
    assert plan.outputs["DomainTarget"] == "<Domain.RegionalDomainName>"
    assert plan["Gateway"] == Plan()["Gateway"]


def test_a_new_stack_has_no_secret(plan: Plan) -> None:
    common = {"PAYLATCH_TABLE", "PAYLATCH_QUEUE_URL", "PAYLATCH_PARAMETERS", "PAYLATCH_STACK", "RUST_LOG"}
    common |= {"PAYLATCH_INDEX_KEYS"}
    extra = {name: {"PAYLATCH_PROVIDER"} for name in RECEIVERS}
    extra |= {"consumer": {"PAYLATCH_CONSUMERS", "PAYLATCH_EVENT_BUS", "PAYLATCH_EFFECT_QUEUE_URL"}}
    extra |= {"sweeper": {"PAYLATCH_PROVIDERS", "PAYLATCH_ALARM_TOPIC"}}

    # A section in the environment would override the one in SSM.
    for binary in FUNCTIONS:
        assert variables(plan, binary).keys() == common | extra.get(binary, set())
    assert [parameter["Name"] for parameter in plan.of_type("AWS::SSM::Parameter")] == ["/paylatch/shop/stack"]
    # IndexKeys is a count.
    assert [name for name in source()["Parameters"] if re.search("secret|token|key|password", name, re.I)] == [
        "IndexKeys"
    ]


def test_alarms_watch_this_stack_and_reach_the_topic(plan: Plan) -> None:
    alarms = plan.of_type("AWS::CloudWatch::Alarm")
    own = [alarm for alarm in alarms if alarm.get("Namespace") == "Paylatch"]
    this_stack = {"Name": "Stack", "Value": variables(plan, "sweeper")["PAYLATCH_STACK"]}

    assert {alarm["MetricName"] for alarm in own} == GAUGES | {"Refused", "Faults", "NewerFormat", "Sweeps"}
    compared = [it["MetricStat"]["Metric"] for it in plan["OnlyUnsignedAlarm"]["Metrics"] if "MetricStat" in it]
    assert compared == [
        {"Namespace": "Paylatch", "MetricName": name, "Dimensions": [this_stack]} for name in ("Unsigned", "Signed")
    ]
    for alarm in own:
        metric = alarm["MetricName"]
        reasons = [{"Name": "Reason", "Value": "mismatch"}] if alarm is plan["WrongSecretAlarm"] else []
        assert alarm["Dimensions"] == [this_stack, *reasons]
        assert alarm["Statistic"] == ("Maximum" if metric in GAUGES else "Sum")
        assert (alarm["TreatMissingData"] == "breaching") == (metric == "Sweeps")
    assert plan["DeadLettersAlarm"]["Dimensions"] == [{"Name": "QueueName", "Value": "<DeadLetterQueue.QueueName>"}]
    assert all(alarm["AlarmActions"] == ["<AlarmTopic>"] for alarm in alarms)
    assert plan["AlarmSubscription"] == {"TopicArn": "<AlarmTopic>", "Protocol": "email", "Endpoint": "ops@example.com"}


def test_every_function_has_an_alarm_on_its_errors(plan: Plan) -> None:
    for name in FUNCTIONS.values():
        alarm = plan[f"{name}ErrorsAlarm"]
        assert (alarm["Namespace"], alarm["MetricName"], alarm["Threshold"]) == ("AWS/Lambda", "Errors", 0)
        assert alarm["Dimensions"] == [{"Name": "FunctionName", "Value": f"<{name}Function>"}]


def test_a_request_that_reaches_no_function_raises_an_alarm(plan: Plan) -> None:
    for name in (*RECEIVERS.values(), "Api"):
        alarm = plan[f"{name}ThrottlesAlarm"]
        assert (alarm["Namespace"], alarm["MetricName"], alarm["Threshold"]) == ("AWS/Lambda", "Throttles", 0)
        assert alarm["Dimensions"] == [{"Name": "FunctionName", "Value": f"<{name}Function>"}]
    alarm = plan["GatewayErrorsAlarm"]
    assert (alarm["Namespace"], alarm["MetricName"], alarm["Threshold"]) == ("AWS/ApiGateway", "5xx", 0)
    assert alarm["Dimensions"] == [{"Name": "ApiId", "Value": "<Gateway>"}]


def test_every_alarm_points_to_a_section_of_the_runbook() -> None:
    plan = Plan(**WITH_QUEUE)
    headings = re.findall(r"^#+ (.+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    links = [a["AlarmDescription"].partition("docs/runbook.md#")[2] for a in plan.of_type("AWS::CloudWatch::Alarm")]

    assert set(links) <= anchors


def test_the_dashboard_is_json_and_shows_every_metric(plan: Plan) -> None:
    widgets = json.loads(plan["Dashboard"]["DashboardBody"])["widgets"]
    rows = [row for widget in widgets for row in widget["properties"]["metrics"]]
    named = {row[1] for row in rows if row[0] == "Paylatch"}
    searched = {re.findall(r'MetricName="(\w+)"', row[0]["expression"])[0] for row in rows if isinstance(row[0], dict)}

    assert named | searched == GAUGES | COUNTERS
